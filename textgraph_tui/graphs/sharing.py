"""Graphs that the runs of a sweep build once between them."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.utils.cache import SHARED_GRAPHS, cached_arrays
from textgraph_tui.utils.locks import locked

if TYPE_CHECKING:  # `build-graph` does without this slow import
    from scipy.sparse import csr_array


def shared(
    kind: str, tokens: Tokens, settings: GraphSettings, build: Callable[[], csr_array]
) -> csr_array:
    """Outside a sweep nothing is kept: a graph is large, and quick to build."""
    if not (folder := os.environ.get(SHARED_GRAPHS)):
        return build()
    inputs = tokens.ids.tobytes(), tokens.offsets.tobytes(), f"{tokens.vocabulary_size} {settings}"
    Path(folder).mkdir(parents=True, exist_ok=True)
    with locked(Path(folder) / "lock"):  # another worker may be building it
        arrays = cached_arrays(kind, inputs, lambda: matrix_arrays(build()), Path(folder))
    return matrix_from(arrays)
