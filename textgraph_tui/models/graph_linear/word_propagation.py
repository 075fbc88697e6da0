"""Label propagation over a bipartite graph of documents and their words or bigrams."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.models.graph_linear.tables import (
    Table,
    multiply,
    restore_table,
    store_table,
    take_rows,
)
from textgraph_tui.ops.matrices import scaled_rows, with_values
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

# Added to a word's degree, so that a word with few other documents propagates little.
DEGREE_SMOOTHING = 0.02
_TYPICAL_DEGREE = 5  # of a document of 20 words, with its self-loop


@dataclass(frozen=True)
class LabelPropagation:
    """Two steps, from document to word to document, that leave out a document's own label."""

    labels: Table  # the graph's documents by classes: labels or pseudo-labels
    label_sums: Table  # words by classes: the edge-weighted sum of those labels
    degrees: Floats  # each word's weighted degree
    mean: Floats  # is subtracted from every label, but here, so that the tables stay sparse

    def __call__(self, edges: csr_array, nodes: Indices, threads: int = 1) -> Floats:
        """Score documents, given their edges to words and their nodes in the graph."""
        steps, loops = self.transitions(edges, nodes)
        own = loops.sum(axis=1)[:, None]
        scores = multiply(steps, self.label_sums, threads)
        scores -= own * take_rows(self.labels, nodes)
        scores -= ((steps @ self.degrees)[:, None] - own) * self.mean
        return scores

    def terms(self, edges: csr_array, nodes: Indices) -> Floats:
        """What each of one document's edges adds to its scores."""
        steps, loops = self.transitions(edges, nodes)
        sums = take_rows(self.label_sums, edges.indices)
        sums = sums - self.degrees[edges.indices, None] * self.mean
        own = take_rows(self.labels, nodes) - self.mean
        return np.asarray(steps.data[:, None] * sums - loops.data[:, None] * own)

    def word_weights(self) -> Floats:
        """Words by classes: a dense linear model that scores a typical new text much the same."""
        degrees = self.degrees[:, None]
        sums = take_rows(self.label_sums, np.arange(len(degrees))) - degrees * self.mean
        return np.asarray(sums / (degrees + DEGREE_SMOOTHING) / _TYPICAL_DEGREE, np.float32)

    def scaled(self, weight: float) -> Self:
        """A propagation whose scores are `weight` times these."""
        factor = np.float32(weight)
        return type(self)(
            factor * self.labels, factor * self.label_sums, self.degrees, factor * self.mean
        )

    def joined(self, other: Self, share: float) -> Self:
        """A propagation over both graphs' documents, of which the other has this share."""
        return type(self)(
            self.labels + other.labels,
            self.label_sums + other.label_sums,
            self.degrees + other.degrees,
            np.asarray((1 - share) * self.mean + share * other.mean, np.float32),
        )

    def state_dict(self) -> Arrays:
        # Half precision will not do: a document's own label must cancel from the sums.
        tables = store_table("labels", self.labels) | store_table("label_sums", self.label_sums)
        return tables | {"degrees": self.degrees, "mean": self.mean}

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        labels, sums = restore_table("labels", state), restore_table("label_sums", state)
        return cls(labels, sums, state["degrees"], state["mean"])

    def transitions(self, edges: csr_array, nodes: Indices) -> tuple[csr_array, csr_array]:
        """The matrix that multiplies `label_sums`, and the share of it that is a self-loop."""
        own = scaled_rows(edges, (nodes != NO_NODE).astype(np.float32)).data
        others = np.maximum(self.degrees[edges.indices] - own, 0) + DEGREE_SMOOTHING
        steps = scaled_rows(with_values(edges, edges.data / others), 1 / (edges.sum(axis=1) + 1))
        return steps, with_values(steps, steps.data * own)
