import json

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from tests.samples import write_rows
from textgraph_tui.analysis.explain import attribute_text
from textgraph_tui.classification.thresholds import Thresholds, choose_held_out
from textgraph_tui.config.settings import ProtocolSettings, ReadSettings
from textgraph_tui.corpus.checks import training_labels
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.splits import assign_splits, hide_labels
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.run import Run

FLAWED = {"missed", "swapped", "unseen"}


def labels_of(path, **flags):
    return [each.label for each in Source(str(path), ReadSettings(**flags)).read()]


def test_lists_and_separated_cells_give_the_same_sets(tmp_path):
    rows = [["b", "a", "b"], "c", [], None, [7, "007"]]
    listed = write_rows(tmp_path / "a.jsonl", [{"text": "x", "labels": each} for each in rows])
    (table := tmp_path / "a.csv").write_text("text,labels\nx,b | a|b|\nx,c\nx,|\nx,\nx,7|007\n")
    expected = [("a", "b"), ("c",), (), None, ("007", "7")]
    assert labels_of(listed) == labels_of(table, label_separator="|") == expected


def test_cells_that_look_like_several_labels_get_a_warning(textgraph, tmp_path):
    (table := tmp_path / "a.csv").write_text("text,label\nx,a\ny,b\nz,a; b\n")
    assert "--label-separator ';'" in textgraph("check", table, "--json").json["warnings"][0]
    checked = textgraph("check", table, "--label-separator", ";", "--json").json
    assert (checked["labels"], checked["multi_label"]) == ({"a": 2, "b": 2}, True)


def test_splits_are_drawn_even_if_no_two_documents_have_the_same_set():
    sets = [tuple(f"c{bit}" for bit in range(7) if number >> bit & 1) for number in range(100)]
    splits = assign_splits([Document(str(at), "x", each) for at, each in enumerate(sets)], seed=0)
    assert np.bincount(splits)[[Split.VALIDATION, Split.TEST]].tolist() == [8, 20]


@pytest.mark.parametrize("seed", range(10))
def test_few_labels_keep_one_that_is_never_a_documents_rarest(seed):
    sets = [(name, "x")[: 1 + (number < 6)] for name in "abc" for number in range(10)]
    documents = [Document(str(at), "", each) for at, each in enumerate(sets)]
    for few in ({"labels_per_class": 1}, {"label_share": 0.01}):
        splits = hide_labels(documents, np.zeros(30, np.int8), ProtocolSettings(seed, **few))
        assert training_labels(documents, splits) == ["a", "b", "c", "x"]


def test_every_model_learns_several_labels_and_explains_each(trained, model):
    run = Run(trained(model, "tagged"))
    assert run.record.test.micro_f1 > 0.85  # bertgat, with the test texts out of its graph, has 0.9
    classifier, text = Classifier(run), "the apple pear plum mango old iron zinc steel brass here"
    reasons = attribute_text(classifier, text)
    assert reasons.answer == ("fruit", "metal")
    logits = classifier.model.logits(classifier.encode([text]))[0]
    for label, logit in zip(classifier.classes, logits, strict=True):
        assert reasons.contrast(label).total == pytest.approx(logit, abs=1e-3)


@pytest.mark.parametrize("name", ["graph-linear", "linear", "textgcn"])
def test_its_scores_are_those_of_the_labels_that_it_gave(name, trained, textgraph, device):
    run = trained(name, "tagged", device)
    record = json.loads((run / "run.json").read_text())
    for split in ("validation", "test"):
        rows = textgraph("documents", run, "--split", split, "--json").json
        both = [row[key] for key in ("labels", "predicted_labels") for row in rows]
        actual, predicted = np.split(MultiLabelBinarizer().fit_transform(both), 2)
        for kind in ("micro", "macro"):
            expected = f1_score(actual, predicted, average=kind, zero_division=0)
            assert record[split][f"{kind}_f1"] == pytest.approx(expected)
        assert record[split]["accuracy"] == (actual == predicted).all(axis=1).mean()
    assert record["test"]["micro_f1"] > 0.9
    typed = b"apple pear plum iron zinc steel\nharp oboe cello\n"
    answers = textgraph("predict", run, "-", "--json", stdin=typed).json_lines
    assert [each["labels"] for each in answers] == [["fruit", "metal"], ["music"]]


