"""The transformer models, on a tiny encoder."""

import json
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.miniatures import POSITIONS
from tests.samples import separable_rows, write_rows
from textgraph_tui.analysis.history import History
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ComputeSettings, EncoderSettings, ProtocolSettings
from textgraph_tui.errors import InputError
from textgraph_tui.events import silent
from textgraph_tui.nn.encoder import hub
from textgraph_tui.nn.encoder.encoder import Encoder, mixed_precision
from textgraph_tui.nn.upload import Upload
from textgraph_tui.pipeline.prepare import prepare
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.run import Run

TEXTS = ["the Apple, pear", "iron " * 9, ""]


@pytest.fixture
def own_encoder(encoder, tmp_path):
    return shutil.copytree(encoder, tmp_path / "encoder")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def stages(folder):
    return [each.stage for each in History.of(folder).epochs if each.epoch == 1]


@pytest.mark.parametrize("pooling", ["first", "mean"])
def test_vectors_are_those_of_transformers_itself(encoder, pooling):
    from transformers import AutoModel, AutoTokenizer

    ours = Encoder.restore(Encoder.pretrained(encoder, 256, pooling).to_arrays())
    tokenizer, network = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)
    for text, vector in zip(TEXTS, ours.vectors(ours.pieces(TEXTS)), strict=True):
        states = network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0]
        torch.testing.assert_close(vector, states[0] if pooling == "first" else states.mean(dim=0))


def test_any_text_fits_the_encoder(encoder):
    ours = Encoder.pretrained(encoder, 256, "mean")
    pieces = ours.pieces(["apple " * 10**5, "half a pair \ud83d"])
    assert POSITIONS - 2 <= len(pieces[0]) <= POSITIONS
    assert ours.vectors(pieces).isfinite().all()


