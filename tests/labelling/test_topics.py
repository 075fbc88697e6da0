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
    assert [list(each) for each in outcome.json] == [["topic", "size", "words", "examples"]] * 4
    sizes = [each["size"] for each in outcome.json]
    assert sizes == [assigned.count(each) for each in "1234"] == sorted(sizes, reverse=True)
    assert "1 text is empty" in outcome.err


def test_chinese_needs_no_spaces():
    draw = random.Random(0)
    themes = [["房间", "酒店", "早餐", "前台"], ["电影", "导演", "演员", "剧情"]]
    found = tg.topics(["".join(draw.choices(words, k=6)) for words in themes for _ in range(20)], 2)
    assert sorted(sorted(each.words[:4]) for each in found) == sorted(map(sorted, themes))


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
