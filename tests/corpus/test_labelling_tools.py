"""Labels as annotation tools, pandas, NumPy, R and Hugging Face write them."""

import csv
import json
import unicodedata
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError

SETS = [("cat",), ("cat", "dog"), None]
NFD = unicodedata.normalize("NFD", "café")


def read(name, **flags):
    notices = []
    documents = Source(name, ReadSettings(**flags), lambda each: notices.append(each.text)).read()
    return documents, " ".join(notices)


def labels(name, **flags):
    return [each.label for each in read(name, **flags)[0]]


def table(*rows):
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return "a.csv"


def cells(*values):
    return table(["text", "label"], *(["words", each] for each in values))


def objects(*rows, **common):
    Path("a.jsonl").write_text("\n".join(json.dumps(common | row) for row in rows))
    return "a.jsonl"


@pytest.mark.parametrize(
    ("one", "two"),
    [
        ('["cat"]', '["dog","cat"]'),
        ("['cat']", "['dog', 'cat']"),
        ("['cat']", "['dog'\n 'cat']"),
        ("[np.str_('cat')]", "[np.str_('dog'), np.str_('cat')]"),
        ("('cat',)", "('dog', 'cat')"),
        ("{'cat'}", "{'dog', 'cat'}"),
        ("cat", 'c("dog", "cat")'),
        ("[cat]", "[dog, cat]"),
        ("{cat}", "{dog,cat}"),
        ("cat", '{"choices":["dog","cat"]}'),
        ("{'cat': 1.0, 'dog': 0.0}", "{'cat': True, 'dog': 0.9}"),
        ("__label__cat", "__label__dog __label__cat"),
    ],
)
def test_a_list_in_a_cell_is_a_set_of_labels(one, two):
    assert labels(cells(one, two, "")) == SETS


@pytest.mark.parametrize(
    "values",
    [
        ("[urgent]", "[low]"),
        ("(0, 10]", "(10, 20]"),
        ("[1]", "other"),
        ("007", "7"),
        ("1.1", "1.10"),
    ],
)
def test_labels_that_only_look_structured_stay_as_typed(values):
    assert labels(cells(*values)) == list(values)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (("[0, 1, 0]", "[1, 0, 0]"), ["1", "0"]),
        (("[0. 1. 0.]", "[1. 0. 1.]", "[0. 0. 0.]"), [("1",), ("0", "2"), ()]),
        (("[False, True]", "[True, True]"), [("1",), ("0", "1")]),
        (("0,1,0", "1,0,1"), [("1",), ("0", "2")]),
        (("[0.3, 0.4, 0.3]", "[0.9, 0.1, 0.0]"), ["1", "0"]),
    ],
)
def test_a_vectors_classes_are_named_by_position(values, expected):
    documents, notices = read(cells(*values))
    assert ([each.label for each in documents], "by position" in notices) == (expected, True)


def test_lists_of_class_numbers_are_not_vectors():
    assert labels(cells("[0]", "[0, 1]", "[1]")) == [("0",), ("0", "1"), ("1",)]
    with pytest.raises(InputError, match="lengths differ"):
        labels(cells("[0, 0, 1]", "[0, 1]"))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (("1.0", "1", "0.00", "0"), ["1", "1", "0", "0"]),
        (("TRUE", "true", "False", "false"), ["true", "true", "false", "false"]),
        (("True", "1", "0"), ["True", "True", "0"]),
        ((NFD, "café"), ["café", "café"]),
    ],
)
def test_spellings_of_one_value_are_one_label(values, expected):
    assert labels(cells(*values)) == expected
    assert labels("a.csv", literal_labels=True) == list(values)


def test_a_mark_in_another_unicode_form_is_the_same_label(textgraph, own_run):
    marks = textgraph("mark", own_run(), "fruit0", "--label", NFD, "--json")
    assert "café" in json.dumps(marks.json, ensure_ascii=False)


def test_minus_one_is_unlabelled_only_where_that_is_known():
    rows = [("a", "0", "train"), ("b", "1", "train"), ("c", "-1", "test")]
    assert labels(table(["text", "label", "split"], *rows)) == ["0", "1", None]
    assert read(cells("-1", "0", "1"))[1] == ""
    assert "--missing-label=-1" in read(cells("-1", "0", "1", "2"))[1]
    assert labels("a.csv", missing_label="-1") == [None, "0", "1", "2"]


