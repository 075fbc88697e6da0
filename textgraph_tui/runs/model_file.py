"""A fitted model's stored form, which a model file and a pickle hold. See docs/formats.md."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import safetensors.numpy

from textgraph_tui.classification.thresholds import Thresholds
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.errors import InputError, check_version
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.array_codec import decode_array, encode_array
from textgraph_tui.runs.model_card import ModelCard
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.utils.arrays import Arrays, array_of_text, prefixed, text_of_array, under

FORMAT = "textgraph-model"

_REMEDY = "Copy it again, or make a new one with `textgraph export-model`."
_LENGTH_BYTES = 8  # a safetensors file begins with the length of its header


@dataclass(frozen=True)
class ModelContents:
    """All that labels a text. `weights` and `reference` are state dictionaries."""

    card: ModelCard
    vocabulary: Vocabulary
    thresholds: Thresholds | None
    weights: Arrays
    reference: Arrays

    def to_bytes(self, *, deflate: bool = False) -> bytes:
        """A model file's content."""
        arrays = prefixed("weights", self.weights) | prefixed("reference", self.reference)
        arrays["words"] = array_of_text(
            json.dumps(self.vocabulary.public.words, ensure_ascii=False, separators=(",", ":"))
        )
        tensors, encodings = {}, {}
        for name, array in arrays.items():
            tensor, encodings[name] = encode_array(array, deflate=deflate)
            tensors[name] = np.asarray(tensor, order="C")
        metadata = {
            "format": FORMAT,
            "format_version": str(layout.FORMAT_VERSION),
            "model_card": json.dumps(self.card.to_dict()),
            "record": self.card.record.to_json().decode(),
            "thresholds": json.dumps(self.thresholds and asdict(self.thresholds)),
            "encodings": json.dumps({name: each for name, each in encodings.items() if each}),
        }
        return safetensors.numpy.save(tensors, metadata | {"sha256": _digest(metadata, tensors)})

    @classmethod
    def from_bytes(cls, content: bytes, origin: str) -> Self:
        """The inverse of `to_bytes`. `origin` names the content in messages."""
        with layout.reading(Path(origin), "Copy it again, or fit a new one."):
            end = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
            metadata = json.loads(content[_LENGTH_BYTES:end])["__metadata__"]
            return cls._parse(metadata, safetensors.numpy.load(content), origin)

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
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
            return cls._parse(metadata, tensors, path), metadata["sha256"]

    @classmethod
    def _parse(cls, metadata: dict[str, str], tensors: Arrays, origin: Path | str) -> Self:
        version = int(metadata["format_version"])
        check_version(origin, version, layout.FORMAT_VERSION)
        signed = {key: value for key, value in metadata.items() if key != "sha256"}
        if metadata["sha256"] != _digest(signed, tensors):
            raise ValueError("its checksum does not match")
        metadata = migrations.model_metadata(metadata, version)
        encodings = json.loads(metadata["encodings"])
        arrays = {
            name: decode_array(each, encodings.get(name, {})) for name, each in tensors.items()
        }
        record = RunRecord.from_json(metadata["record"].encode(), origin)
        words = json.loads(text_of_array(arrays["words"]))
        return cls(
            ModelCard.from_dict(json.loads(metadata["model_card"]), record),
            Vocabulary(words, record.request.graph.recipe),
            msgspec.json.decode(metadata["thresholds"], type=Thresholds | None),
            migrations.weights(under("weights", arrays), version),
            migrations.reference(under("reference", arrays), version),
        )


def _claims_to_be_safetensors(path: Path) -> bool:
    """By its name, or by the JSON header that follows the header's length."""
    with layout.reading(path, _REMEDY), path.open("rb") as file:
        return (
            path.suffix == ".safetensors" or file.read(_LENGTH_BYTES + 2)[_LENGTH_BYTES:] == b'{"'
        )


def _digest(metadata: dict[str, str], tensors: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.reshape(-1).data)
    return digest.hexdigest()
