"""What the base learners are fitted on: the graph's documents, and labels for some of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import Decisions, LabelSpace
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.splits import assign_folds
from textgraph_tui.features.views import Documents, select_texts
from textgraph_tui.ops.matrices import scaled_rows
from textgraph_tui.utils.arrays import Floats, Indices, evenly_spaced

_SCORED_EXAMPLES = 500


@dataclass(frozen=True)
class TrainingFeatures:
    """The features of the graph's documents, or of a shard of them."""

    graph: Documents
    subwords: Callable[[], csr_array]  # words by their character n-grams
    seed: int
    nodes_in_all: int  # in the whole graph

    def __len__(self) -> int:
        return len(self.graph.nodes)

    @cached_property
    def subword_view(self) -> csr_array:
        return self.graph.views["words"] @ self.subwords()

    @cached_property
    def word_scatter(self) -> Floats:
        """The sum of the outer products of the documents' summed word vectors."""
        vectors = self.graph.views.vectors("words")
        return vectors.T @ vectors

    def take(self, rows: Indices) -> Self:
        return replace(self, graph=self.graph.take(rows))


@dataclass(frozen=True)
class Labelled:
    """Labelled rows of some `TrainingFeatures`."""

    rows: Indices
    targets: Decisions
    weights: Floats  # sample weights
    groups: Indices  # rows of one group share a fold

    @classmethod
    def of(cls, examples: Examples, label_space: LabelSpace, classes: int) -> Self:
        count = len(examples.labels)
        return cls(
            examples.batch.nodes,
            label_space.targets(examples.labels, classes),
            np.ones(count, np.float32) if examples.weights is None else examples.weights,
            np.arange(count) if examples.groups is None else examples.groups,
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def classes(self) -> int:
        return int(self.targets.shape[1])

    def take(self, chosen: np.ndarray) -> Self:
        """Some of the labelled rows, by position or by a mask."""
        fields = self.rows, self.targets, self.weights, self.groups
        return type(self)(*(each[chosen] for each in fields))

    def within(self, rows: Indices) -> Self:
        """The labels of these sorted rows, renumbered as by `TrainingFeatures.take(rows)`."""
        inside = self.take(np.isin(self.rows, rows))
        return replace(inside, rows=np.searchsorted(rows, inside.rows))

    def folds(self, count: int, seed: int, *, grouped: bool = True) -> Indices:
        """Each row's stratified fold. With several labels, the rarest is the stratum."""
        by_rarity = np.argsort(self.targets.sum(axis=0), kind="stable")
        strata = by_rarity[self.targets[:, by_rarity].argmax(axis=1)]
        return assign_folds(strata, self.groups if grouped else None, count, seed)

    def matrix(self, height: int) -> csr_array:
        """A label matrix of this many rows, with each label at its sample weight."""
        labels = csr_array(self.targets, dtype=np.float32)
        return scatter_rows(scaled_rows(labels, self.weights), self.rows, height)


def sample_of(examples: Examples) -> Examples:
    """Enough of the examples to report a training score."""
    batch, rows = examples.batch, evenly_spaced(len(examples.labels), _SCORED_EXAMPLES)
    texts = partial(select_texts, batch.texts, rows)
    return Examples(
        Batch(batch.tokens.select(rows), batch.nodes[rows], texts), examples.labels[rows]
    )


def scatter_rows(matrix: csr_array, rows: Indices, height: int) -> csr_array:
    """A taller matrix, in which `matrix` makes up the given rows and the others are empty."""
    entries = matrix.tocoo()
    positions = rows[entries.row].astype(np.int32), entries.col
    return csr_array((entries.data, positions), (height, matrix.shape[1]))
