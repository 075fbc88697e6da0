"""Array types, and dictionaries of named arrays."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer[Any]]
Floats = NDArray[np.float32]
Arrays = dict[str, NDArray[Any]]


def evenly_spaced(count: int, limit: int) -> Indices:
    """At most `limit` evenly spaced numbers below `count`."""
    taken = min(count, limit)
    return np.arange(taken) * count // max(taken, 1)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays with `prefix` and a dot before each name."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names begin with `prefix` and a dot, without that beginning."""
    start = f"{prefix}."
    return {name[len(start) :]: each for name, each in arrays.items() if name.startswith(start)}


def array_of_text(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode(), np.uint8)


def text_of_array(array: NDArray[np.uint8]) -> str:
    return array.tobytes().decode()


def checksum_of(arrays: Arrays) -> str:
    """A CRC-32 of the arrays' names, types, shapes and values."""
    running = 0
    for name, array in sorted(arrays.items()):
        running = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), running)
        running = zlib.crc32(array.ravel().data, running)
    return str(running)


def fields_as_arrays(record: object) -> Arrays:
    """A dataclass's arrays and scalars, by field. Those that are None are left out."""
    return {name: np.atleast_1d(each) for name, each in vars(record).items() if each is not None}


def with_scalars(arrays: Arrays, *scalars: str) -> dict[str, Any]:
    """The inverse of `fields_as_arrays`, given the fields that are scalars."""
    return arrays | {name: arrays[name].item() for name in scalars if name in arrays}
