"""An encoder's own pooling and prefix, and its revision."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from tests.miniatures import add_pooling, add_prompts, write_json
from tests.training.test_resume import assert_same, stop_at
from textgraph_tui.config.settings import EncoderSettings
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.nn.encoder.encoder import Encoder
from textgraph_tui.nn.encoder.modules import prefix_by_name
from textgraph_tui.pipeline.train import resume, train
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.arrays import array_of_text

TEXTS = ["the Apple, pear", "iron " * 9, ""]
SHORT = {"epochs": 2, "least_updates": 1}
OLD, NEW = "a" * 40, "b" * 40
OPTIONAL = ["modules.json", "1_Pooling/config.json", "config_sentence_transformers.json"]


@pytest.fixture
def folder(encoder, tmp_path):
    return shutil.copytree(encoder, tmp_path / "encoder")


def assert_pooled(folder, expected, prefix="", **settings):
    """Against one unpadded text at a time, through transformers itself."""
    from transformers import AutoModel, AutoTokenizer

    ours = Encoder.restore(Encoder.pretrained(str(folder), 256, **settings).to_arrays())
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    for text, vector in zip(TEXTS, ours.vectors(ours.pieces(TEXTS)), strict=True):
        states = network(**tokenizer(prefix + text, return_tensors="pt")).last_hidden_state[0]
        torch.testing.assert_close(vector, expected(states))


def weighted_mean(states):
    weights = torch.arange(1.0, len(states) + 1)
    return weights @ states / weights.sum()


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda x: x[0]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda x: x.sum(0) / len(x) ** 0.5),
        ({"pooling_mode": "weightedmean"}, weighted_mean),
        ({"pooling_mode": ["lasttoken", "cls"]}, lambda x: torch.cat([x[-1], x[0]])),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            lambda x: torch.cat([x.amax(0), x.mean(0)]),
        ),
    ],
)
def test_its_own_pooling_is_the_default(folder, config, expected):
    add_pooling(folder, **config)
    assert_pooled(folder, expected)


def test_a_pooling_that_is_set_overrides_its_own(folder):
    add_pooling(folder, pooling_mode="cls")
    assert_pooled(folder, lambda x: x.mean(0), pooling="mean")


def test_prompts_are_chosen_overridden_and_left_out_of_the_pooling(folder):
    add_prompts(folder, {"query": "iron "}, default="query")
    assert_pooled(folder, lambda x: x.mean(0), "iron ")
    add_prompts(folder, {"query": "iron ", "Classification": "the pear: "}, default="query")
    assert_pooled(folder, lambda x: x.mean(0), "the pear: ")
    ours = Encoder.pretrained(str(folder), 256, prefix="apple")
    assert ours.details.prefix == "apple "
    assert Encoder.pretrained(str(folder), 256, prefix="").details.prefix == ""
    add_pooling(folder, pooling_mode="mean", include_prompt=False)
    assert_pooled(folder, lambda x: x[4:].mean(0), "the pear: ")


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("intfloat/e5-small-v2", "query: "),
        ("/models/multilingual-e5-base", "query: "),
        (f"/hub/models--intfloat--e5-large/snapshots/{OLD}", "query: "),
        ("intfloat/multilingual-e5-large-instruct", ""),
        ("/e5-small-trials/bert", ""),
        ("someone/table5-base", ""),
    ],
)
def test_e5_is_known_by_its_name(name, prefix):
    assert prefix_by_name(name) == prefix


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda at: add_pooling(at, pooling_mode="median"), "median.*pooling=mean"),
        (lambda at: write_json(at / "1_Pooling/config.json", [1]), "json is not a JSON object"),
        (lambda at: add_prompts(at, {}, default="query"), "not among its prompts"),
        (lambda at: add_prompts(at, {"classification": "iron " * 99}), "prefix fills"),
    ],
)
def test_what_cannot_be_honoured_is_refused(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(InputError, match=cause):
        Encoder.pretrained(str(folder), 256)


@pytest.mark.parametrize("model", ["graph-linear", "bertgcn"])
def test_a_run_keeps_its_pooling_and_prefix(request_for, folder, separable, model):
    add_pooling(folder, pooling_mode="cls")
    add_prompts(folder, {"classification": "the "})
    settings = SHORT | {"joint_epochs": 1} if model == "bertgcn" else {"keep_encoder": True}
    request = request_for(separable, model, settings, encoder=EncoderSettings(str(folder)))
    path, record = train(request)
    assert f'Encoder: {folder}, first pooling, prefix "the ".' in record.remarks
    before = Encoder.pretrained(str(folder), 256)
    shutil.rmtree(folder)
    assert Classifier(Run(path)).model.encoder_details == before.details


def test_an_older_run_predicts_and_resumes_as_it_did(request_for, folder, separable):
    settings = SHORT | {"unpadded": False}
    request = request_for(separable, "bert", settings, encoder=EncoderSettings(str(folder)))
    unbroken, _ = train(request)
    path, _ = train(request, report=stop_at("fine-tuning", 1))
    stored = json.loads((path / layout.RECORD).read_text())
    stored["request"]["settings"]["pooling"] = "mean"
    del stored["request"]["settings"]["prefix"], stored["request"]["settings"]["unpadded"]
    del stored["file_checksums"]
    stored["format_version"] = 1
    write_json(path / layout.RECORD, {k: v for k, v in stored.items() if "encoder_" not in k})
    expected = Classifier(Run(path)).probabilities(TEXTS)
    weights = dict(load_arrays(path / layout.WEIGHTS))
    del weights["encoder.options"]
    save_file(weights | {"encoder.pooling": array_of_text("mean")}, path / layout.WEIGHTS)
    np.testing.assert_array_equal(Classifier(Run(path)).probabilities(TEXTS), expected)

    add_pooling(folder, pooling_mode="cls")
    add_prompts(folder, {"classification": "the "})
    resume(path)
    assert_same(path, unbroken)


def test_a_folder_that_changed_its_pooling_is_not_resumed(request_for, folder, separable):
    request = request_for(separable, "bert", SHORT, encoder=EncoderSettings(str(folder)))
    path, _ = train(request, report=stop_at("fine-tuning", 1))
    add_pooling(folder, pooling_mode="max")
    with pytest.raises(InputError, match="has changed"):
        resume(path)


@pytest.fixture
def cached(encoder, tmp_path, monkeypatch):
    """Two commits of our/tiny in the hub's cache, with main at the old one."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    repository = tmp_path / "hub" / "models--our--tiny"
    for commit in (OLD, NEW):
        shutil.copytree(encoder, repository / "snapshots" / commit)
        absent = repository / ".no_exist" / commit
        (absent / "1_Pooling").mkdir(parents=True)
        for name in OPTIONAL:
            (absent / name).touch()
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(OLD)
    return repository


