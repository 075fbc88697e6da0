"""Operations on dense matrices."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from textgraph_tui.utils.arrays import Floats

_TINY = np.float32(1e-20)
_LARGE_PRODUCT = 50_000_000  # multiplications, from which threads pay
_TILE_ROWS = 48  # a multiple of the rows that each of OpenBLAS's kernels takes at once


def single_threaded_blas() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, whose sums then do not depend on the number of threads."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1)
    return limit


@cache
def _blas() -> ThreadpoolController:
    """The BLAS libraries, cached since finding them takes milliseconds."""
    return ThreadpoolController().select(user_api="blas")


def threaded_matmul(left: Floats, right: Floats, threads: int) -> Floats:
    """`left @ right`, with the rounding that one thread gives.

    Each thread takes whole tiles of rows. BLAS's own threads would cut the sums differently.
    """
    height, width = len(left), right.shape[1]
    result = np.empty((height, width), np.result_type(left, right))
    step = _TILE_ROWS * math.ceil(height / threads / _TILE_ROWS)

    def fill(rows: slice) -> None:
        np.matmul(left[rows], right, out=result[rows])

    with single_threaded_blas():
        if threads == 1 or left.size * width < _LARGE_PRODUCT:
            fill(slice(None))
        else:
            # A last row on its own would go to another routine, so it joins the part before.
            edges = [0, *range(step, height - 1, step), height]
            own, *others = map(slice, edges, edges[1:])
            filled = _helpers(threads - 1, os.getpid()).map(fill, others)
            fill(own)
            list(filled)
    return result


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """Threads that are kept, since starting them takes as long as a product. A fork has its own."""
    return ThreadPoolExecutor(count)


def shrunken_discriminant(
    means: Floats, covariance: Floats, shrinkage: float, floor: float
) -> tuple[Floats, Floats]:
    """The weights and bias of linear discriminant analysis, for classes of equal size.

    Args:
        means: Features by classes.
        covariance: Within a class.
        shrinkage: How far the covariance is moved towards a sphere of the same trace.
        floor: Is added to that trace, so that the sphere is never a point.
    """
    width = len(covariance)
    sphere = np.eye(width, dtype=covariance.dtype) * (np.trace(covariance) + floor) / width
    weights = np.linalg.solve((1 - shrinkage) * covariance + shrinkage * sphere, means)
    return weights, -(means * weights).sum(axis=0) / 2


def floored_log(probabilities: Floats, floor: float) -> Floats:
    """The logarithm, with anything under `floor` taken as that."""
    return np.asarray(np.log(np.maximum(probabilities, np.float32(floor))))


def centred_deviation(scores: Floats) -> float:
    """The standard deviation of scores about their rows' means. It is never zero."""
    return max(float((scores - scores.mean(axis=1, keepdims=True)).std()), 1e-6)


def unit_length(rows: Floats) -> Floats:
    """Each row at Euclidean length one. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(rows / np.maximum(lengths, _TINY)[:, None], np.float32)


def unit_sum(rows: Floats) -> Floats:
    """Each row of non-negative weights as a distribution. A row of zeros becomes uniform."""
    floored = rows + _TINY
    floored /= floored.sum(axis=1, keepdims=True)
    return floored
