import json
import random

import pytest

import textgraph_tui as tg
from tests.labelling.tables import read_table, texts, true_label, write_table
from tests.samples import AWKWARD, TOPICS


@pytest.mark.parametrize("per_class", [6, 120])
def test_it_finds_the_classes_and_their_number(per_class):
    corpus = texts(per_class)
    found = tg.topics(corpus)
    assert [each.size for each in found] == [per_class] * 3
    for topic in found:
        [label] = {true_label(corpus[int(each)]) for each in topic.ids}
        assert set(topic.words[:4]) <= set(TOPICS[label])
        assert topic.examples[0] == corpus[int(topic.ids[0])]


@pytest.mark.parametrize("name", ["topics.csv", "topics.jsonl"])
def test_the_file_has_every_document_in_order(textgraph, tmp_path, name):
    corpus = [*texts(10), "", texts(10)[1], *AWKWARD]
    data = write_table(tmp_path / "a.csv", corpus)
    outcome = textgraph("topics", data, "-n", 4, "-o", name, "--json")
    lines = (tmp_path / name).read_text().splitlines()
    rows = read_table(name) if name.endswith("csv") else list(map(json.loads, lines))
    assert [row["id"] for row in rows] == [str(at) for at in range(len(corpus))]
    assigned = [row["topic"] for row in rows]
    assert assigned[31] == assigned[1]
    assert [row["text"] for row in rows[:30]] == corpus[:30]
    assert [list(each) for each in outcome.json] == [["topic", "size", "words", "examples"]] * 5
    sizes = [each["size"] for each in outcome.json[:4]]
    assert sizes == [assigned.count(each) for each in "1234"] == sorted(sizes, reverse=True)
    assert (assigned[30], outcome.json[4]["size"]) == ("0", assigned.count("0"))


def test_a_model_of_the_file_gives_new_texts_the_same_topics(textgraph, tmp_path):
    rows = [{"text": text, "category": "ab"[at % 2]} for at, text in enumerate(texts(30))]
    found = textgraph("topics", write_table(tmp_path / "a.csv", rows), "-o", "t.csv", "--json").json
    assert textgraph("train", "t.csv", "--model", "linear", "-o", "run").code == 0
    new = [" ".join(each["words"][:3]) for each in found]
    assert [each.label for each in tg.predict("run", new)] == ["1", "2", "3"]


def test_non_answers_are_set_aside_and_counted():
    empty = [
        "n/a",
        "N/A",
        "n/a",
        "ok",
        "-",
        "",
        "No comment.",
        "I don't know",
        "👍",
        "없음",
        "x.co/1",
    ]
    *found, rest = tg.topics([*empty, "who are you", "apple", *texts(10)], 3)
    assert (rest.topic, rest.size, rest.examples[0]) == ("0", len(empty), "n/a")
    assert sorted(map(int, rest.ids)) == list(range(len(empty)))
    assert sum(each.size for each in found) == 32


@pytest.mark.parametrize(
    "phrasings",
    [
        ["how do I get the {} in my {}", "is there a way to use {} with {}, please"],
        ["wie kann ich die {} mit dem {}", "warum ist das {} nicht in der {}"],
        [
            "@desk_{0} {0} {1} https://t.co/{0}x 2024",
            "RT @news {} {} bit.ly/more 🎉 help@shop.example",
        ],
        ["정말 너무 {} 그리고 {}", "이 {} 진짜 그냥 {} ㅋㅋ"],
    ],
)
def test_texts_are_grouped_and_named_by_content_and_not_by_phrasing(phrasings):
    draw, themes = random.Random(0), list(TOPICS.values())
    corpus = [
        draw.choice(phrasings).format(words[0], draw.choice(words[1:]))
        for words in themes
        for _ in range(40)
    ]
    for topic in tg.topics(corpus, 3):
        [theme] = {int(each) // 40 for each in topic.ids}
        assert topic.words[0] == themes[theme][0]
        assert set(topic.words) <= set(themes[theme])


def test_a_name_has_one_form_of_a_word():
    corpus = [f"{word} {at}" for word in ("card cards", "영화 영화가") for at in range(10)]
    assert [len(each.words) for each in tg.topics(corpus, 2)] == [1, 1]


def test_chinese_needs_no_spaces():
    draw = random.Random(0)
    themes = [["房间", "酒店", "早餐", "前台"], ["电影", "导演", "演员", "剧情"]]
    found = tg.topics(["".join(draw.choices(words, k=6)) for words in themes for _ in range(20)], 2)
    assert sorted(sorted(each.words) for each in found) == sorted(map(sorted, themes))


@pytest.mark.parametrize(
    "corpus", [["one"], ["same"] * 5, ["a b", "c d"], ["a", "a", "b", "?!", "..."], AWKWARD]
)
def test_tiny_corpora_work(textgraph, tmp_path, corpus):
    data = write_table(tmp_path / "a.csv", corpus)
    assert sum(each["size"] for each in textgraph("topics", data, "--json").json) == len(corpus)
    too_many = textgraph("topics", data, "-n", 9)
    assert too_many.code == 0
    assert "not 9" in too_many.err
    assert "\x1b" not in too_many.out


def test_links_join_texts_that_share_no_word(tmp_path):
    links = tmp_path / "links.tsv"
    pairs = [(a, b) for a in range(12) for b in range(a) if a % 2 == b % 2]
    links.write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    corpus = [chr(ord("a") + at) * 5 for at in range(12)]
    found = tg.topics(corpus, 2, links=links)
    assert sorted(sorted(map(int, each.ids)) for each in found) == [
        [0, 2, 4, 6, 8, 10],
        [1, 3, 5, 7, 9, 11],
    ]


def test_bad_input_is_refused(textgraph, tmp_path):
    data = write_table(tmp_path / "a.csv", texts(2))
    blank = write_table(tmp_path / "blank.csv", [{"text": " ", "owner": "me"}])
    for arguments, cause in [
        ([data, "-o", data], "is the input file"),
        ([data, "-o", "topics.xls"], ".csv or .jsonl"),
        ([blank], "is empty"),
    ]:
        outcome = textgraph("topics", *arguments)
        assert outcome.code == 2
        assert cause in outcome.err