def test_a_revision_is_recorded_and_resumed_with(request_for, separable, cached):
    request = request_for(separable, "bert", SHORT, encoder=EncoderSettings("our/tiny"))
    path, record = train(request, report=stop_at("fine-tuning", 1))
    assert record.summary(path)["encoder_revision"] == OLD
    assert f"Encoder: our/tiny, revision {OLD}, mean pooling." in record.remarks
    (cached / "refs" / "main").write_text(NEW)
    for file in (cached / "snapshots" / NEW).iterdir():
        file.write_text("")
    _, record = resume(path)
    assert (record.status, record.request.encoder.encoder) == ("finished", "our/tiny")


def test_a_name_can_be_pinned(cached, folder):
    (cached / "refs" / "v2").write_text(NEW)
    for revision in ("v2", NEW):
        assert Encoder.pretrained(f"our/tiny@{revision}", 256).details.revision == NEW
    for name, cause in [("our/tiny@", "no revision"), (f"{folder}@v2", "has no revisions")]:
        with pytest.raises(InputError, match=cause):
            Encoder.pretrained(name, 256)
    assert Encoder.pretrained(str(folder.rename("a@b")), 256).details.revision is None


def test_offline_a_pooling_that_is_not_cached_gets_a_notice(request_for, separable, cached):
    shutil.rmtree(cached / ".no_exist")
    events = []
    request = request_for(separable, "graph-linear", encoder=EncoderSettings("our/tiny"))
    _, record = train(request, report=events.append)
    assert any('pooling="mean"' in str(each) for each in events if isinstance(each, Notice))
    assert (record.request.settings.pooling, record.request.settings.prefix) == ("mean", "")
