"""Every model on CUDA, real or simulated, with no network."""

import os
import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch

import textgraph_tui as tg
from tests.cuda import simulation
from tests.samples import TOPICS, flawed_rows, separable_rows, write_rows
from tests.training.test_resume import curves, stop_at
from textgraph_tui.analysis.explain import attribute_document, attribute_text
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.hyperparameters import BertSettings, MinibatchSettings
from textgraph_tui.config.settings import ComputeSettings, EncoderSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.events import EpochEnded, Progress
from textgraph_tui.nn.encoder.encoder import FULL_ATTENTION, Encoder
from textgraph_tui.pipeline.train import resume, train
from textgraph_tui.runs.run import Run

CUDA, CPU = ComputeSettings(threads=1, device="cuda"), ComputeSettings(threads=1, device="cpu")
TEXTS = [*(" ".join(words[:5]) for words in TOPICS.values()), "", "qwerty xyzzy"]
# A simulated kernel is slow to launch, so these take few steps, and long ones.
_SHORT = {"epochs": 2, "joint_epochs": 2, "least_updates": 10, "graph_steps": 10, "iterations": 5}
_LONGER = {
    **dict.fromkeys(["textgcn", "textgcn-vectors", "textgcn-attention", "hetegcn"], 12),
    **dict.fromkeys(["tensorgcn", "tensorgcn-merged"], 12),
    "gfn": 3,
    "lstm": 4,
    "text-level-gnn": 4,
    "texting-encoder": 8,
}


@pytest.fixture
def on_cuda(request_for, encoder, tmp_path):
    def make(model, **changes):
        spec, data = MODELS[model], write_rows(tmp_path / "data.jsonl", flawed_rows())
        short = _SHORT | ({"epochs": _LONGER[model]} if model in _LONGER else {})
        settings = {name: each for name, each in short.items() if hasattr(spec.settings, name)}
        groups = {"encoder": EncoderSettings(encoder)} if spec.takes_encoder else {}
        return request_for(data, model, settings | changes, compute=CUDA, **groups)

    return make


@pytest.mark.cuda
@pytest.mark.parametrize("bfloat16", [True, False], ids=["bfloat16", "float32"])
def test_it_trains_resumes_and_agrees_with_a_cpu_reload(on_cuda, model, bfloat16, monkeypatch):
    if bfloat16 and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("this GPU has no bfloat16")
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: bfloat16)
    request, stopped = on_cuda(model), set()

    def stop_once_in_each_stage(event):
        if isinstance(event, EpochEnded) and event.stage not in stopped:
            stopped.add(event.stage)
            raise KeyboardInterrupt

    folder, record = train(request, report=stop_once_in_each_stage)
    assert record.status == "stopped"
    while record.status == "stopped":
        _, record = resume(folder, CUDA, stop_once_in_each_stage)
    assert record.device == ("cuda" if request.uses_torch else "cpu")
    assert record.test.accuracy > 0.8

    run = Run(folder)
    on_gpu, on_cpu = tg.Classifier(run, CUDA), tg.Classifier(run, CPU)
    stored = np.flatnonzero(run.corpus.splits != tg.Split.VALIDATION)
    reloaded = on_cpu.probabilities_of(Batch.of(run.corpus, stored))
    np.testing.assert_allclose(reloaded, run.probabilities[stored], atol=1e-3)
    np.testing.assert_allclose(on_gpu.probabilities(TEXTS), on_cpu.probabilities(TEXTS), atol=1e-3)
    np.testing.assert_allclose(on_gpu.probabilities([""]), on_cpu.probabilities([""]), atol=1e-3)
    for reasons, subject in (attribute_text, TEXTS[0]), (attribute_document, 0):
        ours, theirs = (reasons(each, subject).explain().words for each in (on_gpu, on_cpu))
        assert ours == pytest.approx(theirs, abs=1e-2)
    for vectors in on_gpu.model.word_vectors(), on_gpu.model.document_vectors(on_gpu.encode(TEXTS)):
        assert vectors is None or np.isfinite(vectors).all()


@pytest.mark.simulated_cuda
@pytest.mark.parametrize("model", ["textgcn", "text-level-gnn"])
def test_a_resumed_run_draws_the_same_dropout(on_cuda, model):
    unbroken, _ = train(on_cuda(model))
    folder, _ = train(on_cuda(model), report=stop_at("training", 1))
    assert curves(resume(folder, CUDA)[0]) == curves(unbroken)


@pytest.mark.simulated_cuda
@pytest.mark.parametrize(
    "model",
    [
        name
        for name, each in MODELS.items()
        if issubclass(each.settings, MinibatchSettings | BertSettings)
    ],
)
def test_a_step_makes_one_pinned_upload_and_no_read_back(on_cuda, model):
    seen = []
    request = on_cuda(model, epochs=1, batch_size=24)
    train(request, report=lambda event: seen.append((event, simulation.transfers.copy())))
    steps = [
        after - before
        for (first, before), (second, after) in pairwise(seen)
        if isinstance(first, Progress)
        and isinstance(second, Progress)
        and first.task == second.task
        and first.task.startswith(("Epoch", "Training"))
    ]
    assert len(steps) >= 2
    assert all(step == {"uploads": 1} for step in steps), steps


@pytest.mark.cuda
@pytest.mark.parametrize("model_type", FULL_ATTENTION)
def test_an_encoder_ignores_padding_as_on_the_cpu(encoder, model_type):
    from transformers import AutoConfig, AutoModel

    ours = Encoder.pretrained(encoder, 20, "mean")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = AutoConfig.for_model(model_type, vocab_size=64, initializer_range=0.5, **sizes)
    ours.network, pieces = AutoModel.from_config(config), ours.pieces(TEXTS)
    on_cpu = ours.vectors(pieces)
    torch.testing.assert_close(ours.to("cuda").vectors(pieces).cpu(), on_cpu, atol=1e-3, rtol=0)


@pytest.mark.cuda
def test_the_lstm_that_is_scored_has_contiguous_weights_and_no_tf32(on_cuda, monkeypatch):
    flattened, calls = [], []
    flatten, forward = torch.nn.LSTM.flatten_parameters, torch.nn.LSTM.forward

    def recording(self, inputs):
        precision = torch.backends.cudnn.rnn.fp32_precision
        calls.append((self in flattened, self.training, precision))
        return forward(self, inputs)

    monkeypatch.setattr(torch.nn.LSTM, "forward", recording)
    monkeypatch.setattr(
        torch.nn.LSTM, "flatten_parameters", lambda self: (flattened.append(self), flatten(self))
    )
    train(on_cuda("lstm", epochs=1))
    assert set(calls) == {(True, True, "tf32"), (True, False, "ieee")}


@pytest.mark.cuda
def test_a_run_and_a_pickle_predict_on_a_machine_with_no_gpu(tmp_path):
    texts, labels = ([row[key] for row in separable_rows()] for key in ("text", "label"))
    fitted = tg.TextGraphClassifier("textgcn", settings={"epochs": 20}, device="cuda")
    fitted.fit(texts, labels).save("run")
    (tmp_path / "fitted.pickle").write_bytes(pickle.dumps(fitted))
    assert tg.load("run").run.record.device == "cuda"
    script = """
import pickle, torch, textgraph_tui as tg
assert not torch.cuda.is_available()
print(*pickle.load(open("fitted.pickle", "rb")).predict(["iron zinc"]))
print(tg.predict("run", ["piano drum"])[0].label)
"""
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=no_gpu, text=True)
    assert printed.split() == ["metal", "music"]