def test_accumulation_gives_the_update_of_one_large_batch(
    request_for, own_encoder, separable, monkeypatch
):
    edit_config(own_encoder, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    monkeypatch.setattr(f"{Encoder.__module__}.has_bfloat16", lambda device: False)
    probabilities = []
    for sizes in ({"batch_size": 100}, {"batch_size": 30, "accumulation": 3}):
        settings = {"epochs": 5, "least_updates": 1} | sizes
        encoder = EncoderSettings(str(own_encoder))
        folder, _ = train(request_for(separable, "bert", settings, encoder=encoder))
        probabilities.append(Run(folder).probabilities)
    np.testing.assert_allclose(*probabilities, atol=1e-4)


def test_mixed_precision_keeps_the_gradients_and_restores_torchs_flags(encoder, monkeypatch):
    ours, flags, gradients = Encoder.pretrained(encoder, 20).eval(), torch.backends.cuda, []
    for enabled in (False, True):
        monkeypatch.setattr(
            f"{Encoder.__module__}.has_bfloat16", lambda device, enabled=enabled: enabled
        )
        with mixed_precision("cpu"):
            assert flags.flash_sdp_enabled() != enabled
            vectors = ours(ours.collate(ours.pieces(TEXTS), Upload("cpu")))
        table = ours.network.get_input_embeddings().weight
        gradients += torch.autograd.grad(vectors[:, 0].sum(), table)
    assert 0 < torch.dist(*gradients) < 0.05 * gradients[0].norm()
    assert flags.flash_sdp_enabled() and not flags.fp16_bf16_reduction_math_sdp_allowed()


@pytest.mark.parametrize("model", ["bertgcn", "texting-encoder"])
@pytest.mark.parametrize("asked", [False, True])
def test_a_run_predicts_in_bfloat16_only_if_asked(
    request_for, separable, monkeypatch, model, asked
):
    folder, _ = train(request_for(separable, model, {"bfloat16_inference": asked, "epochs": 1}))
    classifier, probabilities = Classifier(Run(folder)), []
    for enabled in (False, True):
        monkeypatch.setattr(
            f"{Encoder.__module__}.has_bfloat16", lambda device, enabled=enabled: enabled
        )
        probabilities.append(classifier.probabilities(TEXTS))
    np.testing.assert_allclose(*probabilities, atol=0.05)
    assert np.array_equal(*probabilities) != asked


def test_texting_encodes_each_text_once(request_for, separable, monkeypatch):
    counts, token_states = [], Encoder.token_states

    def counted(self, texts):
        counts.append(len(texts))
        return token_states(self, texts)

    monkeypatch.setattr(Encoder, "token_states", counted)
    folder, _ = train(request_for(separable, "texting-encoder", {"epochs": 3}))
    assert sum(counts) == len({each.text for each in Run(folder).documents})


def test_a_run_needs_nothing_of_its_encoder(request_for, own_encoder, separable):
    folder, _ = train(request_for(separable, "bert", encoder=EncoderSettings(str(own_encoder))))
    shutil.rmtree(own_encoder)
    run = Run(folder)
    again = Classifier(run).probabilities([run.documents[0].text])
    np.testing.assert_allclose(again[0], run.probabilities[0], atol=1e-4)


@pytest.mark.parametrize(("share", "part"), [(0, "encoder"), (1, "graph")])
def test_the_parts_are_scored_alone(request_for, separable, share, part):
    # So short a training leaves the two parts with different scores.
    settings = {"epochs": 1, "joint_epochs": 1, "graph_rate": 1e-9, "graph_share": share}
    _, record = train(request_for(separable, "bertgcn", settings | {"select_share": False}))
    assert record.parts["test"][part] == record.test
    assert record.parts["test"]["encoder"] != record.parts["test"]["graph"]


def test_no_test_scores_no_part_on_it(request_for, separable):
    _, record = train(request_for(separable, "bertgcn", protocol=ProtocolSettings(no_test=True)))
    assert list(record.parts) == ["validation"]


@pytest.mark.parametrize("model", ["bertgcn", "bertgat", "mfegcn"])
def test_one_label_in_a_hundred_is_enough_to_train(request_for, model, tmp_path):
    data = write_rows(tmp_path / "data.jsonl", separable_rows(150))
    folder, record = train(request_for(data, model, protocol=ProtocolSettings(label_share=0.01)))
    assert record.status == "finished"
    assert all(np.isfinite(each.train_loss) for each in History.of(folder).epochs)


def test_the_first_stage_can_come_from_a_bert_run(textgraph, trained, own_run):
    data = Run(own_run("bert")).record.request.data
    command = ["train", data, "--model", "bertgcn", "--encoder", "bert"]
    run = textgraph(*command, "--set", "joint_epochs=1", "--transductive", "--json").json
    assert stages(Path(run["run"])) == ["joint training"]
    assert stages(trained("bertgcn")) == ["fine-tuning", "joint training"]
    assert run["parts"]["test"]["encoder"]["accuracy"] > 0.9

    # Another seed draws another validation split, part of which that run trained on.
    outcome = textgraph(*command, "--seed", 1)
    assert (outcome.code, "other documents, labels or splits" in outcome.err) == (2, True)
    outcome = textgraph(*command[:-1], own_run("linear"))
    assert (outcome.code, "has no encoder" in outcome.err) == (2, True)
    outcome = textgraph(*command, "--set", "pooling=first")
    assert (outcome.code, "--set pooling=mean" in outcome.err) == (2, True)
    outcome = textgraph(*command, "--set", "prefix=iron")
    assert (outcome.code, "another prefix" in outcome.err) == (2, True)
    outcome = textgraph(*command[:-1], run["run"])
    assert (outcome.code, "test texts in its graph" in outcome.err) == (2, True)


def test_no_kernel_is_asked_for(own_encoder, monkeypatch):
    from transformers import modeling_utils

    def fetch(*_, **__):
        pytest.fail("A kernel was asked for.")

    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    monkeypatch.setattr(modeling_utils, "kernelize", fetch)
    monkeypatch.setattr(modeling_utils, "lazy_import_flash_attention", fetch)
    keys = ["attn_implementation", "_attn_implementation", "_attn_implementation_internal"]
    names = dict.fromkeys(keys, "kernels-community/flash-attn2")
    edit_config(own_encoder, **names, text_part=names, use_kernels=True)
    loaded = Encoder.pretrained(str(own_encoder), 256)
    assert loaded.network.config.text_part == {}
    for each in (loaded, Encoder.restore(loaded.to_arrays())):
        assert not each.to("cpu").train().eval().network.use_kernels


def test_code_beside_a_known_kind_of_model_is_not_run(own_encoder):
    (own_encoder / "own.py").write_text("raise SystemExit('ran')")
    edit_config(own_encoder, auto_map={"AutoConfig": "own.A", "AutoModel": "own.B"})
    path = own_encoder / "tokenizer_config.json"
    code = {"auto_map": {"AutoTokenizer": ["own.C", "own.C"]}}
    path.write_text(json.dumps(json.loads(path.read_text()) | code))
    restored = Encoder.restore(Encoder.pretrained(str(own_encoder), 256).to_arrays())
    assert restored.vectors(restored.pieces(TEXTS)).isfinite().all()


def test_a_kind_of_model_that_fetches_its_own_kernel_is_refused(own_encoder, monkeypatch):
    edit_config(own_encoder, model_type="yoso")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.raises(InputError, match="downloads and runs code"):
        Encoder.pretrained(str(own_encoder), 256)


def test_every_kind_of_model_that_fetches_its_own_kernel_is_known():
    import transformers

    files = Path(transformers.__file__).parent.glob("models/*/modeling_*.py")
    calls = (b"get_kernel(", b"lazy_load_kernel(")
    found = {each.parent.name for each in files if any(map(each.read_bytes().__contains__, calls))}
    assert found
    assert found <= set(hub._FETCH_KERNELS)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_limit_the_tokeniser(trained, monkeypatch, threads):
    """Its own pool, which no setting can resize, is used only for a batch of several texts."""
    compute = ComputeSettings(threads=threads, device="cpu")
    classifier = Classifier(Run(trained("bert")), compute)
    ours, texts = classifier.model.encoder, TEXTS * 300
    tokenizer, calls = ours.subwords.tokenizer, []

    def spy(batch):
        calls.append((threading.get_ident(), len(batch)))
        return tokenizer.encode_batch_fast(batch)

    monkeypatch.setattr(ours.subwords, "tokenizer", SimpleNamespace(encode_batch_fast=spy))
    torch.set_num_threads(4)
    classifier.probabilities(texts)
    torch.set_num_threads(1)
    assert {size for _, size in calls} == {1}
    assert len({thread for thread, _ in calls}) <= threads
    pieces = ours.pieces(texts)
    assert [each.tolist() for each in pieces] == [tokenizer.encode(each).ids for each in texts]


def without_weights(folder):
    (folder / "model.safetensors").unlink()


def with_cut_weights(folder):
    (folder / "model.safetensors").write_bytes(b"12345678{")


def with_a_pointer_for_weights(folder):
    without_weights(folder)
    (folder / "pytorch_model.bin").write_text("version 1\noid sha256:0\n")


def without_tokenizer(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()


def with_own_code(folder):
    (folder / "own.py").write_text("raise SystemExit('ran')")
    edit_config(folder, model_type="own", auto_map={"AutoConfig": "own.A", "AutoModel": "own.B"})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (without_weights, "model.safetensors"),
        (with_cut_weights, "cannot be used"),
        (with_a_pointer_for_weights, "weights are damaged"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), "cannot be used"),
        (without_tokenizer, "tokeniser's files"),
        (with_own_code, "code of its own"),
        (lambda folder: edit_config(folder, num_hidden_layers=2), "weights lack"),
        (lambda folder: edit_config(folder, hidden_size=32), "does not fit"),
        (lambda folder: (folder / "config.json").unlink(), "config.json"),
        (shutil.rmtree, "neither a folder nor"),
    ],
)
def test_a_bad_folder_is_refused_before_a_run_begins(
    textgraph, separable, own_encoder, home, spoil, cause
):
    spoil(own_encoder)
    outcome = textgraph("train", separable, "--model", "bert", "--encoder", own_encoder)
    assert (outcome.code, cause in outcome.err, "Give --encoder" in outcome.err) == (2, True, True)
    assert not (home / "runs").exists()


