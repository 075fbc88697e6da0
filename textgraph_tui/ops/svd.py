"""The leading singular vectors of a symmetric sparse matrix."""

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats

_SPARE_COLUMNS = 20
_ROUNDS = 2
# Next to the largest, a squared singular value below this is float32's rounding.
_NEGLIGIBLE = 1e-9


def truncated_svd(matrix: csr_array, count: int, threads: int, seed: int) -> tuple[Floats, Floats]:
    """At most `count` columns of U, and their singular values, as in Halko et al. 2011.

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
