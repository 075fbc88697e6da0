import csv
from pathlib import Path

import numpy as np
import pytest

from tests.samples import TOPICS, write_rows
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.exports.paper_figures import replacement_shares
from textgraph_tui.pipeline.train import train


def test_each_classs_top_words_are_its_own(textgraph, trained):
    assert (
        textgraph("export-run", trained("linear", "separable"), "top-words", "-o", "a.csv").code
        == 0
    )
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if int(row["rank"]) <= 8]
    assert {(row["label"], row["word"]) for row in rows} == {
        (label, word) for label, words in TOPICS.items() for word in words
    }


@pytest.mark.parametrize("model", ["texting", "texting-m", "textgcn-attention"])
def test_attention_is_drawn_for_each_word(textgraph, trained, model):
    command = ["export-run", trained(model), "attention", "-o", "a.svg", "--document"]
    assert "over 5 words" in textgraph(*command, "wrong-train").out
    assert all(f">{word}<" in Path("a.svg").read_text() for word in ("iron", "brass"))
    assert "no word that the model knows" in textgraph(*command, "empty").err


def test_replacements_are_counted_by_the_class_of_the_synonym(textgraph, request_for, tmp_path):
    texts = {
        "apple apple apple big": "x",
        "pear large": "y",
        "pear plum": "y",
        "big large large": "z",
    }
    rows = [{"text": text, "label": label, "split": "train"} for text, label in texts.items()]
    short = {"epochs": 1, "joint_epochs": 1, "least_updates": 1, "graph_steps": 0}
    folder, _ = train(request_for(write_rows(tmp_path / "data.jsonl", rows), "mfegcn", short))
    # apple is of x, pear of y, large of z, and big of x by the tie.
    expected = [[0, 3 / 4, 1 / 4], [1, 0, 0], [2 / 3, 0, 1 / 3]]
    np.testing.assert_allclose(replacement_shares(OpenRun(folder)), expected, atol=1e-6)
    assert textgraph("export-run", folder, "replacements", "-o", "a.svg").code == 0
    assert ">75<" in Path("a.svg").read_text()


@pytest.mark.parametrize(("part", "remedy"), [("attention", "texting"), ("replacements", "mfegcn")])
def test_a_model_that_has_no_such_figure_says_which_has(textgraph, trained, part, remedy):
    outcome = textgraph("export-run", trained(), part, "-o", "a.svg")
    assert (outcome.code, remedy in outcome.err, Path("a.svg").exists()) == (2, True, False)


def test_the_vector_map_names_the_classes_and_their_words(textgraph, trained):
    outcome = textgraph("export-run", trained("textgcn", "separable"), "vector-map", "-o", "a.svg")
    assert "30 documents and 34 words" in outcome.out
    picture = Path("a.svg").read_text()
    for label, words in TOPICS.items():
        assert f">{label}<" in picture
        assert sum(f">{word}<" in picture for word in words) == 3