def test_with_no_network_the_remedy_is_named(textgraph, separable):
    outcome = textgraph("train", separable, "--model", "bert", "--encoder", "nobody/nothing")
    assert (outcome.code, "the network" in outcome.err) == (2, True)


def test_a_model_with_no_encoder_refuses_one(textgraph, separable, encoder):
    outcome = textgraph("train", separable, "--model", "linear", "--encoder", encoder)
    assert (outcome.code, "takes no encoder" in outcome.err) == (2, True)


@pytest.mark.parametrize("when", ["to", "forward"])
def test_a_full_gpu_gives_settings_that_need_less(textgraph, separable, encoder, monkeypatch, when):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(Encoder, when, full)
    outcome = textgraph("train", separable, "--model", "bert", "--encoder", encoder)
    assert outcome.code == 1
    assert "--set batch_size=8 --set accumulation=2" in outcome.err


@pytest.mark.parametrize("model", ["graph-linear", "texting-encoder"])
def test_an_encoders_missing_weights_come_from_the_runs_seed(encoder, separable, model):
    request = TrainRequest(str(separable), model, encoder=EncoderSettings(encoder))
    states = []
    for callers_seed in (1, 2):
        torch.manual_seed(callers_seed)
        with prepare(request, None, silent) as prepared:
            fitted = prepared.model
            loaded = (
                fitted._featurizer.choice.kept[encoder]
                if model == "graph-linear"
                else fitted._encoder
            )
            states.append(loaded.to_arrays()["weights.pooler.dense.weight"])
    np.testing.assert_array_equal(*states)


def test_a_stored_encoder_does_not_name_its_folder(encoder):
    stored = Encoder.pretrained(encoder, 20).to_arrays()["config"]
    assert encoder.encode() not in stored.tobytes()
