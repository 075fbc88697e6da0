"""A model file's encoder, on ONNX Runtime."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper

from tests.miniatures import frozen
from tests.samples import separable_rows, write_rows
from textgraph_tui.config.settings import EncoderSettings
from textgraph_tui.deployment.model_export import export_model
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.nn.encoder import onnx_export
from textgraph_tui.nn.encoder.embeddings import has_torch_encoder
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.classifier import load_model
from textgraph_tui.runs.model_file import ModelContents
from textgraph_tui.utils.arrays import under

TEXTS = ["the Apple, pear", "iron " * 9, "", "the " * 200 + "plum", "pear the pear"]
SCRIPT = """
import json, os, sys
import textgraph_tui as tg
labels = [each.label for each in tg.predict(sys.argv[1], json.loads(sys.argv[2]))]
heavy = {"torch", "transformers", "onnx", "huggingface_hub"} & set(sys.modules)
print(json.dumps([labels, sorted(heavy), os.environ.get("ORT_DISABLE_TELEMETRY")]))
"""


@pytest.fixture(scope="module")
def run(request_for, encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    data = write_rows(folder / "data.jsonl", separable_rows())
    request = request_for(
        data, "graph-linear", {"keep_encoder": True}, encoder=EncoderSettings(encoder)
    )
    return train(request, folder / "run")[0]


@pytest.fixture(scope="module")
def file(run):
    return export_model(load_model(run), run.parent / "model.safetensors").path


def encoder_of(path):
    return under("encoder", load_model(path).model.state_dict())


def weight_bytes(state):
    return sum(each.nbytes for each in under("weights", state).values())


def test_it_predicts_without_torch_or_telemetry(run, file, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    command = [sys.executable, "-c", SCRIPT, file, json.dumps(TEXTS[:2])]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    model = load_model(run)
    labels = [each.label for each in model.predict(TEXTS[:2])]
    assert json.loads(printed) == [labels, [], "1"]


def test_it_has_the_runs_vectors_its_weights_once_and_no_path(run, file):
    ours, exported = encoder_of(run), encoder_of(file)
    np.testing.assert_allclose(frozen(exported)(TEXTS), frozen(ours)(TEXTS), atol=1e-5)
    assert frozen(exported).details == frozen(ours).details
    assert weight_bytes(exported) <= weight_bytes(ours)
    assert exported["graph"].nbytes < weight_bytes(ours)
    assert b".py" not in exported["graph"].tobytes()


def test_eight_bits_are_small_near_and_the_same_in_any_batch(textgraph, run, file):
    outcome = textgraph("export-model", run, "-o", "small.safetensors", "--quantize-encoder")
    printed = " ".join(outcome.out.split())
    assert "encoder in eight bits" in printed and "the accuracy goes from" in printed
    assert load_model("small.safetensors").card.quantized_encoder
    small, whole = encoder_of("small.safetensors"), encoder_of(file)
    assert weight_bytes(small) < 0.35 * weight_bytes(whole)
    together = frozen(small)(TEXTS)
    assert 0 < np.abs(together - frozen(whole)(TEXTS)).max() < 0.02
    alone = [frozen(small)([each])[0] for each in TEXTS]
    np.testing.assert_allclose(alone, together, atol=1e-5)


def test_eight_bits_need_an_encoder(textgraph, trained):
    outcome = textgraph("export-model", trained(), "-o", "a.safetensors", "--quantize-encoder")
    assert (outcome.code, "has an encoder" in outcome.err) == (2, True)


def test_an_encoder_that_cannot_be_exported_stays_in_torch(run, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise torch.onnx.OnnxExporterError("no such operator")

    monkeypatch.setattr(torch.onnx, "export", fail)
    events, path = [], tmp_path / "model.safetensors"
    export_model(load_model(run), path, report=events.append)
    assert any("needs torch" in str(each) for each in events if isinstance(each, Notice))
    assert has_torch_encoder(load_model(path).model.state_dict())
    with pytest.raises(InputError, match="no such operator"):
        export_model(load_model(run), path, quantize_encoder=True)


def test_a_graph_that_gives_other_vectors_is_not_used(run, file):
    state = encoder_of(file)
    name = max(under("weights", state), key=lambda name: state[f"weights.{name}"].size)
    altered = frozen(state | {f"weights.{name}": -state[f"weights.{name}"]})
    with pytest.raises(onnx_export.NotExportableError, match="other vectors"):
        onnx_export._check_same(frozen(encoder_of(run))._encoder, altered._encoder)


def from_file():
    tensor = TensorProto(name="secret", dims=[4], data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="secret.bin")
    return tensor


def constant():
    return helper.make_node("Constant", [], ["leak"], value=from_file())


def with_subgraph(model):
    branch = helper.make_graph([constant()], "branch", [], [])
    model.graph.node.append(helper.make_node("If", ["mask"], ["x"], then_branch=branch))


def with_one_name_twice(model):
    model.graph.initializer.append(model.graph.initializer[-1])


def with_a_weight_that_is_not_stored(model):
    model.graph.initializer.add(name="secret.bin", dims=[4], data_type=TensorProto.FLOAT)


def with_a_library(model):
    model.graph.node.append(helper.make_node("EPContext", [], ["x"], domain="com.microsoft"))


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        (lambda model: model.graph.initializer.append(from_file()), "reference to a file"),
        (lambda model: model.graph.node.append(constant()), "reference to a file"),
        (lambda model: model.graph.sparse_initializer.add(values=from_file()), "to a file"),
        (lambda model: model.functions.add(node=[constant()]), "a function"),
        (with_subgraph, "a subgraph"),
        (with_a_library, "outside the standard"),
        (with_one_name_twice, "one name"),
        (with_a_weight_that_is_not_stored, "secret.bin"),
        (lambda model: model.graph.node.pop(0), "cannot be run"),
    ],
)
def test_a_graph_that_reaches_outside_its_file_is_refused(file, tmp_path, alter, cause):
    (tmp_path / "secret.bin").write_bytes(bytes(16))
    contents, _ = ModelContents.read(file)
    alter(model := onnx.load_from_string(contents.weights["encoder.graph"].tobytes()))
    graph = {"encoder.graph": np.frombuffer(model.SerializeToString(), np.uint8)}
    altered = tmp_path / "altered.safetensors"
    altered.write_bytes(replace(contents, weights=contents.weights | graph).to_bytes())
    with pytest.raises(InputError, match=cause):
        load_model(altered)
