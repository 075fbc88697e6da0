"""The leading singular vectors of a sparse matrix, by randomised SVD."""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats

_SPARE_COLUMNS = 20
_ROUNDS = 2
_BLOCK_ROWS = 2048
# Next to the largest, a squared singular value below this is float32's rounding.
_NEGLIGIBLE = 1e-9


def truncated_svd(matrix: csr_array, count: int, threads: int, seed: int) -> tuple[Floats, Floats]:
    """At most `count` columns of a symmetric matrix's U, and their singular values (Halko 2011).

    scikit-learn's routine spends its time in SciPy's product, which has one thread.
    """
    spmm, size = SpMM(matrix, threads), matrix.shape[0]
    shape = size, min(size, count + _SPARE_COLUMNS)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_ROUNDS):
        basis, _ = _orthonormal(spmm @ basis, threads)
    vectors, values = _orthonormal(spmm @ basis, threads)
    return vectors[:, :count], values[:count]


def _orthonormal(tall: Floats, threads: int) -> tuple[Floats, Floats]:
    """U and Σ of a tall matrix, through its small Gram matrix. U overwrites the matrix.

    Threads take fixed blocks of rows. BLAS's own would make the rounding depend on their number.
    """
    blocks = np.split(tall, range(_BLOCK_ROWS, len(tall), _BLOCK_ROWS))

    def gram(block: Floats) -> NDArray[np.float64]:
        precise = block.astype(np.float64)
        return precise.T @ precise

    def rotate(block: Floats) -> None:
        block[:, : len(kept)] = block @ rotation

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        squares, directions = np.linalg.eigh(reduce(np.add, pool.map(gram, blocks)))
        kept = np.flatnonzero(squares > _NEGLIGIBLE * squares.max(initial=0))[::-1]
        values = np.sqrt(squares[kept])
        rotation = (directions[:, kept] / values).astype(np.float32)
        list(pool.map(rotate, blocks))
    return np.ascontiguousarray(tall[:, : len(kept)]), values.astype(np.float32)


def right_singular_vectors(matrix: csr_array, count: int, threads: int, seed: int) -> Floats:
    """At most `count` columns of V, for a matrix of any shape: the projection of LSA."""
    forward, backward = SpMM(matrix, threads), SpMM(csr_array(matrix.T), threads)
    shape = matrix.shape[0], min(*matrix.shape, count + _SPARE_COLUMNS)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_ROUNDS + 1):
        basis, squares = _orthonormal(forward @ (backward @ basis), threads)
    return backward @ np.asarray(basis[:, :count] / np.sqrt(squares[:count]), np.float32)
