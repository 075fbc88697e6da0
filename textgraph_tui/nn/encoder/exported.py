"""A model file's frozen encoder, which runs on ONNX Runtime and needs no torch."""

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from textgraph_tui.errors import InputError
from textgraph_tui.nn.encoder.onnx_graph import for_runtime
from textgraph_tui.nn.encoder.subwords import (
    PASS_SIZES,
    Pieces,
    Subwords,
    longest_first,
    padded,
    passes,
)
from textgraph_tui.stages import EncoderDetails
from textgraph_tui.utils.arrays import Arrays, Floats, text_of_array, under
from textgraph_tui.utils.display import one_line
from textgraph_tui.utils.optional_imports import optional

# Its builds report to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
onnxruntime = optional("onnxruntime", "A model file with an encoder")

_FATAL = 4  # its other messages come as exceptions too


class ExportedEncoder:
    """As `Encoder` for inference, from the arrays of `onnx_export.export`."""

    def __init__(self, state: Arrays, threads: int) -> None:
        self._state, options = state, json.loads(text_of_array(state["options"]))
        self.width: int = options["width"]
        self._pad_id: int = options["pad_id"]
        pooling = "+".join(options["pooling"]["modes"])
        self.details = EncoderDetails(options["revision"], pooling, options["prefix"])
        try:
            self.subwords = Subwords.restore(state)
            self._session = _session(state["graph"].tobytes(), under("weights", state), threads)
        except MemoryError:
            raise
        except Exception as error:  # each of the three libraries has errors of its own
            raise InputError(
                f"The model's encoder cannot be run: {one_line(str(error), 300).rstrip('.')}. "
                "Make the file again with `textgraph export-model`."
            ) from error

    def to_arrays(self) -> Arrays:
        return self._state

    def embed(self, texts: Sequence[Pieces]) -> Floats:
        """The texts' vectors, of shape (texts, `width`). Duplicates are encoded once."""
        waiting, places = longest_first(texts)
        found = np.empty((len(waiting), self.width), np.float32)
        for chunk in passes(waiting, PASS_SIZES["cpu"]):
            ids, mask = padded(waiting[chunk], self._pad_id)
            (found[chunk],) = self._session.run(None, {"ids": ids, "mask": mask})
        return found[places]


def _session(graph: bytes, weights: Arrays, threads: int) -> Any:
    content, names = for_runtime(graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _FATAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")  # or it would guess
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(weights[name]) for name in names]
    options.add_external_initializers(names, values)
    # That fused operator takes several times as long as the sum and the LayerNorm that it replaces.
    return onnxruntime.InferenceSession(
        content, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
