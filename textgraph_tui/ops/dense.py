"""Operations on dense matrices."""

from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from textgraph_tui.utils.arrays import Floats

_TINY = np.float32(1e-20)


def single_threaded_blas() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, whose sums then do not depend on the number of threads."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1)
    return limit


@cache
def _blas() -> ThreadpoolController:
    """The BLAS libraries, cached since finding them takes milliseconds."""
    return ThreadpoolController().select(user_api="blas")


def unit_length(rows: Floats) -> Floats:
    """Each row at Euclidean length one. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(rows / np.maximum(lengths, _TINY)[:, None], np.float32)


def unit_sum(rows: Floats) -> Floats:
    """Each row of non-negative weights as a distribution. A row of zeros becomes uniform."""
    floored = rows + _TINY
    floored /= floored.sum(axis=1, keepdims=True)
    return floored
