"""A linear classifier over documents' views: the form of each base learner, and of their sum."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from textgraph_tui.config import size_limits
from textgraph_tui.features.unknown_words import UnknownWords
from textgraph_tui.features.views import UNKNOWN, Documents
from textgraph_tui.models.graph_linear.tables import (
    Table,
    add_scaled,
    multiply,
    restore_table,
    store_table,
)
from textgraph_tui.models.graph_linear.word_propagation import LabelPropagation
from textgraph_tui.ops.conversions import to_half
from textgraph_tui.ops.dense import single_threaded_blas
from textgraph_tui.ops.kernel_ridge import KernelRidge
from textgraph_tui.utils.arrays import Arrays, Floats, prefixed, under

ENCODER = "encoder"
_OVER_WORDS = "words", "opening"  # the views that have a feature for each word


@dataclass(frozen=True)
class Scorer:
    """scores = bias + Σ_view view @ coefficients[view] + Σ_view label propagation over view."""

    bias: Floats
    coefficients: dict[str, Table] = field(default_factory=dict)  # by view, or ENCODER
    propagations: dict[str, LabelPropagation] = field(default_factory=dict)  # by view
    kernel: KernelRidge | None = None  # a further term, over the encoder's embeddings

    def __call__(self, documents: Documents) -> Floats:
        """The decision function: documents by classes. `TextScorer` has it for bare texts."""
        views, scores = documents.views, self.remainder(documents.embeddings)
        for name, table in self.coefficients.items():
            if name != ENCODER:
                scores += multiply(views[name], table, views.threads)
        for name, propagation in self.propagations.items():
            scores += propagation(views[name], documents.nodes, views.threads)
        return scores

    def in_chunks(self, documents: Documents) -> Floats:
        """Score any number of documents, on several threads and in bounded memory."""
        count, limit = len(documents.nodes), size_limits.CURRENT.scored_at_once
        if count <= limit:
            return self(documents)
        chunks = np.array_split(np.arange(count), 1 + count // limit)
        with single_threaded_blas(), ThreadPoolExecutor(documents.views.threads) as pool:
            return np.vstack(list(pool.map(lambda rows: self(documents.take(rows)), chunks)))

    def remainder(self, embeddings: Floats) -> Floats:
        """The part of the scores that no view accounts for: the bias, and the encoder's term."""
        scores = self.bias[None].repeat(len(embeddings), axis=0)
        if ENCODER in self.coefficients:
            scores += multiply(embeddings, self.coefficients[ENCODER], 1)
        if self.kernel:
            scores += self.kernel(embeddings)
        return scores

    @classmethod
    def weighted_sum(cls, bias: Floats, scorers: Iterable[tuple[float, "Scorer"]]) -> Self:
        """One scorer for `bias + Σ weight × scorer`. No two may share a propagation or a kernel."""
        coefficients: dict[str, Table] = {}
        propagations: dict[str, LabelPropagation] = {}
        kernel = None
        for weight, scorer in scorers:
            kernel = scorer.kernel.scaled(weight) if scorer.kernel else kernel
            bias = bias + np.float32(weight) * scorer.bias
            for name, table in scorer.coefficients.items():
                coefficients[name] = add_scaled(coefficients.get(name), weight, table)
            propagations |= {
                name: each.scaled(weight) for name, each in scorer.propagations.items()
            }
        return cls(bias, coefficients, propagations, kernel)

    def with_unknown_words(self, unknown: UnknownWords | None) -> Self:
        """The scorer with weights for unknown words too, which it derives from the words'."""
        tables = [self.coefficients[name] for name in _OVER_WORDS if name in self.coefficients]
        if unknown is None or not tables:
            return self
        if isinstance(tables[0], np.ndarray) and "words" in self.propagations:
            tables.append(self.propagations["words"].word_weights())
        table = unknown.weights(sum(tables[1:], tables[0]))
        return replace(self, coefficients=self.coefficients | {UNKNOWN: table})

    def rounded(self) -> Self:
        """The scorer at the precision in which a run stores it."""
        return self.restore(self.state_dict())

    def state_dict(self) -> Arrays:
        arrays = {"bias": self.bias}
        for name, table in self.coefficients.items():
            # Half precision halves a run. SciPy's sparse arrays lack it.
            stored = to_half(table) if isinstance(table, np.ndarray) else table
            arrays |= prefixed("tables", store_table(name, stored))
        for name, propagation in self.propagations.items():
            arrays |= prefixed(f"propagations.{name}", propagation.state_dict())
        return arrays | prefixed("kernel", self.kernel.state_dict() if self.kernel else {})

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        tables, propagations = under("tables", state), under("propagations", state)
        return cls(
            state["bias"],
            {name: restore_table(name, tables) for name in _views(tables)},
            {
                name: LabelPropagation.restore(under(name, propagations))
                for name in _views(propagations)
            },
            KernelRidge(**kernel) if (kernel := under("kernel", state)) else None,
        )


def _views(state: Arrays) -> list[str]:
    return sorted({key.partition(".")[0] for key in state})
