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


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    # safetensors copies an array's memory as it lies, so it must lie in row order.
    in_row_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic_path(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        try:
            safetensors.numpy.save_file(in_row_order, partial, {_CHECKSUM: _checksum(in_row_order)})
        except SafetensorError as error:
            raise TextgraphError(f"{path} could not be written ({error}).") from error
        partial.chmod(usual_mode)  # safetensors makes a file that only its owner can read


def load_arrays(path: Path) -> Arrays:
    with layout.reading(path), safetensors.safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
        stored = (file.metadata() or {}).get(_CHECKSUM)
        if stored not in (None, _checksum(arrays)):
            raise ValueError("its checksum does not match")
        return arrays


def _checksum(arrays: Arrays) -> str:
    running = 0
    for name, array in sorted(arrays.items()):
        running = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), running)
        running = zlib.crc32(array.reshape(-1).data, running)
    return str(running)