@pytest.mark.parametrize("name", ["a.parquet", "a.feather"])
def test_hugging_face_metadata_names_the_classes(name):
    names = {"names": ["cat", "dog"], "_type": "ClassLabel"}
    features = {"label": names, "seen": {"feature": names, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    data = pa.table({"text": ["a", "b"], "label": [1, -1], "seen": [[0], []]}, metadata=metadata)
    (pq.write_table if name.endswith("parquet") else feather.write_feather)(data, name)
    assert (labels(name), labels(name, label_column="seen")) == (["dog", None], ["cat", None])


def test_lists_of_one_are_single_labels_unless_told_otherwise():
    name = objects({"label": ["cat"]}, {"label": []}, {"label": ["dog"]}, text="words")
    assert (labels(name), "--multi-label" in read(name)[1]) == (["cat", None, "dog"], True)
    assert labels(name, multi_label=True) == [("cat",), (), ("dog",)]


def test_doccano():
    rows = [{"id": at, "label": each} for at, each in enumerate([["cat"], ["dog", "cat"], []])]
    assert labels(objects(*rows, text="words", Comments=[])) == SETS
    assert labels(objects(*rows, data="words")) == SETS
    header = ["id", "text", "label", "Comments"]
    rows = [[at, "words", each, ""] for at, each in enumerate(["cat", "dog#cat", ""])]
    assert labels(table(header, *rows)) == SETS
    assert labels(table(header, [1, "words", "C#", ""])) == ["C#"]


def test_prodigy():
    asked = [("cat", "accept"), ("dog", "reject"), ("dog", "ignore")]
    rows = [{"label": label, "answer": answer} for label, answer in asked]
    assert labels(objects(*rows, text="words")) == ["cat", None, None]
    assert labels(objects(*(row | {"label": "cat"} for row in rows), text="words")) == [
        "cat",
        "not cat",
        None,
    ]
    options = [{"id": "cat", "text": "A cat"}, {"id": 1, "text": "dog"}]
    rows = [{"accept": ["cat"]}, {"accept": [1, "cat"]}, {"accept": [1], "answer": "reject"}]
    assert labels(objects(*rows, text="words", answer="accept", options=options)) == SETS


def test_spacy():
    cats = [{"cat": 1, "dog": 0}, {"cat": 1.0, "dog": True}, {}]
    assert labels(objects(*({"cats": each} for each in cats), text="words")) == SETS
    Path("a.json").write_text(json.dumps([["words", {"cats": each}] for each in cats]))
    assert labels("a.json") == SETS
    binary = objects({"cats": {"spam": 1}}, {"cats": {"spam": 0}}, text="words")
    assert labels(binary) == ["spam", "not spam"]


def annotation(*choices, control="animal", **flags):
    return {"result": [{"from_name": control, "value": {"choices": choices}}], **flags}


def test_label_studio_takes_the_ground_truth_or_the_majority():
    cat, dog = annotation("cat"), annotation("dog")
    votes = [
        [cat, dog, dog],
        [dog, dog, annotation("cat", ground_truth=True)],
        [cat, dog],
        [annotation("cat", was_cancelled=True)],
    ]
    tasks = [{"id": at + 7, "annotations": each} for at, each in enumerate(votes)]
    data = {"review": "words", "label": "guess"}
    documents, notices = read(objects(*tasks, data=data, predictions=[cat]))
    assert [each.label for each in documents] == ["dog", "cat", None, None]
    assert (documents[0].id, documents[0].columns) == ("7", {"input_label": "guess"})
    assert "tied on 1 answer" in notices


def test_label_studio_with_two_questions_asks_which():
    task = {"annotations": [annotation("cat"), annotation("big", control="size")]}
    with pytest.raises(InputError, match=r"animal, size\. Choose one with --label-column"):
        labels(name := objects(task, data={"my_text": "words"}))
    assert labels(name, label_column="size") == ["big"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "__label__cat , one\n__label__dog, __label__cat two, too\nthree"),
        ("a.txt", "__label__cat one\n__label__dog,__label__cat two, too\nthree"),
        ("a.csv", "__label__cat\tone\n__label__dog __label__cat\ttwo, too\n\tthree"),
        ("a.csv", '__label__cat,one\n__label__dog __label__cat,"two, too"\n,three'),
    ],
)
def test_fasttext_with_commas_or_in_a_table(name, content):
    expected = list(zip(["one", "two, too", "three"], SETS, strict=True))
    for step in (1, -1):  # reversed, the first row has no label
        Path(name).write_text("\n".join(content.split("\n")[::step]))
        assert [(each.text, each.label) for each in read(name)[0]] == expected[::step]


def test_a_column_for_each_label():
    rows = [["a", 1, "no"], ["b", "TRUE", "1.0"], ["c", "", ""], ["d", 0, ""]]
    documents, notices = read(table(["text", "cat", "dog"], *rows))
    assert [each.label for each in documents] == [*SETS, ()]
    assert (documents[0].columns, "--label-column ''" in notices) == ({}, True)

    name = table(["text", "cat", "dog", "desk"], *([*row, "front"] for row in rows))
    with pytest.raises(InputError, match="give --label-column cat --label-column dog"):
        Source(name, ReadSettings(), required=("text", "label")).read()
    assert labels(name, label_column=["cat", "DOG"]) == [*SETS, ()]
    with pytest.raises(InputError, match='"desk" holds "front"'):
        labels(name, label_column=["cat", "desk"])


def test_a_spacy_docbin():
    spacy = pytest.importorskip("spacy")
    docs = [spacy.tokens.Doc(spacy.vocab.Vocab(), ["one", "two"], [True, False]) for _ in SETS]
    docs[0].cats, docs[1].cats = {"cat": 1.0, "dog": 0.0}, {"cat": 1.0, "dog": 1.0}
    spacy.tokens.DocBin(docs=docs).to_disk("a.spacy")
    assert [each[1:3] for each in read("a.spacy")[0]] == [("one two", label) for label in SETS]
    Path("a.spacy").write_bytes(Path("a.spacy").read_bytes()[:-9])
    with pytest.raises(InputError, match="not a whole spaCy DocBin"):
        read("a.spacy")
