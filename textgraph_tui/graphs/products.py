"""A sparse matrix times dense ones, on several threads."""

from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.graphs.conversions import native_rows
from textgraph_tui.labelling import Floats


class Multiplier:
    """Its indices are checked once, however often it multiplies."""

    def __init__(self, matrix: csr_array, threads: int) -> None:
        self._rows, self._values, self._threads = native_rows(matrix), matrix.data, threads

    def __matmul__(self, dense: Floats) -> Floats:
        return self.times(dense, self._values, self._threads)

    def times(self, dense: Floats, values: Floats, threads: int) -> Floats:
        """With other values in the same places."""
        return _native.multiply(self._rows, values, dense, threads)
