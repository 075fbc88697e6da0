import csv
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from tests.samples import TOPICS, flawed_rows, separable_rows, write_rows
from textgraph_tui.analysis.explain import LEAVE_ONE_OUT, attribute_text
from textgraph_tui.classification.metrics import ClassCounts, membership
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.run import Run

ROWS = {row["id"]: row for row in flawed_rows()}


def ids(rows):
    return [row["id"] for row in rows]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_scores_equal_scikit_learns(pairs):
    actual, predicted = np.array(pairs).T
    one_each = membership(list("abcdef"), list("abcdef"))
    counts = ClassCounts.of(one_each[actual], one_each[predicted])
    theirs = metrics.precision_recall_fscore_support(actual, predicted, zero_division=0)
    ours = np.array([counts.precision, counts.recall, counts.f1, counts.actual])
    np.testing.assert_allclose(ours[:, counts.present], theirs)
    assert counts.macro_f1 == pytest.approx(theirs[2].mean())
    assert counts.micro_f1 == pytest.approx(np.mean(actual == predicted))


@pytest.mark.parametrize("model", ["linear", "textgcn"])
@pytest.mark.parametrize("split", ["validation", "test"])
def test_errors_are_exactly_those_that_the_score_implies(textgraph, trained, model, split):
    score = RunRecord.load(trained(model)).scores[split]
    errors = textgraph("errors", trained(model), "--split", split, "--json").json
    assert len(errors) == round(score.documents * (1 - score.accuracy))
    for error in errors:
        seen = textgraph("inspect", trained(model), error["id"], "--json").json
        assert seen["label"] == error["label"] != error["predicted"] == seen["predicted"]
        assert seen["probabilities"][seen["predicted"]] == error["probability"]


def test_a_label_that_only_the_test_split_has_is_a_mistake(textgraph, tmp_path):
    rows = [*separable_rows(), {"id": "odd", "text": "apple", "label": "new", "split": "test"}]
    run = textgraph("train", write_rows(tmp_path / "a.jsonl", rows), "-m", "linear", "--json").json
    assert run["test"]["accuracy"] == 30 / 31
    assert ids(textgraph("errors", run["run"], "--json").json) == ["odd"]


def test_classes_and_confusions(textgraph, trained):
    report = textgraph("classes", trained(), "--json").json
    metal = next(each for each in report["classes"] if each["label"] == "metal")
    assert (metal["documents"], metal["precision"], metal["recall"]) == (11, 1, 10 / 11)
    confusions = {
        (each["label"], each["predicted"], each["documents"]) for each in report["confusions"]
    }
    assert confusions == {("metal", "fruit", 1), ("fruit", "music", 1)}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--search", "ZEBRA pear"], ["wrong-test"]),
        (["--search", "twin-b"], ["twin-b"]),
        (["--split", "unlabelled"], ["unlabelled"]),
        (["--split", "test", "--outcome", "wrong"], ["wrong-test", "wrong-test-2"]),
        (["--label", "fruit", "--predicted", "music", "--min-length", 1], ["wrong-test-2"]),
        (["--max-length", 2, "--sort", "length", "--descending"], ["unlabelled", "empty"]),
        (["--min-unknown", 1], ["wrong-test"]),
        (["--sort", "confidence", "--limit", 1], ["empty"]),
        (["--min-confidence", 0.9, "--max-confidence", 0.8], []),
    ],
)
def test_documents_are_found(textgraph, trained, flags, expected):
    assert ids(textgraph("documents", trained(), "--json", *flags).json) == expected


def test_neighbours_are_the_nearest_training_documents(textgraph, trained):
    seen = textgraph("inspect", trained("textgcn"), "leak-b", "--json").json
    training = ids(textgraph("documents", trained("textgcn"), "--split", "train", "--json").json)
    words = {key: row["text"].split() for key, row in ROWS.items()}

    def vector(key):
        weights = {}
        for word in set(words[key]):
            holders = sum(word in each for each in words.values())
            idf = 1 + math.log((1 + len(words)) / (1 + holders))
            weights[word] = (1 + math.log(words[key].count(word))) * idf
        return {word: weight / math.hypot(*weights.values()) for word, weight in weights.items()}

    own = vector("leak-b")
    cosines = {
        key: sum(own.get(word, 0) * value for word, value in vector(key).items())
        for key in training
    }
    assert [each["similarity"] for each in seen["neighbors"]] == pytest.approx(
        sorted(cosines.values(), reverse=True)[:10]
    )
    for each in seen["neighbors"]:
        assert set(each["shared_words"]) == set(words[each["id"]]) & own.keys()
        assert each["label"] == ROWS[each["id"]]["label"]


