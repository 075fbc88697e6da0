"""Lossless encodings that make a model file's arrays small."""

import zlib
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

_INTEGER_TYPES = np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.int64
# A smaller array's encoding would take more room in the header than it saves.
_LEAST_BYTES = 256
# Quantised weights have few long repeats, and shrink more without the search for them.
_STRATEGIES = zlib.Z_DEFAULT_STRATEGY, zlib.Z_RLE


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
    """The array that `encode_array` was given."""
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
