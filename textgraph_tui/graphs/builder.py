"""Building the graph of documents and words, and its parts, from token ids."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui import _native
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.text.native_tokenizer import native_corpus
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.ops.conversions import CsrArrays, native_rows, to_scipy
from textgraph_tui.ops.matrices import csr_from, matrix_arrays, matrix_from, rows_of, with_values
from textgraph_tui.utils.cache import SHARED_GRAPHS, cached_arrays
from textgraph_tui.utils.locks import locked

if TYPE_CHECKING:  # `build-graph` does without this slow import
    from scipy.sparse import csr_array

_COUNTING = {"windows": _native.Counting.WINDOWS, "pairs": _native.Counting.PAIRS}
_WEIGHTING = {
    None: _native.Weighting.TFIDF,
    "tfidf": _native.Weighting.TFIDF,
    "bm25+": _native.Weighting.BM25_PLUS,
}


@dataclass(frozen=True)
class EdgeWeigher:
    """A corpus's statistics, with which any document gets the edges that it would have there."""

    settings: GraphSettings
    idf: NDArray[np.float64]
    mean_length: float

    @classmethod
    def fit(cls, tokens: Tokens, settings: GraphSettings) -> Self:
        return cls.of_counts(settings, document_frequency(tokens), len(tokens), len(tokens.ids))

    @classmethod
    def of_counts(
        cls, settings: GraphSettings, frequency: NDArray[np.int64], documents: int, tokens: int
    ) -> Self:
        """From each word's document frequency. One that is in no document has an idf of zero."""
        total = documents + (settings.weighting == "bm25+")
        distinct, inverse = np.unique(frequency, return_inverse=True)
        # NumPy's logarithm depends on the processor, and a graph should not.
        idf = np.array([math.log(total / each) if each else 0.0 for each in distinct.tolist()])
        return cls(settings, idf[inverse], tokens / documents)

    @classmethod
    def restore(cls, settings: GraphSettings, state: dict[str, NDArray[Any]]) -> Self:
        return cls(settings, state["idf"], state["mean_length"].item())

    def state_dict(self) -> dict[str, NDArray[Any]]:
        return {"idf": self.idf, "mean_length": np.array([self.mean_length])}

    def edges(self, tokens: Tokens, threads: int = 1) -> csr_array:
        """The documents' edge weights, as a documents-by-words matrix."""
        return to_scipy(self._native_edges(tokens, threads))

    def _native_edges(self, tokens: Tokens, threads: int) -> _native.Csr:
        settings = self.settings
        return _native.document_edges(
            native_corpus(tokens),
            self.idf,
            _WEIGHTING[settings.weighting],
            settings.k1,
            settings.b,
            settings.delta,
            self.mean_length,
            threads,
        )


@dataclass(frozen=True)
class Graph:
    arrays: CsrArrays  # of the adjacency matrix
    weigher: EdgeWeigher
    word_edges: int  # an undirected edge counts once
    document_edges: int
    word_edge_seconds: float

    @property
    def adjacency(self) -> csr_array:
        """Documents, then words; symmetric, with ones on the diagonal."""
        return self.arrays.to_scipy()


class CorpusGraph(NamedTuple):
    """A graph, with its nodes' names and the number of its tokens."""

    graph: Graph
    ids: list[str]
    words: list[str]
    tokens: int


def build_graph(
    tokens: Tokens, settings: GraphSettings, threads: int, report: Listener = silent
) -> Graph:
    """Build TextGCN's graph: TF-IDF or BM25+ from documents to words, and PMI between words."""
    started = time.perf_counter()
    between_words = _native.buffered_word_edges(
        *_counting(tokens, settings),
        settings.top_k or 0,
        threads,
        lambda share: report(Progress("Counting word pairs", share)),
    )
    seconds = time.perf_counter() - started
    report(Progress("Assembling the graph"))
    weigher = EdgeWeigher.fit(tokens, settings)
    to_words = weigher._native_edges(tokens, threads)
    return _assembled(to_words, between_words, weigher, seconds, threads)


@dataclass(frozen=True)
class Cooccurrences:
    """The counts behind PMI. Those of a corpus's shards add up to its own."""

    pairs: csr_array  # the windows that two words share, above the diagonal
    window_frequencies: NDArray[np.int64]
    windows: int

    @classmethod
    def count(cls, tokens: Tokens, settings: GraphSettings) -> Self:
        counts, columns, offsets, frequencies, windows = _native.count_cooccurrences(
            *_counting(tokens, settings)[:3]
        )
        kind: Any = np.int32 if offsets[-1] < 2**31 else np.int64  # SciPy would widen the columns
        pairs = csr_from(counts, columns, offsets.astype(kind), (tokens.vocabulary_size,) * 2)
        return cls(pairs, frequencies, windows)

    def __add__(self, other: Self) -> Self:
        frequencies = self.window_frequencies + other.window_frequencies
        return type(self)(self.pairs + other.pairs, frequencies, self.windows + other.windows)


