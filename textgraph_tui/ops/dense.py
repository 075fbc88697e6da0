"""Row-wise operations on dense matrices."""

import numpy as np

from textgraph_tui.utils.arrays import Floats

_TINY = np.float32(1e-20)


def unit_length(rows: Floats) -> Floats:
    """Each row at Euclidean length one. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(rows / np.maximum(lengths, _TINY)[:, None], np.float32)


def unit_sum(rows: Floats) -> Floats:
    """Each row of non-negative weights as a distribution. A row of zeros becomes uniform."""
    floored = rows + _TINY
    floored /= floored.sum(axis=1, keepdims=True)
    return floored
