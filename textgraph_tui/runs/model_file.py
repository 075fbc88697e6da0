"""A fitted model's stored form, which a model file and a pickle hold. See docs/formats.md."""

import hashlib
import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from textgraph_tui.classification.thresholds import Thresholds
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.errors import InputError, check_version
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.model_card import ModelCard
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.utils.arrays import Arrays, array_of_text, prefixed, text_of_array, under

FORMAT = "textgraph-model"

_REMEDY = "Copy it again, or make a new one with `textgraph export-model`."
_LENGTH_BYTES = 8  # a safetensors file begins with the length of its header

_INTEGER_TYPES = np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.int64
# A smaller array's encoding would take more room in the header than it saves.
_LEAST_BYTES = 256
# Quantised weights have few long repeats, and shrink more without the search for them.
_STRATEGIES = zlib.Z_DEFAULT_STRATEGY, zlib.Z_RLE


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
    """Whether the file is named as safetensors, or begins as one."""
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


class Encoding(TypedDict):
    """How to get an array back from the tensor that is stored for it."""

    dtype: NotRequired[str]  # the original type of integers that are stored in a narrower one
    differences: NotRequired[bool]  # each value is stored less the one before
    deflated: NotRequired[tuple[str, list[int]]]  # the type and shape of what was deflated


def encode_array(array: NDArray[Any], *, deflate: bool) -> tuple[NDArray[Any], Encoding]:
    """The tensor to store, and its encoding. Deflating halves a file, and slows its loading."""
    encoding: Encoding = {}
    if array.nbytes < _LEAST_BYTES:
        return array, encoding
    if array.dtype in (np.int32, np.int64):
        encoding["dtype"] = array.dtype.name
        if array.ndim == 1 and array[0] >= 0 and (array[1:] >= array[:-1]).all():
            array, encoding["differences"] = np.diff(array, prepend=0), True
        low, high = int(array.min()), int(array.max())
        fitting = (
            each
            for each in _INTEGER_TYPES
            if np.iinfo(each).min <= low <= high <= np.iinfo(each).max
        )
        array = array.astype(next(fitting))
    if deflate:
        # Grouped by significance, the high bytes of neighbouring values are much alike.
        planes = np.ascontiguousarray(array).view(np.uint8).reshape(-1, array.itemsize).T
        content = min((_deflated(planes.tobytes(), each) for each in _STRATEGIES), key=len)
        if len(content) < array.nbytes:
            encoding["deflated"] = array.dtype.name, list(array.shape)
            array = np.frombuffer(content, np.uint8)
    return array, encoding


def decode_array(array: NDArray[Any], encoding: Encoding) -> NDArray[Any]:
    """Restore an array from the tensor and the encoding that `encode_array` gave."""
    if "deflated" in encoding:
        kind, shape = encoding["deflated"]
        planes = np.frombuffer(zlib.decompress(array.data), np.uint8)
        array = planes.reshape(np.dtype(kind).itemsize, -1).T.copy().view(kind).reshape(shape)
    if "dtype" in encoding:
        array = array.astype(encoding["dtype"])
    return np.cumsum(array, out=array) if "differences" in encoding else array


def _deflated(content: bytes, strategy: int) -> bytes:
    compressor = zlib.compressobj(level=5, strategy=strategy)
    return compressor.compress(content) + compressor.flush()
