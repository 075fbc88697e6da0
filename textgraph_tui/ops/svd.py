"""The leading singular vectors of a sparse matrix, by randomised SVD."""

from concurrent.futures import Executor, ThreadPoolExecutor
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.ops.dense import single_threaded_blas
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats

_SPARE_COLUMNS = 20
_ROUNDS = 2
_BLOCK_ROWS = 1024
# Next to the largest, a squared singular value below this is float32's rounding.
_NEGLIGIBLE = 1e-9
# Of the Gram matrix's trace: above its rounding, and below all that is not negligible.
_SHIFT = 1e-12


def truncated_svd(matrix: csr_array, count: int, threads: int, seed: int) -> tuple[Floats, Floats]:
    """At most `count` columns of a symmetric matrix's U, and their singular values (Halko 2011).

    scikit-learn's routine spends its time in SciPy's product, which has one thread.
    """
    spmm, size = SpMM(matrix, threads, is_reused=True), matrix.shape[0]
    shape = size, min(size, count + _SPARE_COLUMNS)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_ROUNDS):
        basis = _orthonormal(spmm @ basis, threads)
    vectors, values = _left_singular(spmm @ basis, threads)
    return vectors[:, :count], values[:count]


def _orthonormal(tall: Floats, threads: int) -> Floats:
    """A basis of the columns, by a Cholesky QR that is shifted in case they are dependent."""
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        gram = _gram(tall, pool)
        gram[np.diag_indices_from(gram)] += _SHIFT * (gram.trace() or 1)
        return _rotated(tall, np.linalg.inv(np.linalg.cholesky(gram)).T, pool)


def _left_singular(tall: Floats, threads: int) -> tuple[Floats, Floats]:
    """U and Σ of a tall matrix, through its small Gram matrix."""
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        squares, directions = np.linalg.eigh(_gram(tall, pool))
        kept = np.flatnonzero(squares > _NEGLIGIBLE * squares.max(initial=0))[::-1]
        values = np.sqrt(squares[kept])
        return _rotated(tall, directions[:, kept] / values, pool), values.astype(np.float32)


def _gram(tall: Floats, pool: Executor) -> NDArray[np.float64]:
    def of_block(block: Floats) -> NDArray[np.float64]:
        precise = block.astype(np.float64)
        return precise.T @ precise

    return reduce(np.add, pool.map(of_block, _blocks(tall)))


def _rotated(tall: Floats, rotation: NDArray[np.float64], pool: Executor) -> Floats:
    """`tall @ rotation`, which overwrites `tall`."""
    single, width = rotation.astype(np.float32), rotation.shape[1]

    def rotate(block: Floats) -> None:
        block[:, :width] = block @ single

    list(pool.map(rotate, _blocks(tall)))
    return np.ascontiguousarray(tall[:, :width])


def _blocks(tall: Floats) -> list[Floats]:
    """Split the rows into blocks for the threads.

    The threads' shares. They are fixed, or the rounding would depend on the threads' number.
    """
    return np.split(tall, range(_BLOCK_ROWS, len(tall), _BLOCK_ROWS))


def right_singular_vectors(matrix: csr_array, count: int, threads: int, seed: int) -> Floats:
    """At most `count` columns of V, for a matrix of any shape: the projection of LSA."""
    forward, backward = SpMM(matrix, threads), SpMM(csr_array(matrix.T), threads)
    shape = matrix.shape[0], min(*matrix.shape, count + _SPARE_COLUMNS)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_ROUNDS + 1):
        basis, squares = _left_singular(forward @ (backward @ basis), threads)
    return backward @ np.asarray(basis[:, :count] / np.sqrt(squares[:count]), np.float32)
