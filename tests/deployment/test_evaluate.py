import copy
import json
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.metrics import f1_score, precision_recall_fscore_support

import textgraph_tui as tg
from tests.deployment.conftest import foreign_rows, noisy_rows
from tests.samples import tagged_rows, write_rows
from textgraph_tui.events import silent


def drift_of(model, rows):
    return tg.evaluate(model, [row["text"] for row in rows], report=silent).drift


def test_its_own_test_rows_get_the_score_that_training_gave(textgraph, shipped):
    score = tg.load(shipped.run).run.record.test
    printed = textgraph("evaluate", shipped.run, shipped.test, "--json").json
    assert (printed["documents"], printed["labelled"], printed["coverage"]) == (600, 600, 1)
    assert (printed["accuracy"], printed["macro_f1"]) == (score.accuracy, score.macro_f1)
    assert printed["interval"] == pytest.approx(score.interval, abs=0.005)
    whole = shipped.run.parent / "noisy.jsonl"
    assert textgraph("evaluate", shipped.run, whole, "--split", "test", "--json").json == printed
    left_out = {"documents": 2000, "labelled": 2000, "trained_on": 1400}
    for model in shipped.run, shipped.file:
        of_whole = textgraph("evaluate", model, whole, "--json").json
        assert of_whole | left_out == of_whole
        assert of_whole["accuracy"] == pytest.approx(score.accuracy, abs=0.005)


def test_class_scores_are_those_of_scikit_learn(textgraph, shipped):
    rows = [*noisy_rows(200, seed=5), {"id": "new", "text": "a1 a2", "label": "[/new]"}]
    predicted = [each.label for each in tg.predict(shipped.file, [row["text"] for row in rows])]
    actual = [row["label"] for row in rows]
    path = write_rows(Path("new.jsonl"), [*rows, {"id": "none", "text": "b1"}, {"text": " "}])
    outcome = textgraph("evaluate", shipped.file, path, "--json")
    printed = outcome.json
    assert (printed["documents"], printed["labelled"]) == (202, 201)
    assert (printed["unknown_labels"], "[/new]" in outcome.err) == ({"[/new]": 1}, True)
    assert printed["macro_f1"] == pytest.approx(f1_score(actual, predicted, average="macro"))
    expected = precision_recall_fscore_support(actual, predicted, zero_division=0)
    for each, row in zip(
        sorted(printed["classes"], key=lambda each: each["label"]),
        zip(*expected, strict=True),
        strict=True,
    ):
        assert [each[key] for key in ("precision", "recall", "f1", "documents")] == pytest.approx(
            row
        )
        assert each["interval"][0] <= each["recall"] <= each["interval"][1]
    assert "[/new]" in textgraph("evaluate", shipped.file, path).out


def test_with_abstention_the_scores_are_over_what_is_answered(shipped):
    usual = tg.evaluate(shipped.file, shipped.test)
    sure = tg.evaluate(shipped.file, shipped.test, abstention=tg.AbstentionSettings(0.9))
    assert sure.accuracy > sure.accuracy_without_abstaining == usual.accuracy
    assert sum(each.documents for each in sure.classes) == round(600 * sure.coverage) < 600


def test_drift_is_found_where_there_is_some_and_only_there(shipped):
    model = tg.load(shipped.file)
    assert not any(drift_of(model, noisy_rows(300, seed)).detected for seed in range(10, 20))

    mixed = drift_of(model, noisy_rows(240, seed=10) + foreign_rows(60, seed=0))
    assert mixed.detected and mixed.unknown_words.detected
    assert (mixed.words[0].word, mixed.words[0].documents) == ("bread", 60)
    assert mixed.texts == sorted(mixed.texts, key=lambda each: -each.novelty)

    skewed = drift_of(model, noisy_rows(300, seed=10, classes="aaaaaabcde"))
    assert skewed.verdict == "Drift in class shares."
    assert skewed.class_shares.classes[0].label == "a"


def test_flags_turn_drift_and_low_scores_into_exit_codes(textgraph, shipped):
    Path("foreign.txt").write_text("\n".join(row["text"] for row in foreign_rows(50, seed=0)))
    unlabelled = textgraph("evaluate", shipped.file, "foreign.txt", "--json").json
    assert [unlabelled[key] for key in ("accuracy", "macro_f1", "interval", "classes")] == [
        None
    ] * 4
    assert "bread" in textgraph("evaluate", shipped.file, "foreign.txt").out
    for file, flags, code in [
        ("foreign.txt", ["--fail-on-drift"], 1),
        (shipped.test, ["--fail-on-drift", "--min-accuracy", 0.5], 0),
        (shipped.test, ["--min-accuracy", 0.999], 1),
        (shipped.test, ["--min-macro-f1", 0.999], 1),
    ]:
        outcome = textgraph("evaluate", shipped.file, file, "--json", *flags)
        assert (outcome.code, "Failed" in outcome.err) == (code, bool(code))
        assert json.loads(outcome.out)["documents"]
    assert textgraph("evaluate", shipped.file, "foreign.txt", "--min-accuracy", 0.5).code == 2
    assert textgraph("evaluate", shipped.file, "-").code == 2