def test_a_words_page(textgraph, trained):
    page = textgraph("word", trained("textgcn"), "Cello", "--json").json
    holders = {key for key, row in ROWS.items() if "cello" in row["text"]}
    assert set(ids(page["documents"])) == holders
    assert [(each["label"], each["share"]) for each in page["associations"]] == [("music", 1)]
    assert page["neighbors"][0]["word"] in TOPICS["music"]
    assert textgraph("word", trained("textgcn"), "xyzzy").code == 2


def test_a_model_with_no_exact_parts_is_explained_by_leaving_words_out(trained, monkeypatch):
    classifier = Classifier(Run(trained()))
    monkeypatch.setattr(classifier.model, "contributions", lambda batch: None)
    explanation = attribute_text(classifier, "Pear iron, pear!").explain()
    scores = np.log(classifier.probabilities(["pear iron pear", "iron"]))
    whole, no_pear = scores[:, 0] - scores.mean(axis=1)
    assert explanation.method == LEAVE_ONE_OUT
    assert "Leave-one-out" in explanation.caption
    assert explanation.words["pear"] == pytest.approx(whole - no_pear, abs=1e-5)


def test_suspects_and_copies(textgraph, own_run):
    found = textgraph("suspects", own_run(), "--all", "--json").json
    suggested = {each["id"]: each["suggested"] for each in found["suspects"][:4]}
    assert suggested == {
        "wrong-train": "metal",
        "wrong-test": "fruit",
        "wrong-test-2": "music",
        "twin-b": "fruit",
    }
    assert list(map(ids, found["conflicting"])) == [["twin-a", "twin-b"]]
    assert list(map(ids, found["leaked"])) == [["leak-a", "leak-b"]]


def test_marks_correct_the_export_and_never_the_data(textgraph, own_run):
    run = own_run()
    data = Path(RunRecord.load(run).request.data)
    before = data.read_bytes()
    textgraph("mark", run, "wrong-test", "--label", "fruit")
    textgraph("mark", run, "wrong-test-2", "--exclude")
    textgraph("mark", run, "fruit3", "--exclude")
    assert len(textgraph("mark", run, "--undo", "--json").json) == 2
    assert textgraph("export-corpus", run, "-o", data).code == 2
    assert data.read_bytes() == before

    for name in ("fixed.csv", "fixed.jsonl"):
        exported = textgraph("export-corpus", run, "-o", name, "--json").json
        assert [exported[key] for key in ("documents", "relabelled", "excluded")] == [128, 1, 1]
        again = textgraph("train", name, "--model", "linear", "--json").json
        assert (again["test"]["accuracy"], again["test"]["documents"]) == (30 / 31, 31)
        assert again["test"]["with_corrections"]["accuracy"] == 1
        [comparison] = textgraph("compare", run, again["run"], "--json").json
        assert (comparison["documents"], len(comparison["notes"])) == (31, 1)


def test_an_exported_csv_runs_no_formula(textgraph, tmp_path):
    rows = [*separable_rows(), {"id": "-1", "text": "=1+1", "label": "@x", "split": "train"}]
    textgraph("train", write_rows(tmp_path / "a.jsonl", rows), "-m", "linear", "-o", "run")
    textgraph("export-corpus", "run", "-o", "out.csv")
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[-1][:3] == [
        "-1",
        "'=1+1",
        "'@x",
    ]


def test_compare_gives_intervals_and_a_paired_test(textgraph, trained):
    poor = textgraph(
        "train", RunRecord.load(trained()).request.data, "-m", "linear", "--max-words", 3, "--json"
    ).json["run"]
    [found] = textgraph("compare", poor, trained(), "--json").json
    wrong = [set(ids(textgraph("errors", run, "--json").json)) for run in (poor, trained())]
    lost, won = wrong[1] - wrong[0], wrong[0] - wrong[1]
    assert (set(found["first"]["right_alone"]), set(found["second"]["right_alone"])) == (lost, won)
    assert found["p_value"] == pytest.approx(binomtest(len(won), len(won) + len(lost)).pvalue)
    interval = binomtest(30, 32).proportion_ci(method="wilson")
    assert list(found["second"]["accuracy"].values()) == pytest.approx([30 / 32, *interval])


def test_runs_on_different_corpora_are_not_compared(textgraph, trained):
    outcome = textgraph("compare", trained(), trained(corpus="awkward"))
    assert (outcome.code, "in common" in outcome.err) == (2, True)
