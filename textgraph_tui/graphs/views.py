"""The Graph Fusion Network's four graphs over words. Every weight lies between 0 and 1."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Listener
from textgraph_tui.graphs.document_graphs import pair_counts
from textgraph_tui.ops.knn import knn
from textgraph_tui.ops.matrices import find_keys, pair_keys, rows_of, where, with_values
from textgraph_tui.utils.arrays import Floats, Indices

_COUNTED_REACH = 20
_LEAST_COOCCURRENCE = 0.2
_LEAST_PPMI = 8
_NEAREST_SHARE = 0.005
_MOST_NEAREST = 100  # or the edges would grow as the square of the vocabulary
_PAIRS_AT_ONCE = 1 << 13


@dataclass(frozen=True)
class View:
    name: str
    strong: csr_array  # these pairs are linked wherever they stand in a text
    pairs: NDArray[np.int64]  # those, the pairs that were near in training, and self-loops
    weights: Floats  # of the pairs


def word_views(
    tokens: Tokens, vectors: Floats, reach: int, report: Listener, min_count: int = 1
) -> Iterator[View]:
    """Yield the four graphs over words.

    Pairs that occur under `min_count` times are taken as never seen.
    """

    def frequent_pairs(within: int) -> csr_array:
        counts = pair_counts(tokens, within)
        return where(counts, counts.data >= min_count)

    size = tokens.vocabulary_size
    local = frequent_pairs(reach) + eye_array(size, dtype=np.float32, format="csr")

    def view(name: str, strong: csr_array, weigh: Callable[[Indices, Indices], Floats]) -> View:
        strong = with_values(strong, np.ones(strong.nnz, np.float32))
        every = (local + strong).sorted_indices()
        rows, columns = rows_of(every), every.indices
        blocks = (slice(at, at + _PAIRS_AT_ONCE) for at in range(0, every.nnz, _PAIRS_AT_ONCE))
        weights = np.concatenate([weigh(rows[block], columns[block]) for block in blocks])
        weights = np.where(rows == columns, 1, weights.clip(0, 1)).astype(np.float32)
        return View(name, strong, pair_keys(every), weights)

    together = frequent_pairs(max(reach, _COUNTED_REACH)).sorted_indices()
    counted = pair_keys(together)
    alone = np.bincount(tokens.ids, minlength=size).astype(np.float32)
    # A row has the edges into its word, so the word i of #(i, j) / #(i) is the column.
    share = together.data / alone[together.indices]
    ppmi = np.log(share * len(tokens.ids) / alone[rows_of(together)])

    def reading(values: Floats) -> Callable[[Indices, Indices], Floats]:
        padded = np.append(values, np.float32(0))  # for a pair that is absent
        return lambda rows, columns: padded[find_keys(counted, rows * np.int64(size) + columns)]

    yield view("co-occurrence", where(together, share >= _LEAST_COOCCURRENCE), reading(share))
    yield view("PPMI", where(together, ppmi >= _LEAST_PPMI), reading(ppmi / _LEAST_PPMI))

    # One more, since a word is its own nearest.
    count, shape = 1 + min(_MOST_NEAREST, int(_NEAREST_SHARE * size)), (size, size)
    squares = np.square(vectors).sum(axis=1)
    unit = vectors / np.sqrt(np.maximum(squares, 1e-12))[:, None]
    yield view(
        "cosine",
        knn(lambda rows: unit[rows] @ unit.T, shape, count, report),
        lambda rows, columns: np.vecdot(unit[rows], unit[columns]),
    )
    # The paper's weight is the distance itself, which would favour the words least alike.
    typical = np.sqrt(squares.mean())
    yield view(
        "Euclidean",
        knn(lambda rows: vectors[rows] @ vectors.T - squares / 2, shape, count, report),
        lambda rows, columns: (
            typical / (typical + np.linalg.norm(vectors[rows] - vectors[columns], axis=1))
        ),
    )