@pytest.mark.parametrize("name", ["textgcn", "hetegcn"])
def test_an_empty_text_gets_each_labels_share_of_the_training_rows(trained, name):
    run = Run(trained(name, "tagged"))
    shares = run.corpus.labels_to_learn(run.corpus.members(Split.TRAIN)).mean(axis=0)
    np.testing.assert_allclose(Classifier(run).probabilities([""])[0], shares, atol=0.01)


def test_thresholds_follow_the_validation_labels_but_never_a_documents_own():
    probabilities = np.tile(np.float32([[0.3, 0.9], [0.1, 0.7]]), (60, 1))
    targets = np.tile([[True, True], [False, False]], (60, 1))
    rule = Thresholds.fit(probabilities, targets, at_least_one=False)
    assert (rule.choose(probabilities) == targets).all()
    assert Thresholds([1, 1], at_least_one=True).choose(probabilities)[0].tolist() == [False, True]

    lone, wanted = np.float32([[0.3, 0], [0.9, 0]]), np.array([[True, False], [True, False]])
    assert Thresholds.fit(lone, wanted, at_least_one=False).choose(lone)[0, 0]
    assert not choose_held_out(lone, wanted, at_least_one=False)[0, 0]


def test_the_analyses_speak_of_each_label(trained, textgraph):
    run = trained("linear", "tagged")
    errors = {each["id"]: each for each in textgraph("errors", run, "--json").json}
    assert errors.keys() == FLAWED
    assert (errors["missed"]["label"], errors["missed"]["predicted"]) == ("fruit, metal", "fruit")

    report = textgraph("classes", run, "--json").json
    assert report["mistakes"] == 3
    assert [(each["label"], each["predicted"]) for each in report["confusions"]] == [
        ("metal", "music")
    ]
    for flags, expected in [
        (["--label", "metal", "--predicted", "music"], {"swapped"}),
        (["--label", "metal", "--outcome", "wrong"], {"missed", "swapped"}),
    ]:
        assert {
            each["id"] for each in textgraph("documents", run, *flags, "--json").json
        } == expected

    why_not = textgraph("inspect", run, "missed", "--label", "metal", "--json").json
    chance = why_not["probabilities"]["metal"]
    assert why_not["total"] == pytest.approx(np.log(chance / (1 - chance)), abs=1e-3)
    assert "Why not metal?" in textgraph("inspect", run, "missed", "--label", "metal").out
    assert textgraph("word", run, "piano", "--json").json["associations"][0]["share"] == 1

    suspects = textgraph("suspects", run, "--all", "--json").json["suspects"]
    assert {each["id"] for each in suspects[:3]} == FLAWED
    [compared] = textgraph("compare", run, trained("graph-linear", "tagged"), "--json").json
    stored = json.loads((run / "run.json").read_text())["test"]
    assert compared["first"]["micro_f1"]["value"] == pytest.approx(stored["micro_f1"])


def test_corrected_sets_are_read_back_from_either_format(own_run, textgraph, tmp_path):
    run = own_run("linear", "tagged")
    textgraph("mark", run, "swapped", "--label", "music", "--label", "fruit")
    textgraph("mark", run, "unseen", "--label", "")
    for name in ("fixed.csv", "fixed.jsonl"):
        said = textgraph("export-corpus", run, "-o", name).out
        assert ("--label-separator '|'" in said) == name.endswith(".csv")
        labels = labels_of(tmp_path / name, label_separator="|")
        assert labels[-3:] == [("fruit", "metal"), ("fruit", "music"), ()]
    textgraph("mark", run, "unseen", "--label", "a|b")
    assert ".jsonl" in textgraph("export-corpus", run, "-o", "other.csv").err
    assert textgraph("mark", own_run(name="one"), "empty", "--label", "a", "--label", "b").code == 2