def test_a_saved_evaluation_opens_like_a_test_split(textgraph, shipped):
    rows = noisy_rows(100, seed=5)
    rows += [{"id": "0-0", "text": "a1 a2 a3", "label": "other"}, {"id": "none", "text": "b1"}]
    path = write_rows(Path("new.jsonl"), rows)
    printed = textgraph("evaluate", shipped.run, path, "-o", "march", "--json").json
    assert printed["classes"] == textgraph("evaluate", shipped.run, path, "--json").json["classes"]
    points = textgraph("coverage", "march", "--json").json
    assert (points[-1]["answered"], points[-1]["accuracy"]) == (101, printed["accuracy"])
    assert points == [vars(each) for each in tg.coverage("march")]
    assert tg.load("march").run.record.test.accuracy == printed["accuracy"]
    mistakes = textgraph("errors", "march", "--json").json
    assert len(mistakes) == round(101 * (1 - printed["accuracy"]))
    (other,) = (each for each in mistakes if each["label"] == "other")
    assert textgraph("inspect", "march", other["id"], "--json").json["text"] == "a1 a2 a3"
    assert textgraph("evaluate", shipped.run, path, "-o", "march").code == 2
    assert textgraph("evaluate", shipped.file, path, "-o", "april").code == 2
    assert textgraph("evaluate", shipped.run, path, "-o", "report.json").code == 2


@pytest.fixture(scope="module")
def few_labels(tmp_path_factory):
    """A run with no validation split, whose test documents are the first nodes of its graph."""
    rows = [row | {"split": "test"} for row in noisy_rows(50, seed=1)]
    rows += [row | {"split": "train"} for row in noisy_rows(20, seed=2)]
    rows += [row | {"label": None} for row in noisy_rows(300, seed=3)]
    folder, compute = tmp_path_factory.mktemp("few") / "run", tg.ComputeSettings(threads=1)
    protocol = tg.ProtocolSettings(transductive=True)
    return tg.train(rows, output=folder, protocol=protocol, compute=compute, report=lambda _: None)


def test_a_saved_evaluation_keeps_the_graph_that_its_labels_spread_over(few_labels):
    rows = noisy_rows(50, seed=1)[:40]
    tg.evaluate(few_labels, rows, output="saved", report=silent)
    sources = tg.label_sources("saved", rows[0]["id"])
    assert [each.id for each in sources] == [
        each.id for each in tg.label_sources(few_labels, text=rows[0]["text"])
    ]
    assert sources
    saved, settings = tg.load("saved"), tg.AbstentionSettings(precision=0.4)
    assert saved.abstention(settings) == few_labels.abstention(settings)
    assert saved.run.record.test.documents == 40


def test_confidence_on_documents_that_were_fitted_is_no_evidence_of_drift(few_labels):
    reference = few_labels.reference
    inflated = replace(
        reference.held_out, confidence=reference.held_out.confidence**0.01, is_unseen=False
    )
    model = copy.copy(few_labels)
    model.reference = replace(reference, held_out=inflated)
    drift = drift_of(model, noisy_rows(300, seed=10))
    assert (drift.confidence.p_value < 1e-6, drift.detected) == (True, None)
    assert drift_of(model, noisy_rows(200, seed=10) + foreign_rows(100, seed=0)).detected


def test_links_are_said_to_be_left_out_and_a_saved_evaluation_keeps_the_runs():
    Path("links.tsv").write_text("".join(f"1-{at}\t1-{at + 1}\n" for at in range(99)))
    run = tg.train(noisy_rows(100, seed=1), links="links.tsv", report=lambda event: None)
    events = []
    tg.evaluate(run, noisy_rows(40, seed=2), output="saved", report=events.append)
    assert "scored without any" in str(events)
    links = tg.load("saved").run.corpus.links
    assert (links.shape, links.nnz) == ((140, 100), run.run.corpus.links.nnz)


def test_several_labels(textgraph, trained):
    run = trained("graph-linear", "tagged")
    rows = [row for row in tagged_rows() if row["split"] == "test"]
    tg.export_model(run, "tagged.safetensors")
    path = write_rows(Path("test.jsonl"), rows)
    printed = textgraph("evaluate", run, path, "--json", "-o", "saved").json
    saved = tg.load("saved").run.record.test
    assert (printed["micro_f1"], printed["accuracy"]) == (saved.micro_f1, saved.accuracy)
    assert 0.9 < saved.micro_f1 < 1
    assert printed["unknown_labels"] == {"rust": 1}
    assert tg.predict("tagged.safetensors", ["plum pear iron zinc"])[0].labels == ("fruit", "metal")
