"""Named arrays on disk, as safetensors: loading one executes nothing."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from textgraph_tui.errors import TextgraphError
from textgraph_tui.runs import layout
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.files import atomic_path

_CHECKSUM = "crc32"


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> str:
    """Write them atomically, and return their checksum."""
    arrays = _in_row_order(arrays)
    checksum = _checksum(arrays)
    with atomic_path(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        try:
            safetensors.numpy.save_file(arrays, partial, {_CHECKSUM: checksum})
        except SafetensorError as error:
            raise TextgraphError(f"{path} could not be written ({error}).") from error
        partial.chmod(usual_mode)  # safetensors makes a file that only its owner can read
    return checksum


def array_bytes(arrays: Arrays) -> bytes:
    """What `save_arrays` would write."""
    arrays = _in_row_order(arrays)
    return safetensors.numpy.save(arrays, {_CHECKSUM: _checksum(arrays)})


def load_arrays(path: Path, checksum: str | None = None) -> Arrays:
    """Raises InputError if the file is damaged, or is not the one that had this `checksum`."""
    with layout.reading(path), safetensors.safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
        stored = (file.metadata() or {}).get(_CHECKSUM)
        if stored not in (None, _checksum(arrays)):
            raise ValueError("its checksum does not match")
        if checksum not in (None, stored):
            raise ValueError("it belongs to another run")
        return arrays


def _in_row_order(arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    # safetensors copies an array's memory as it lies.
    return {name: np.asarray(array, order="C") for name, array in arrays.items()}


def _checksum(arrays: Arrays) -> str:
    running = 0
    for name, array in sorted(arrays.items()):
        running = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), running)
        running = zlib.crc32(array.reshape(-1).data, running)
    return str(running)
