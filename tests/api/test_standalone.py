"""A fitted estimator needs no folder, and keeps its training text out of its pickle."""

import pickle
import tempfile
from dataclasses import replace

import numpy as np
import pytest
import torch

import textgraph_tui as tg
from tests.samples import separable_rows

TEXTS, LABELS = ([row[key] for row in separable_rows()] for key in ("text", "label"))
SECRET = "plum zinc harp pear iron oboe zinc plum pear harp"
MODELS = ["graph-linear", "textgcn", "cnn"]


def fitted(model):
    settings = {} if model == "graph-linear" else {"epochs": 3}
    estimator = tg.TextGraphClassifier(model, settings=settings, threads=1, device="cpu")
    return estimator.fit([*TEXTS, SECRET], [*LABELS, "fruit"])


@pytest.mark.parametrize("model", MODELS)
def test_it_fits_and_predicts_with_no_writable_folder(model, tmp_path, monkeypatch):
    expected = fitted(model).predict_proba(TEXTS)
    # Not even root can make a folder inside a file.
    (blocked := tmp_path / "file").touch()
    monkeypatch.setenv("TEXTGRAPH_HOME", str(blocked / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(blocked / "temporary"))
    before = sorted(tmp_path.rglob("*"))
    copy = pickle.loads(pickle.dumps(fitted(model)))
    np.testing.assert_array_equal(copy.predict_proba(TEXTS), expected)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("model", MODELS)
def test_its_pickle_holds_neither_a_text_nor_its_token_ids(model):
    estimator = fitted(model)
    estimator.save("run")
    ids = tg.load("run").encode([SECRET]).tokens.ids
    assert len(ids) == len(SECRET.split())
    stored = pickle.dumps(estimator)
    assert SECRET.encode() not in stored
    assert not any(ids.astype(kind).tobytes() in stored for kind in ("i4", "i8"))


def test_it_saves_its_documents_until_it_is_pickled(textgraph):
    estimator = fitted("graph-linear")
    estimator.save("whole")
    assert textgraph("inspect", "whole", len(TEXTS), "--json").json["text"] == SECRET

    pickle.loads(pickle.dumps(estimator)).save("bare")
    # Novelty is measured against the documents, which a pickle lacks.
    whole = [replace(each, novelty=None) for each in tg.predict("whole", TEXTS)]
    assert tg.predict("bare", TEXTS) == whole
    assert textgraph("curves", "bare").code == 0
    for command, cause in [
        (["inspect", "bare", "0"], "has no documents"),
        (["export-run", "bare", "document-vectors", "-o", "vectors.npz"], "has no documents"),
        (["coverage", "bare"], "has no labelled documents"),
    ]:
        refused = textgraph(*command)
        assert (refused.code, cause in refused.err) == (2, True)


def test_training_and_loading_leave_torchs_random_state_alone():
    torch.manual_seed(123)
    before = torch.get_rng_state()
    fitted("cnn").predict(TEXTS)
    documents = map(tg.Document, map(str, range(len(TEXTS))), TEXTS, LABELS)
    tg.train(documents, "textgcn", {"epochs": 2}, compute=tg.ComputeSettings(device="cpu"))
    assert torch.equal(torch.get_rng_state(), before)


def test_a_run_from_memory_records_no_path():
    documents = map(tg.Document, map(str, range(len(TEXTS))), TEXTS, LABELS)
    assert tg.train(documents, "linear").run.record.request.data == "<memory>"
