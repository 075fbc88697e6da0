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
from textgraph_tui.files import stand_in
from textgraph_tui.runs import layout

Arrays = dict[str, NDArray[Any]]

_CHECKSUM = "crc32"


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    # safetensors copies an array's memory as it lies, so it must lie in row order.
    in_row_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with stand_in(path) as partial:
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


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """What `prefixed` was given."""
    start = f"{prefix}."
    return {name[len(start) :]: each for name, each in arrays.items() if name.startswith(start)}


def array_of_text(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode(), np.uint8)


def text_of_array(array: NDArray[np.uint8]) -> str:
    return array.tobytes().decode()
