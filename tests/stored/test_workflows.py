"""What `make_workflows` stored opens, predicts as it did, and can be analysed and taken further."""

import json
import pickle
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import safetensors.numpy
from safetensors.numpy import load_file

import textgraph_tui as tg
from tests.stored.command_line import output_of
from tests.stored.predictions import (
    NEW_TEXTS,
    estimator_predictions,
    in_float32,
    run_predictions,
    shipped_predictions,
)
from tests.stored.test_stored import (
    archive,
    assert_matches,
    assert_opens_whole,
    cases,
    commands_built_once,  # noqa: F401 (a fixture)
    expected,
    unpack,
)
from textgraph_tui.runs.layout import FORMAT_VERSION
from textgraph_tui.runs.run import Run

RUNS, STOPPED, ESTIMATORS = "workflow-runs", "workflow-stopped", "workflow-estimators"


@pytest.mark.parametrize(("version", "name"), cases(RUNS))
def test_a_run_opens_whole_and_predicts_as_it_did(textgraph, version, name):
    run, then = unpack(version, RUNS, name), expected(version, RUNS, name)
    assert_opens_whole(textgraph, run)
    now = run_predictions(textgraph, run, then["explanations"])
    if name.startswith("few-labels"):
        assert_labels_are_judged_by_folds(run, now, then)
    assert_matches(now, then)


def assert_labels_are_judged_by_folds(run, now, then):
    """Format 1 showed the model's predictions for its own labels. These are taken out of both."""
    labelled = [key for key, each in now["documents"].items() if each["split"] == "train"]
    right = [
        now["documents"][key]["predicted"] == now["documents"][key]["label"] for key in labelled
    ]
    stored = load_file(run / "weights.safetensors")
    weights = stored["pool.out_of_fold.weights"]
    assert np.average(right, weights=weights) == pytest.approx(Run(run).record.validation.accuracy)
    for each in now, then:
        del each["explanations"]["train"]
        for key in labelled:
            del each["documents"][key]


@pytest.mark.parametrize(("version", "name"), [c for c in cases(RUNS) if c[1] != "evaluated"])
def test_a_model_file_predicts_as_it_did(textgraph, version, name):
    file = Path("model.safetensors")
    file.write_bytes(archive(version, RUNS)[f"{name}.safetensors"])
    assert_matches(shipped_predictions(textgraph, file), expected(version, RUNS, f"{name}.file"))


@pytest.mark.parametrize("name", ["stacked", "few-labels-links", "multi-label", "evaluated"])
def test_analyses_work_on_a_run_of_format_1(textgraph, name):
    run = unpack(1, RUNS, name)
    for command in ("errors", "classes", "coverage", "findings"):
        assert output_of(textgraph, command, run)
    output_of(textgraph, "export-model", run, "-o", "model.safetensors")
    now, then = tg.predict("model.safetensors", NEW_TEXTS[:3]), expected(1, RUNS, name)
    assert [list(each.labels) for each in now] == then["new_labels"][:3]


def test_an_evaluation_of_an_older_run_predicts_as_that_run(textgraph):
    run = unpack(1, RUNS, "stacked")
    tg.evaluate(run, [{"text": "apple pear", "label": "fruit"}], output="new", report=print)
    now = tg.load("new").probabilities(NEW_TEXTS).tolist()
    assert_matches(now, expected(1, RUNS, "stacked")["new_texts"])


@pytest.mark.parametrize(("version", "name"), cases(STOPPED))
def test_a_stopped_run_resumes_into_todays_format(textgraph, version, name):
    run, then = unpack(version, STOPPED, name), expected(version, STOPPED, name)
    assert_matches(run_predictions(textgraph, run), then["stopped"])
    with in_float32():
        assert textgraph("train", "--resume", run, "--json").json["status"] == "finished"
    assert json.loads((run / "run.json").read_bytes())["format_version"] == FORMAT_VERSION
    assert not (run / "checkpoints").exists()
    now = run_predictions(textgraph, run)
    assert now["new_labels"][:3] == then["resumed"]["new_labels"][:3]
    assert_matches(now["new_texts"][:5], then["resumed"]["new_texts"][:5], 5e-3)


def test_an_older_run_that_fails_as_it_resumes_keeps_its_model(textgraph, monkeypatch):
    """Its record is then of today's format, and its weights and checkpoint are not."""
    run, then = unpack(1, STOPPED, "graph-linear"), expected(1, STOPPED, "graph-linear")
    with monkeypatch.context() as patch:
        failing = Mock(side_effect=tg.TextgraphError("The disk is full."))
        patch.setattr("textgraph_tui.pipeline.train.fit_and_score", failing)
        assert textgraph("train", "--resume", run).code == 1
    assert json.loads((run / "run.json").read_bytes())["format_version"] == FORMAT_VERSION
    assert_matches(tg.load(run).probabilities(NEW_TEXTS).tolist(), then["stopped"]["new_texts"])
    assert textgraph("train", "--resume", run, "--json").json["status"] == "finished"


@pytest.mark.parametrize(("version", "name"), cases(ESTIMATORS))
def test_a_pickle_predicts_as_it_did_and_saves_a_run(version, name):
    estimator = pickle.loads(archive(version, ESTIMATORS)[f"{name}.pickle"])
    then = expected(version, ESTIMATORS, name)
    assert_matches(estimator_predictions(estimator), then)
    assert_matches(estimator_predictions(pickle.loads(pickle.dumps(estimator))), then)
    estimator.save("run")
    assert_matches(tg.load("run").probabilities(NEW_TEXTS).tolist(), then["probabilities"])


def test_newer_weights_and_pickles_ask_for_an_upgrade(monkeypatch):
    run = unpack(1, RUNS, "linear")
    weights = run / "weights.safetensors"
    newer = safetensors.numpy.load_file(weights) | {
        "format_version": np.array([FORMAT_VERSION + 1])
    }
    weights.write_bytes(safetensors.numpy.save(newer))
    with pytest.raises(tg.InputError, match="Upgrade textgraph"):
        tg.load(run)

    content = pickle.dumps(pickle.loads(archive(1, ESTIMATORS)["linear.pickle"]))
    monkeypatch.setattr("textgraph_tui.runs.layout.FORMAT_VERSION", FORMAT_VERSION - 1)
    with pytest.raises(tg.InputError, match="Upgrade textgraph"):
        pickle.loads(content).predict(NEW_TEXTS)
