"""A linear classifier over documents' views: the form of each base learner, and of their sum."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.models.graph_linear.views import Views
from textgraph_tui.ops.matrices import scaled_rows, with_values
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

ENCODER = "encoder"
# Added to a word's degree, so that a word with few other documents propagates little.
_DEGREE_SMOOTHING = 0.02


@dataclass(frozen=True)
class Documents:
    """The input of a `Scorer`."""

    views: Views
    nodes: Indices  # each document's node in the training graph, or NO_NODE
    embeddings: Floats  # an encoder's; with no encoder they have no columns


@dataclass(frozen=True)
class LabelPropagation:
    """Two steps of label propagation, document to word to document, leaving out one's own label."""

    labels: Floats  # the graph's documents by classes: labels or pseudo-labels, centred
    label_sums: Floats  # words by classes: the edge-weighted sum of those labels
    degrees: Floats  # each word's weighted degree

    def transitions(self, edges: csr_array, nodes: Indices) -> tuple[csr_array, csr_array]:
        """The matrix that multiplies `label_sums`, and the share of it that is a self-loop."""
        own = scaled_rows(edges, (nodes != NO_NODE).astype(np.float32)).data
        others = np.maximum(self.degrees[edges.indices] - own, 0) + _DEGREE_SMOOTHING
        steps = scaled_rows(with_values(edges, edges.data / others), 1 / (edges.sum(axis=1) + 1))
        return steps, with_values(steps, steps.data * own)

    def state_dict(self) -> Arrays:
        return {"opinions": self.labels, "sums": self.label_sums, "voters": self.degrees}

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(state["opinions"], state["sums"], state["voters"])


@dataclass(frozen=True)
class Scorer:
    """scores = bias + Σ_view view @ coefficients[view] + Σ_view label propagation over view."""

    bias: Floats
    coefficients: dict[str, Floats] = field(default_factory=dict)  # by view: features by classes
    propagations: dict[str, LabelPropagation] = field(default_factory=dict)  # by view

    def __call__(self, documents: Documents) -> Floats:
        """The decision function: documents by classes."""
        views, scores = documents.views, self.remainder(documents)
        for name, weights in self.coefficients.items():
            if name != ENCODER:
                scores += SpMM(views[name], views.threads) @ weights
        for name, propagation in self.propagations.items():
            steps, loops = propagation.transitions(views[name], documents.nodes)
            scores += SpMM(steps, views.threads) @ propagation.label_sums
            scores -= loops.sum(axis=1)[:, None] * propagation.labels[documents.nodes]
        return scores

    def remainder(self, documents: Documents) -> Floats:
        """The part of the scores that no word accounts for: the bias, and the encoder's term."""
        scores = np.tile(self.bias, (len(documents.nodes), 1))
        if ENCODER in self.coefficients:
            scores += documents.embeddings @ self.coefficients[ENCODER]
        return scores

    def contributions(self, document: Documents) -> tuple[Indices, Floats]:
        """One document's distinct words, and what each adds to each class's score.

        With `remainder` they sum to the scores. A bigram's term is split equally between its words.
        """
        words = np.unique(document.views.tokens.ids)
        values = np.zeros((len(words), len(self.bias)), np.float32)
        for view, columns, terms in self._terms(document):
            owners = document.views.words_of(view, columns)
            for owner in owners:
                np.add.at(values, np.searchsorted(words, owner), terms / len(owners))
        return words, values

    def _terms(self, document: Documents) -> Iterator[tuple[str, Indices, Floats]]:
        """For each view: its name, the document's features in it, and what each feature adds."""
        for name, weights in self.coefficients.items():
            if name != ENCODER:
                row = document.views[name]
                yield name, row.indices, row.data[:, None] * weights[row.indices]
        for name, propagation in self.propagations.items():
            steps, loops = propagation.transitions(document.views[name], document.nodes)
            values = steps.data[:, None] * propagation.label_sums[steps.indices]
            own = loops.data[:, None] * propagation.labels[document.nodes]
            yield name, steps.indices, values - own

    @classmethod
    def weighted_sum(cls, bias: Floats, scorers: Iterable[tuple[float, "Scorer"]]) -> Self:
        """One scorer for `bias + Σ weight × scorer`. No two may propagate over the same view."""
        coefficients: dict[str, Floats] = {}
        propagations = {}
        for weight, scorer in scorers:
            bias = bias + weight * scorer.bias
            for name, weights in scorer.coefficients.items():
                coefficients[name] = coefficients.get(name, 0) + weight * weights
            for name, each in scorer.propagations.items():
                propagations[name] = LabelPropagation(
                    weight * each.labels, weight * each.label_sums, each.degrees
                )
        return cls(bias, coefficients, propagations)

    def state_dict(self) -> Arrays:
        # Half precision halves a run. Label sums are too large for it, and must cancel exactly.
        halves = {name: each.astype(np.float16) for name, each in self.coefficients.items()}
        arrays = prefixed("tables", halves) | {"bias": self.bias}
        for name, propagation in self.propagations.items():
            arrays |= prefixed(f"polls.{name}", propagation.state_dict())
        return arrays

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        coefficients, propagations = under("tables", state), under("polls", state)
        views = sorted({key.partition(".")[0] for key in propagations})
        return cls(
            state["bias"],
            {name: coefficients[name].astype(np.float32) for name in sorted(coefficients)},
            {name: LabelPropagation.restore(under(name, propagations)) for name in views},
        )
