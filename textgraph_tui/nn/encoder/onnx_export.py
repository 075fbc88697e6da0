"""Exporting a frozen encoder from torch to ONNX, in floats or in eight bits."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import onnx_ir as ir
import torch
from numpy.typing import NDArray
from onnx_ir.passes.common import RemoveUnusedNodesPass
from torch import Tensor, nn
from transformers import PreTrainedModel

from textgraph_tui.errors import InputError
from textgraph_tui.nn.encoder.encoder import Encoder, PaddedBatch
from textgraph_tui.nn.encoder.exported import ExportedEncoder
from textgraph_tui.nn.encoder.onnx_graph import INTEGER_PRODUCT, stripped
from textgraph_tui.utils.arrays import Arrays, array_of_text, prefixed, text_of_array
from textgraph_tui.utils.display import one_line

# From 23 on, the exporter writes a RotaryEmbedding that fails on a batch of several texts.
_OPSET = 20
# ONNX Runtime infers shapes from small constants, which must be in the graph itself.
_MOST_INLINE_BYTES = 256
_TOLERANCE = 1e-3
# AVX2 adds two products of bytes in 16 bits, which larger weights would overflow.
_WEIGHT_LEVELS, _LEVELS = 63, 127


class NotExportableError(Exception):
    """The encoder has no ONNX graph that gives its vectors."""


def export(state: Arrays, quantize: bool, threads: int) -> Arrays:
    """From the arrays of an `Encoder` to those of an `ExportedEncoder`."""
    encoder = Encoder.restore(state)
    options = json.loads(text_of_array(state["options"]))
    options |= {"width": encoder.width, "pad_id": encoder.network.config.pad_token_id}
    reading = {"tokenizer": state["tokenizer"], "options": array_of_text(json.dumps(options))}
    try:
        model = _traced(encoder)
        exported = reading | _arrays(model)
        _check_same(encoder, ExportedEncoder(exported, threads))
    except (torch.onnx.OnnxExporterError, InputError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise NotExportableError(one_line(cause, 200)) from error
    if quantize:
        _quantize(model)
        return reading | _arrays(model)
    return exported


class _WithPlainInputs(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        vectors: Tensor = self.encoder(PaddedBatch(ids, mask))
        return vectors


def _traced(encoder: Encoder) -> ir.Model:
    for module in encoder.network.modules():
        if isinstance(module, PreTrainedModel):  # fused attention fails to export, as in T5
            module.set_attn_implementation("eager")
    ids, mask = torch.zeros((2, 3), dtype=torch.int64), torch.tensor([[1, 1, 1], [1, 1, 0]])
    any_shape = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    with _quietly():
        program = torch.onnx.export(
            _WithPlainInputs(encoder).eval(),
            (ids, mask),
            input_names=["ids", "mask"],
            dynamic_shapes=(any_shape, any_shape),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program
    model: ir.Model = program.model
    return model


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own dependencies, and of optional ones that it lacks."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)


def _arrays(model: ir.Model) -> Arrays:
    """The graph, and beside it the weights, which it names but does not hold."""
    graph, weights = model.graph, {}
    large = {name: each for name, each in graph.initializers.items() if _is_large(each)}
    for name in large:
        del graph.initializers[name]
    proto = ir.to_proto(model)
    for name, value in large.items():
        graph.register_initializer(value)
        weights[name] = array = np.ascontiguousarray(_array_of(value))
        kind = ir.DataType.from_numpy(array.dtype)
        proto.graph.initializer.add(name=name, dims=array.shape, data_type=kind)
    content = np.frombuffer(stripped(proto.SerializeToString()), np.uint8)
    return {"graph": content} | prefixed("weights", weights)


def _is_large(value: Any) -> bool:
    return value.const_value is not None and value.const_value.nbytes > _MOST_INLINE_BYTES


def _array_of(value: Any) -> NDArray[Any]:
    return np.asarray(value.const_value.numpy())


def _check_same(encoder: Encoder, exported: ExportedEncoder) -> None:
    """Compare them on other shapes than were traced, which a network may treat otherwise."""
    (longest,) = encoder.pieces(["the a of 1 " * encoder.subwords.window])
    for texts in ([longest], [longest[:5], longest[:4], longest[:1]], [longest[:1]]):
        try:
            theirs = exported.embed(texts)
        except Exception as error:  # ONNX Runtime's have no common base
            raise NotExportableError(one_line(str(error), 200)) from error
        ours = encoder.embed(texts)
        if not np.linalg.norm(theirs - ours) <= _TOLERANCE * np.linalg.norm(ours):
            raise NotExportableError("its graph gives other vectors")


def _quantize(model: ir.Model) -> None:
    """Hold the matrices and tables in bytes, and multiply in integers.

    Each token's state has its own scale, so a text's vector does not depend on its batch, as it
    would with ONNX Runtime's own dynamic quantisation.
    """
    graph = model.graph
    graph.opset_imports[INTEGER_PRODUCT[0]] = 1

    def constant(array: NDArray[Any]) -> ir.Value:
        name = f"quantized_{len(graph.initializers)}"
        value = ir.Value(name=name, const_value=ir.tensor(array, name=name))
        graph.register_initializer(value)
        return value

    def add(operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> ir.Value:
        added = ir.node(operator, inputs, attributes, domain=domain)
        added.outputs[0].name = f"quantized_state_{len(graph)}"
        graph.insert_before(node, added)
        return added.outputs[0]

    last_axis, tiny = constant(np.array([-1])), constant(np.array(1e-30, np.float32))
    step, zero = constant(np.array(1 / _LEVELS, np.float32)), constant(np.array(128, np.uint8))

    @cache
    def in_bytes(states: ir.Value) -> tuple[ir.Value, ir.Value]:
        largest = add("Max", add("ReduceMax", add("Abs", states), last_axis), tiny)
        return add("QuantizeLinear", add("Div", states, largest), step, zero), largest

    for node in list(graph):
        if node.op_type == "MatMul" and _is_matrix(node.inputs[1]):
            matrix, scales = _in_levels(node.inputs[1], 0, _WEIGHT_LEVELS)
            (states, largest), (domain, operator) = in_bytes(node.inputs[0]), INTEGER_PRODUCT
            product = add(
                operator, states, constant(matrix), step, constant(scales), zero, domain=domain
            )
            result = add("Mul", product, largest)
        elif node.op_type == "Gather" and _is_matrix(node.inputs[0]) and not _axis(node):
            table, scales = _in_levels(node.inputs[0], 1, _LEVELS)
            rows = add("Cast", add("Gather", constant(table), node.inputs[1]), to=ir.DataType.FLOAT)
            result = add("Mul", rows, add("Gather", constant(scales[:, None]), node.inputs[1]))
        else:
            continue
        ir.convenience.replace_all_uses_with(node.outputs[0], result, replace_graph_outputs=True)
    RemoveUnusedNodesPass()(model)


def _axis(node: ir.Node) -> int:
    return node.attributes.get_int("axis", 0)


def _is_matrix(value: Any) -> bool:
    return _is_large(value) and _array_of(value).ndim == 2 and value.dtype == ir.DataType.FLOAT


def _in_levels(matrix: Any, axis: int, levels: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The matrix in whole steps from -`levels` to `levels`, and the steps along the other axis."""
    weights = _array_of(matrix)
    steps = np.maximum(np.abs(weights).max(axis, keepdims=True) / levels, 1e-30)
    return np.round(weights / steps).astype(np.int8), steps.squeeze(axis)
