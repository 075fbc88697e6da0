"""The leading singular vectors of a sparse matrix, by randomised SVD."""

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats

_SPARE_COLUMNS = 20
_ROUNDS = 2
# Next to the largest, a squared singular value below this is float32's rounding.
_NEGLIGIBLE = 1e-9


def truncated_svd(matrix: csr_array, count: int, threads: int, seed: int) -> tuple[Floats, Floats]:
    """At most `count` columns of a symmetric matrix's U, and their singular values (Halko 2011).

    scikit-learn's routine spends its time in SciPy's product, which has one thread.
    """
    multiplier, size = SpMM(matrix, threads), matrix.shape[0]
    shape = size, min(size, count + _SPARE_COLUMNS)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_ROUNDS):
        basis, _ = _orthonormal(multiplier @ basis)
    vectors, values = _orthonormal(multiplier @ basis)
    return vectors[:, :count], values[:count]


def _orthonormal(tall: Floats) -> tuple[Floats, Floats]:
    """U and Σ of a tall matrix, through its small Gram matrix."""
    precise = tall.astype(np.float64)
    squares, rotation = np.linalg.eigh(precise.T @ precise)
    kept = np.flatnonzero(squares > _NEGLIGIBLE * squares.max(initial=0))[::-1]
    values = np.sqrt(squares[kept])
    return tall @ (rotation[:, kept] / values).astype(np.float32), values.astype(np.float32)


def right_singular_vectors(matrix: csr_array, count: int, threads: int, seed: int) -> Floats:
    """At most `count` columns of V, for a matrix of any shape: the projection of LSA."""
    forward, backward = SpMM(matrix, threads), SpMM(csr_array(matrix.T), threads)
    shape = matrix.shape[0], min(*matrix.shape, count + _SPARE_COLUMNS)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_ROUNDS + 1):
        basis, squares = _orthonormal(forward @ (backward @ basis))
    return backward @ (basis[:, :count] / np.sqrt(squares[:count]))
