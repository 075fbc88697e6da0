"""Labelling a multi-label corpus."""

import shlex

import pytest

import textgraph_tui as tg
from tests.labelling.tables import read_table, tagged_texts, true_labels, write_table
from textgraph_tui.errors import InputError


@pytest.fixture
def posts(tmp_path):
    return write_table(tmp_path / "posts.csv", tagged_texts())


def test_answers_are_sets_that_survive_renaming_and_export(textgraph, posts):
    textgraph("answer", posts, 0, "--label", "b", "--label", "a", "--multi-label")
    textgraph("answer", posts, 1, "--label", "c")
    textgraph("answer", posts, 2, "--none")
    status = textgraph("answer", posts, "--rename", "b", "c", "--json").json
    assert (status["labelled"], status["classes"]) == (3, {"a": 1, "c": 2})
    printed = textgraph("export-corpus", posts, "-o", "out.csv").out
    _, separator = shlex.split(printed.rpartition("Read it with ")[2].strip(".\n"))
    read = tg.read("out.csv", tg.ReadSettings(label_separator=separator))
    assert [each.label for each in read[:4]] == [("a", "c"), ("c",), (), None]
    request = tg.label(posts).request_for_export("out.csv")
    assert tg.read("out.csv", request.reading) == read


def test_single_answers_become_sets_once_the_table_takes_several(posts):
    single = tg.label(posts)
    single.label("0", "a")
    single.label("1", "none of these")
    with pytest.raises(InputError, match="--multi-label"):
        single.label("2", ["a", "b"])
    several = tg.label(posts, reading=tg.ReadSettings(multi_label=True))
    assert [each.label for each in several.documents()[:3]] == [("a",), (), None]
    assert several.labels.classes == ["a"]


def test_the_model_proposes_sets_and_estimates_their_accuracy(posts):
    session = tg.label(posts, reading=tg.ReadSettings(multi_label=True), random=True)
    for _ in range(50):
        document = session.next_question().document
        session.label(document.id, true_labels(document.text))
    session.update()
    assert session.estimates[-1].accuracy > 0.7
    found = tg.suggest(posts, 20)
    assert sum(each.predicted_labels == true_labels(each.text) for each in found) > 14
    assert all(each.predicted == ", ".join(each.predicted_labels) for each in found[:1])
    assert all("fruit" in true_labels(each.text) for each in tg.suggest(posts, 5, label="fruit"))


def test_a_spreadsheet_gives_several_labels_or_none(textgraph, posts, tmp_path):
    textgraph("suggest", posts, "--multi-label", "-n", 4, "-o", "todo.csv")
    cells = ["a|b", "|", "none of these", ""]
    rows = [row | {"label": cell} for row, cell in zip(read_table("todo.csv"), cells, strict=True)]
    done = write_table(tmp_path / "done.csv", rows)
    assert textgraph("answer", posts, "--from", done, "--multi-label").code == 0
    labels = {each.id: each.label for each in tg.label(posts).documents()}
    assert [labels[row["id"]] for row in rows] == [("a", "b"), (), (), None]
