"""Nearest neighbours, a block of rows at a time, so that no square array is held."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.events import Progress, Report, ignore

_SCORES_AT_ONCE = 1 << 23


def knn(
    scores: Callable[[slice], NDArray[np.float32]],
    shape: tuple[int, int],
    count: int,
    report: Report = ignore,
) -> csr_array:
    """Each row's `count` highest scores, given the scores of any block of rows."""
    height, width = shape
    count = min(count, width)
    columns, values = np.empty((height, count), np.int32), np.empty((height, count), np.float32)
    step = max(1, _SCORES_AT_ONCE // width)
    for start in range(0, height if count else 0, step):
        report(Progress("Finding nearest neighbours", start / height))
        block = scores(rows := slice(start, min(start + step, height)))
        columns[rows] = np.sort(np.argpartition(block, -count, axis=1)[:, -count:], axis=1)
        values[rows] = np.take_along_axis(block, columns[rows], axis=1)
    offsets = np.arange(height + 1, dtype=np.int32) * count
    return csr_array((values.ravel(), columns.ravel(), offsets), shape)