def graph_of_counts(
    to_words: csr_array, counts: Cooccurrences, weigher: EdgeWeigher, threads: int
) -> Graph:
    """The graph that `build_graph` gives, from its documents' edges and its words' counts."""
    started, settings = time.perf_counter(), weigher.settings
    between_words = _native.word_edges_from_counts(
        native_rows(counts.pairs),
        counts.pairs.data,
        counts.window_frequencies,
        counts.windows,
        settings.min_pmi,
        settings.top_k or 0,
        threads,
    )
    seconds = time.perf_counter() - started
    edges = _native.Csr(native_rows(to_words), to_words.data)
    return _assembled(edges, between_words, weigher, seconds, threads)


def _assembled(
    to_words: _native.Csr,
    between_words: _native.BufferedRows,
    weigher: EdgeWeigher,
    seconds: float,
    threads: int,
) -> Graph:
    adjacency = CsrArrays.of(_native.assemble_adjacency(to_words, between_words, threads))
    return Graph(adjacency, weigher, between_words.entries // 2, len(to_words.columns), seconds)


def word_edges(tokens: Tokens, settings: GraphSettings, threads: int) -> csr_array:
    """The positive PMI between words, as a words-by-words matrix."""
    return shared(
        "word-edges",
        tokens,
        settings,
        lambda: to_scipy(
            _native.word_edges(*_counting(tokens, settings), settings.top_k or 0, threads)
        ),
    )


def edges_of_word(
    tokens: Tokens, settings: GraphSettings, word: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """One word's neighbours and their PMI, before top-k pruning, without building the graph."""
    return _native.word_row(*_counting(tokens, settings), word)


def estimate_word_entries(tokens: Tokens, settings: GraphSettings, threads: int) -> int:
    """About how many entries the words' matrix has before top-k pruning."""
    return _native.estimate_word_entries(*_counting(tokens, settings), threads)


def term_counts(tokens: Tokens, threads: int = 1) -> csr_array:
    """Documents by words: how often each word occurs."""
    unweighted = EdgeWeigher(GraphSettings(weighting="tfidf"), np.ones(tokens.vocabulary_size), 1)
    return unweighted.edges(tokens, threads)


def distinct_words(tokens: Tokens) -> Tokens:
    counts = term_counts(tokens)
    return Tokens(counts.indices, counts.indptr.astype(np.int64), tokens.vocabulary_size)


def document_frequency(tokens: Tokens) -> NDArray[np.int64]:
    """The number of documents in which each word occurs."""
    return _native.document_frequencies(native_corpus(tokens))


def smoothed_idf(documents: int, frequency: NDArray[np.int64]) -> NDArray[np.float32]:
    """scikit-learn's smoothed inverse document frequency, which is never zero."""
    return np.asarray(1 + np.log((1 + documents) / (1 + frequency)), np.float32)


def term_shares(tokens: Tokens) -> csr_array:
    """Documents by words: each word's share of the tokens."""
    counts = term_counts(tokens)
    return with_values(counts, counts.data / tokens.lengths[rows_of(counts)].astype(np.float32))


def normalize(adjacency: csr_array, threads: int) -> tuple[csr_array, NDArray[np.float64]]:
    """The symmetrically normalised adjacency matrix D^-1/2 A D^-1/2, and the degrees D."""
    weights, degrees = _native.normalize(
        adjacency.indptr, adjacency.indices.astype(np.int32, copy=False), adjacency.data, threads
    )
    return with_values(adjacency, weights), degrees


def _counting(
    tokens: Tokens, settings: GraphSettings
) -> tuple[_native.CsrView, int, _native.Counting, float]:
    """The arguments with which each kernel for word edges begins."""
    counting = _COUNTING[settings.recipe.counting]
    return native_corpus(tokens), settings.window, counting, settings.min_pmi


def shared(
    kind: str, tokens: Tokens, settings: GraphSettings, build: Callable[[], csr_array]
) -> csr_array:
    """Build a graph, or in a sweep take it from the run that built it first.

    Outside a sweep nothing is kept: a graph is large, and quick to build.
    """
    if not (folder := os.environ.get(SHARED_GRAPHS)):
        return build()
    inputs = tokens.ids.tobytes(), tokens.offsets.tobytes(), f"{tokens.vocabulary_size} {settings}"
    Path(folder).mkdir(parents=True, exist_ok=True)
    with locked(Path(folder) / "lock"):  # another worker may be building it
        arrays = cached_arrays(kind, inputs, lambda: matrix_arrays(build()), Path(folder))
    return matrix_from(arrays)
