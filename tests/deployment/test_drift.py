"""Drift is found where there is some, and "no drift" is said only where the tests could tell."""

import json
import random
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.deployment.conftest import CLASSES, foreign_rows, noisy_rows
from tests.samples import write_rows
from textgraph_tui.analysis.drift_tables import drift_rows
from textgraph_tui.deployment.saved_evaluation import stored_drift
from textgraph_tui.events import silent


def train(rows, **more):
    return tg.train(rows, compute=tg.ComputeSettings(threads=1), report=silent, **more)


def drift_of(model, rows):
    return tg.evaluate(model, rows, report=silent).drift


def unlabelled(rows):
    return [row | {"label": None} for row in rows]


def test_a_small_model_finds_a_class_that_it_never_saw():
    # Every word of the unseen class is known, since other classes borrow them.
    model = train(noisy_rows(300, seed=1, classes="abcd"))
    for seed in range(2, 7):
        usual = unlabelled(noisy_rows(300, seed, classes="abcd"))
        assert drift_of(model, usual).detected is False
        assert drift_of(model, usual[:150] + unlabelled(noisy_rows(150, seed + 9, "e"))).detected
    assert drift_of(model, usual).reference_documents == 300


@pytest.mark.parametrize("graph", [{"min_count": 5}, {"max_words": 150}])
def test_a_vocabulary_that_was_cut_short_raises_no_alarm(graph):
    model = train(noisy_rows(200, seed=1), graph=tg.GraphSettings(**graph))
    assert drift_of(model, noisy_rows(1000, seed=2)).detected is False


def test_with_too_few_documents_it_cannot_tell_and_the_check_fails(textgraph, shipped):
    small = train(noisy_rows(60, seed=1)).path
    for model, count, remedy in (small, 200, "more rows"), (shipped.file, 20, "50 or more"):
        path = write_rows(Path("new.jsonl"), unlabelled(noisy_rows(count, seed=7)))
        outcome = textgraph("evaluate", model, path, "--json", "--fail-on-drift")
        drift = json.loads(outcome.out)["drift"]
        assert (outcome.code, drift["detected"]) == (1, None)
        assert remedy in drift["cannot_tell"] and drift["cannot_tell"] in outcome.err
        assert "Cannot tell" in textgraph("evaluate", model, path).out
    assert drift_of(small, foreign_rows(200, seed=0)).detected


def test_a_fall_in_the_score_is_drift_although_the_texts_are_the_same(textgraph, shipped):
    rows, draw = noisy_rows(400, seed=7), random.Random(0)
    assert drift_of(shipped.file, rows).detected is False
    rows[:120] = [row | {"label": draw.choice(CLASSES)} for row in rows[:120]]
    printed = textgraph("evaluate", shipped.file, write_rows(Path("new.jsonl"), rows)).out
    assert "Drift in accuracy." in printed


def test_the_labels_shares_are_compared_if_the_models_were_a_sample(textgraph, shipped):
    rows = noisy_rows(300, seed=7)
    rows[:150] = [row | {"label": "a"} for row in rows[:150]]
    shares = drift_of(shipped.file, rows).label_shares
    assert (shares.detected, shares.classes[0].label) == (True, "a")
    printed = textgraph("evaluate", shipped.file, write_rows(Path("new.jsonl"), rows)).out
    assert "Drift in label shares" in printed

    skewed = "aaaaaabcde"
    quota = [row for at, name in enumerate(CLASSES) for row in noisy_rows(10, 20 + at, name)]
    model = train(quota + unlabelled(noisy_rows(400, seed=1, classes=skewed)))
    drift = drift_of(model, noisy_rows(300, seed=2, classes=skewed))
    assert (drift.label_shares, drift.detected) == (None, False)


def test_an_evaluation_that_format_1_saved_still_opens(shipped):
    tg.evaluate(shipped.run, foreign_rows(60, seed=0), output="saved")
    path = Path("saved/evaluation.json")
    drift = json.loads(path.read_text())["drift"]
    for name in "cannot_tell", "word_shares", "score", "label_shares":
        del drift[name]
    for name in "confidence", "novelty", "unknown_words":
        del drift[name]["mean_rank"], drift[name]["rank_p_value"]
    path.write_text(json.dumps({"drift": drift}))
    opened = stored_drift(tg.load("saved").run)
    assert "unknown words" in opened.verdict
    assert len(drift_rows(opened)) == 4


@pytest.mark.parametrize(("split", "documents"), [(None, 200), ("train", 100)])
def test_texts_that_were_in_a_papers_graph_raise_no_alarm(split, documents):
    rows = [row | {"split": split} for row in noisy_rows(1000, seed=1)]
    rows += [row | {"split": "test"} for row in noisy_rows(50, seed=3) if split]
    model = train(rows, model="sgc")
    usual = drift_of(model, noisy_rows(2000, seed=2))
    assert (usual.detected, usual.reference_documents) == (False, documents)
    assert drift_of(model, noisy_rows(200, seed=2) + foreign_rows(200, seed=4)).detected
