"""A graph for each document, whose nodes are its distinct words, and counts of word pairs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from textgraph_tui import _native
from textgraph_tui.corpus.text.native_tokenizer import native_corpus
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import distinct_words
from textgraph_tui.ops.conversions import native_rows, to_scipy
from textgraph_tui.ops.matrices import rows_of, with_values
from textgraph_tui.utils.arrays import Indices

_DOCUMENTS_AT_ONCE = 2048


@dataclass(frozen=True)
class DocumentGraphs:
    """The graphs of some documents.

    The graphs lie along the diagonal of one matrix, so a batch has no padding.
    """

    nodes: Tokens
    edges: csr_array  # nodes by nodes: a row has the edges into its node

    @classmethod
    def nearby(cls, tokens: Tokens, reach: int, threads: int = 1) -> Self:
        """Link a document's different words if they ever stand within `reach` tokens."""
        nodes = distinct_words(tokens)
        edges = _native.cooccurrence_edges(
            native_corpus(tokens), native_corpus(nodes), reach, threads
        )
        return cls(nodes, to_scipy(edges))

    @classmethod
    def cut(cls, tokens: Tokens, graph: csr_array, threads: int = 1) -> Self:
        """Each document's induced subgraph of a graph over all words, whose rows must be sorted."""
        nodes = distinct_words(tokens)
        edges = _native.induced_subgraphs(
            native_corpus(nodes), native_rows(graph), graph.data, threads
        )
        return cls(nodes, to_scipy(edges))

    def with_self_loops(self) -> Self:
        loops = eye_array(len(self.nodes.ids), dtype=self.edges.dtype, format="csr")
        return replace(self, edges=self.edges + loops)

    def select(self, documents: Indices) -> Self:
        positions = self.nodes.positions(documents)
        rows, count = self.edges[positions], len(positions)
        moved_by = (np.arange(count) - positions).astype(rows.indices.dtype)
        columns = rows.indices + np.repeat(moved_by, np.diff(rows.indptr))
        edges = csr_array((rows.data, columns, rows.indptr), (count, count))
        return type(self)(self.nodes.select(documents), edges)

    def word_pairs(self) -> NDArray[np.int64]:
        """Each edge's two words, as `pair_keys` numbers them in a words by words matrix."""
        words = self.nodes.ids.astype(np.int64)
        sources: NDArray[np.int64] = words[self.edges.indices]
        return words[rows_of(self.edges)] * self.nodes.vocabulary_size + sources

    def summed(self) -> csr_array:
        """Words by words: each pair's weights, added over the documents."""
        words, size = self.nodes.ids, self.nodes.vocabulary_size
        pairs = words[rows_of(self.edges)], words[self.edges.indices]
        return csr_array((self.edges.data, pairs), (size, size))


def pair_counts(tokens: Tokens, reach: int) -> csr_array:
    """Words by words: how often two positions within `reach` hold the pair, in each direction."""
    shape, positions = (tokens.vocabulary_size,) * 2, tokens.position_ids
    counts = csr_array(shape, dtype=np.int64)
    for distance in range(1, min(reach, positions.max(initial=0)) + 1):
        later = np.flatnonzero(positions >= distance)
        pairs = tokens.ids[later - distance], tokens.ids[later]
        counts += csr_array((np.ones(len(later), np.int64), pairs), shape)
    return (counts + counts.T).astype(np.float32)


def share_related(related: csr_array, tokens: Tokens, threads: int) -> csr_array:
    """For each pair of words, the share of the documents with both in which they are `related`."""
    ones = with_values(related, np.ones(related.nnz, np.float32))
    together = csr_array(related.shape, dtype=np.float32)
    for chunk in tokens.chunks(_DOCUMENTS_AT_ONCE):
        together += DocumentGraphs.cut(chunk, ones, threads).summed()
    return related.multiply(with_values(together, 1 / together.data)).astype(np.float32)
