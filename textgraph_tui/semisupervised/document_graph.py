"""A graph of documents with a vector at each node, and label propagation over it."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.ops.dense import unit_length
from textgraph_tui.ops.matrices import scaled_rows
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats

_PROPAGATION_STEPS = 10


class DocumentGraph:
    """Documents as the nodes of a weighted graph, each with a vector.

    Attributes:
        vectors: Documents by width, each of unit length or zero.
        adjacency: The symmetric edge weights, documents by documents.
    """

    def __init__(self, vectors: Floats, adjacency: csr_array, threads: int = 1) -> None:
        self.vectors, self.adjacency, self.threads = vectors, adjacency, threads
        self._transition = SpMM(transition_matrix(adjacency), threads)

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def smoothed(self) -> Floats:
        """Each vector plus the mean direction of those two steps away, at unit length."""
        neighborhood = unit_length(self.step(self.step(self.vectors)))
        neighborhood += self.vectors
        return unit_length(neighborhood)

    @cached_property
    def scatter(self) -> Floats:
        """The sum of the vectors' outer products, width by width."""
        return self.vectors.T @ self.vectors

    def step(self, values: Floats) -> Floats:
        """The weighted mean of each document's neighbours' rows."""
        return self._transition @ values

    def propagate(self, scores: Floats, alpha: float) -> Floats:
        """Label spreading (Zhou et al. 2004): F ← α T F + (1 − α) scores, for the random walk T."""
        spread, restart = scores, np.float32(1 - alpha) * scores
        for _ in range(_PROPAGATION_STEPS):
            spread = self._transition @ spread
            spread *= np.float32(alpha)
            spread += restart
        return spread

    def with_links(self, links: csr_array, strength: float) -> "DocumentGraph":
        """This graph with the user's links added.

        Args:
            links: Symmetric weights, documents by documents.
            strength: At 1, a typical document's links weigh as much as its other edges.
        """
        if not links.nnz:
            return self
        linked = links.sum(axis=1)
        scale = strength * (self.adjacency.sum(axis=1).mean() or 1) / linked[linked > 0].mean()
        adjacency = csr_array(self.adjacency + np.float32(scale) * links)
        return DocumentGraph(self.vectors, adjacency, self.threads)


def transition_matrix(adjacency: csr_array) -> csr_array:
    """The random walk: each row sums to one, or is empty."""
    degrees = np.maximum(adjacency.sum(axis=1), 1e-30)
    return scaled_rows(adjacency, (1 / degrees).astype(np.float32))
