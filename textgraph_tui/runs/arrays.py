"""Named arrays on disk, as safetensors: loading one executes nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from textgraph_tui.files import replacing
from textgraph_tui.runs import layout

Arrays = dict[str, NDArray[Any]]


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    # safetensors copies an array's memory as it lies, so it must lie in row order.
    in_row_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as file:
        file.write(safetensors.numpy.save(in_row_order))


def load_arrays(path: Path) -> Arrays:
    with layout.reading(path):
        return safetensors.numpy.load_file(path)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """What `prefixed` was given."""
    start = f"{prefix}."
    return {name[len(start) :]: each for name, each in arrays.items() if name.startswith(start)}
