"""Nearest neighbours, a block of rows at a time, so that no square array is held."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from textgraph_tui.config import size_limits
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.ops.dense import threaded_matmul
from textgraph_tui.utils.arrays import Floats

_SCORES_AT_ONCE = 1 << 23
_ROWS_AT_ONCE = 2048


def knn(
    scores: Callable[[slice], NDArray[np.float32]],
    shape: tuple[int, int],
    count: int,
    report: Listener = silent,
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


def nearest_neighbors(
    vectors: Floats, count: int, threads: int = 1, report: Listener = silent
) -> csr_array:
    """Each row's inner products with its `count` nearest other rows, which have unit length.

    The search is exact up to `SizeLimits.exact_neighbors` rows, and approximate beyond.
    """
    count = min(count, len(vectors) - 1)
    if len(vectors) <= size_limits.CURRENT.exact_neighbors:
        return exact_neighbors(vectors, count, threads, report)
    return approximate_neighbors(vectors, count, threads, report)


def exact_neighbors(
    vectors: Floats, count: int, threads: int = 1, report: Listener = silent
) -> csr_array:
    """`nearest_neighbors` by comparing all pairs, in quadratic time."""

    def similarities(rows: slice) -> Floats:
        # A matrix times its own transpose goes to another routine than its parts would.
        is_whole = rows.stop - rows.start == len(vectors)
        block = threaded_matmul(vectors[rows], vectors.T, 1 if is_whole else threads)
        np.fill_diagonal(block[:, rows], -np.inf)
        return block

    return knn(similarities, (len(vectors), len(vectors)), count, report)


def approximate_neighbors(
    vectors: Floats, count: int, threads: int = 1, report: Listener = silent
) -> csr_array:
    """`nearest_neighbors` from an HNSW index (Malkov and Yashunin 2018) of 8-bit vectors.

    The similarities are exact. An index built on several threads varies from run to run.
    """
    from usearch.index import Index

    size, width = vectors.shape
    index = Index(ndim=width, metric="cos", dtype="i8", expansion_add=64, expansion_search=64)
    blocks = [np.arange(at, min(at + _ROWS_AT_ONCE, size)) for at in range(0, size, _ROWS_AT_ONCE)]
    for rows in blocks:
        report(Progress("Indexing the documents", rows[0] / size))
        index.add(rows, _quantized(vectors[rows]), threads=threads)
    found = []
    for rows in blocks:
        report(Progress("Finding nearest neighbours", rows[0] / size))
        matches = index.search(_quantized(vectors[rows]), count + 1, threads=threads)
        columns = matches.keys.reshape(len(rows), -1).astype(np.int32)
        is_kept = np.isfinite(matches.distances.reshape(columns.shape)) & (columns != rows[:, None])
        # Among many copies of a text, a row need not find itself.
        is_kept &= is_kept.cumsum(axis=1) <= count
        owners, columns = np.nonzero(is_kept)[0].astype(np.int32), columns[is_kept]
        values = np.einsum("ij,ij->i", vectors[rows[owners]], vectors[columns])
        found.append(csr_array((values, (owners, columns)), (len(rows), size)))
    return vstack(found, format="csr")


def _quantized(vectors: Floats) -> NDArray[np.int8]:
    """Each row over the whole 8-bit range, since the cosine ignores its length."""
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / largest)), np.int8)
