"""The model file: one safetensors file that predicts without its run. See docs/formats.md."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.errors import InputError, check_version
from textgraph_tui.events import Report, warn_of_notices
from textgraph_tui.labels.thresholds import Thresholds
from textgraph_tui.runs import layout
from textgraph_tui.runs.array_codec import decode_array, encode_array
from textgraph_tui.runs.model_card import CompressionCost, ModelCard
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.restored_model import RestoredModel
from textgraph_tui.training.reference import Reference
from textgraph_tui.utils.arrays import Arrays, array_of_text, prefixed, text_of_array, under
from textgraph_tui.utils.files import check_output

FORMAT = "textgraph-model"
FORMAT_VERSION = 1

_REMEDY = "Copy it again, or make a new one with `textgraph export-model`."


@dataclass(frozen=True)
class ModelContents:
    """All that a model file holds. `weights` and `reference` are state dictionaries."""

    card: ModelCard
    words: list[str]
    thresholds: Thresholds | None
    weights: Arrays
    reference: Arrays

    def to_bytes(self, *, deflate: bool = False) -> bytes:
        """The file's content."""
        arrays = prefixed("weights", self.weights) | prefixed("reference", self.reference)
        arrays["words"] = array_of_text(
            json.dumps(self.words, ensure_ascii=False, separators=(",", ":"))
        )
        tensors, encodings = {}, {}
        for name, array in arrays.items():
            tensor, encodings[name] = encode_array(array, deflate=deflate)
            tensors[name] = np.asarray(tensor, order="C")
        rule = self.thresholds
        metadata = {
            "format": FORMAT,
            "format_version": str(FORMAT_VERSION),
            "model_card": json.dumps(self.card.to_dict()),
            "record": self.card.record.to_json().decode(),
            "thresholds": json.dumps(rule and [rule.of_classes, rule.at_least_one]),
            "encodings": json.dumps({name: each for name, each in encodings.items() if each}),
        }
        return safetensors.numpy.save(tensors, metadata | {"sha256": _digest(metadata, tensors)})

    @classmethod
    def read(cls, path: Path) -> tuple[Self, str]:
        """A file's contents and its checksum.

        Raises:
            InputError: The file is truncated, altered, too new, or not a model file.
        """
        other_kind = InputError(
            f"{path} is not a textgraph model file. Give a run's folder, or a file that "
            "`textgraph export-model` wrote."
        )
        if not _claims_to_be_safetensors(path):
            raise other_kind
        with layout.reading(path, _REMEDY), safetensors.safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            if metadata.get("format") != FORMAT:
                raise other_kind
            check_version(path, int(metadata["format_version"]), FORMAT_VERSION)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
            if (checksum := metadata.pop("sha256")) != _digest(metadata, tensors):
                raise ValueError("its checksum does not match")
            return cls._parse(metadata, tensors, path), checksum

    @classmethod
    def _parse(cls, metadata: dict[str, str], tensors: Arrays, path: Path) -> Self:
        encodings, card, rule = (
            json.loads(metadata[key]) for key in ("encodings", "model_card", "thresholds")
        )
        arrays = {
            name: decode_array(each, encodings.get(name, {})) for name, each in tensors.items()
        }
        record = RunRecord.from_json(metadata["record"].encode(), path)
        cost = card["cost"] and CompressionCost(**card["cost"])
        return cls(
            ModelCard(record, card["classes"], card["quantized"], cost),
            json.loads(text_of_array(arrays["words"])),
            rule and Thresholds(*rule),
            under("weights", arrays),
            under("reference", arrays),
        )


class ExportedModel(RestoredModel):
    """A fitted model from a model file, with its `card` and the file's `checksum`."""

    def __init__(
        self, path: Path, compute: ComputeSettings | None = None, report: Report = warn_of_notices
    ) -> None:
        contents, self.checksum = ModelContents.read(path)
        self.path, self.card, self._reference_state = path, contents.card, contents.reference
        super().__init__(
            self.card.record,
            contents.words,
            self.card.classes,
            contents.thresholds,
            contents.weights,
            compute or ComputeSettings(),
            report,
        )

    def check_output(self, path: Path) -> None:
        """Raise an InputError if writing to `path` would replace the model."""
        check_output(path, sources=[self.path])

    @cached_property
    def reference(self) -> Reference | None:
        return Reference.restore(self._reference_state) if self._reference_state else None


def _claims_to_be_safetensors(path: Path) -> bool:
    """By its name, or by the JSON header that follows the header's length."""
    with layout.reading(path, _REMEDY), path.open("rb") as file:
        return path.suffix == ".safetensors" or file.read(10)[8:] == b'{"'


def _digest(metadata: dict[str, str], tensors: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.reshape(-1).data)
    return digest.hexdigest()
