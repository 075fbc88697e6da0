"""A sparse matrix times dense ones, on several threads."""

from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.ops.conversions import native_rows
from textgraph_tui.utils.arrays import Floats

# A dense matrix of fewer values stays in the cache as it is.
_LEAST_VALUES_FOR_TILES = 1 << 19
# A batch's product is over before a thread has started.
_LEAST_WORK_FOR_THREADS = 1 << 22
# A row must have a few entries in the mean tile, or fetching its sums costs more than is saved.
_LEAST_DENSITY_FOR_TILES = 1 / 1000


class SpMM:
    """A sparse matrix that multiplies dense ones. Its indices are checked only once."""

    def __init__(self, matrix: csr_array, threads: int, *, is_reused: bool = False) -> None:
        """If it `is_reused`, it is cut into tiles for the first product, and not the second."""
        self._matrix, self._rows, self._threads = matrix, native_rows(matrix), threads
        self._tiled: _native.TiledMatrix | None = None
        self._large_products = int(is_reused)

    def __matmul__(self, dense: Floats) -> Floats:
        if dense.size < _LEAST_VALUES_FOR_TILES:
            return self.with_values(self._matrix.data, dense)
        self._large_products += 1
        # Cutting it into tiles costs about what they save in one product.
        if self._large_products == 2 and self._suits_tiles():
            self._tiled = _native.TiledMatrix(self._rows, self._matrix.data, self._threads)
        if self._tiled:
            return self._tiled.spmm(dense, self._threads)
        return self.with_values(self._matrix.data, dense)

    def with_values(self, values: Floats, dense: Floats) -> Floats:
        """The product with other values in the same places."""
        is_small = self._matrix.nnz * dense.shape[1] < _LEAST_WORK_FOR_THREADS
        return _native.spmm(self._rows, values, dense, 1 if is_small else self._threads)

    def _suits_tiles(self) -> bool:
        height, width = self._matrix.shape
        is_dense_enough = self._matrix.nnz >= _LEAST_DENSITY_FOR_TILES * height * width
        return bool(is_dense_enough and self._matrix.has_sorted_indices)
