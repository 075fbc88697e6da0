"""Nearest neighbours, a block of rows at a time, so that no square array is held."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import chain, combinations_with_replacement
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from textgraph_tui.config import size_limits
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.ops.dense import single_threaded_blas
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.threads import map_interruptibly

_SCORES_AT_ONCE = 1 << 22
_ROWS_AT_ONCE = 2048
_TILE = 1024
_SPARE = 2  # times the entries that a tile can contribute. With more, it is partitioned first.

_Entries = tuple[Indices, Indices, Floats]  # rows, columns and values


def knn(
    scores: Callable[[slice], NDArray[np.float32]],
    shape: tuple[int, int],
    count: int,
    report: Listener = silent,
    threads: int = 1,
) -> csr_array:
    """Each row's `count` highest scores, given the scores of any block of rows."""
    height, width = shape
    count = min(count, width)
    columns, values = np.empty((height, count), np.int32), np.empty((height, count), np.float32)
    step = max(1, _SCORES_AT_ONCE // width // threads)
    blocks = [slice(at, min(at + step, height)) for at in range(0, height if count else 0, step)]

    def fill(rows: slice, progress: object) -> None:
        block = scores(rows)
        if count == 1:
            columns[rows] = block.argmax(axis=1, keepdims=True)
        else:
            columns[rows] = np.sort(np.argpartition(block, -count, axis=1)[:, -count:], axis=1)
        values[rows] = np.take_along_axis(block, columns[rows], axis=1)

    def waiting_for(number: int) -> None:
        report(Progress("Finding nearest neighbours", number / len(blocks)))

    with single_threaded_blas() if threads > 1 else nullcontext():
        list(map_interruptibly(fill, blocks, threads, waiting_for))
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
    """`nearest_neighbors` by comparing all pairs, in quadratic time.

    A tile of the similarities serves both its rows and its columns. Tiles go in rounds, outwards
    from the diagonal, and each passes on only what beats a row's best of the earlier rounds.
    """
    size = len(vectors)
    columns, values = np.zeros((size, count), np.int32), np.full((size, count), -np.inf, np.float32)

    def candidates(tile: tuple[int, int]) -> list[_Entries]:
        first, second = (slice(at, at + _TILE) for at in tile)
        block = vectors[first] @ vectors[second].T
        if first == second:
            np.fill_diagonal(block, -np.inf)
            return [_above(block, values[first, -1], count, tile)]
        return [
            _above(block, values[first, -1], count, tile),
            _above(block.T, values[second, -1], count, tile[::-1]),
        ]

    tiles = list(combinations_with_replacement(range(0, size if count else 0, _TILE), 2))
    rounds = defaultdict(list)
    for first, second in tiles:
        rounds[((second - first) // _TILE).bit_length()].append((first, second))
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        done = 0
        for own in rounds.values():
            report(Progress("Finding nearest neighbours", done / len(tiles)))
            so_far = np.arange(size).repeat(count), columns.ravel(), values.ravel()
            found = chain([so_far], *pool.map(candidates, own))
            rows, others, scores = map(np.concatenate, zip(*found, strict=True))
            # One key sorts several times as fast as `lexsort` does.
            order = np.argsort((rows.astype(np.int64) << 32) - _as_ordered_integers(scores))
            sizes = np.bincount(rows, minlength=size)
            best = order[(sizes.cumsum() - sizes)[:, None] + np.arange(count)]
            columns[:], values[:] = others[best], scores[best]
            done += len(own)
    offsets = np.arange(size + 1, dtype=np.int32) * count
    return csr_array((values.ravel(), columns.ravel(), offsets), (size, size)).sorted_indices()


def _as_ordered_integers(values: Floats) -> NDArray[np.int32]:
    """The bits of 32-bit floats, as integers that sort as the floats do."""
    bits = values.view(np.int32)
    return np.asarray(bits ^ (bits >> 31 & 0x7FFFFFFF))


def _above(block: Floats, floors: Floats, count: int, corner: tuple[int, ...]) -> _Entries:
    """The entries that may be among a row's highest `count`, given a floor for each row."""
    is_above = block > floors[:, None]
    if np.count_nonzero(is_above) > _SPARE * count * len(block):
        rows = np.arange(len(block)).repeat(count)
        columns = np.argpartition(block, -count, axis=1)[:, -count:].ravel()
    else:  # in the order of memory, which is many times faster for a transposed block
        layout: Literal["C", "F"] = "C" if is_above.flags.c_contiguous else "F"
        rows, columns = np.unravel_index(
            np.flatnonzero(is_above.ravel(layout)), block.shape, layout
        )
    return rows + corner[0], columns + corner[1], block[rows, columns]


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
