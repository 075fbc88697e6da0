"""Named arrays on disk, as safetensors: loading one executes nothing."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from textgraph_tui.errors import check_version
from textgraph_tui.runs import layout
from textgraph_tui.utils.arrays import Arrays, checksum_of
from textgraph_tui.utils.files import atomic_path
from textgraph_tui.utils.system_memory import require_memory

_CHECKSUM, _VERSION = "crc32", "format_version"

Migration = Callable[[Arrays, int], Arrays]  # given the arrays and their format version


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> str:
    """Write them atomically, and return their checksum."""
    # The version is an array, since several metadata would be written in a random order.
    arrays = _in_row_order({**arrays, _VERSION: np.array([layout.FORMAT_VERSION])})
    checksum = checksum_of(arrays)
    with atomic_path(path) as partial:
        partial.touch(0o600)
        try:
            safetensors.numpy.save_file(arrays, partial, {_CHECKSUM: checksum})
        except SafetensorError as error:
            raise OSError(None, f"It could not be written ({error})", str(path)) from error
    return checksum


def load_arrays(
    path: Path, checksum: str | None = None, migration: Migration | None = None
) -> Arrays:
    """Raises InputError if the file is damaged, too new, or not the one with this `checksum`."""
    with layout.reading(path), safetensors.safe_open(path, "numpy") as file:
        require_memory(2 * path.stat().st_size)  # the file is mapped, and then copied
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
        stored = (file.metadata() or {}).get(_CHECKSUM)
        if stored not in (None, checksum_of(arrays)):
            raise ValueError("its checksum does not match")
        version = arrays.pop(_VERSION).item() if _VERSION in arrays else 1
        check_version(path, version, layout.FORMAT_VERSION)
        if checksum not in (None, stored):
            raise ValueError("it belongs to another run")
        return migration(arrays, version) if migration else arrays


def _in_row_order(arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    # safetensors copies an array's memory as it lies.
    return {name: np.asarray(array, order="C") for name, array in arrays.items()}
