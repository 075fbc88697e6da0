"""Accuracy and F1 from label numbers.

Importing scikit-learn for these would add over a second to every command that reads a run.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.tokens import Indices


@dataclass(frozen=True)
class ClassCounts:
    """One value for each label."""

    actual: Indices
    predicted: Indices
    right: Indices

    @classmethod
    def of(
        cls, actual: Indices, predicted: Indices, labels: int, copies: Indices | None = None
    ) -> Self:
        """Each pair of labels stands for one document, or for its number in `copies`."""
        copies = np.ones_like(actual) if copies is None else copies
        tallies = ((actual, copies), (predicted, copies), (actual, copies * (actual == predicted)))
        return cls(*(np.bincount(bins, sizes, labels).astype(np.int64) for bins, sizes in tallies))

    @property
    def present(self) -> Indices:
        """The labels that some document has or was given."""
        return np.flatnonzero(self.actual + self.predicted)

    @property
    def precision(self) -> NDArray[np.float64]:
        return _ratio(self.right, self.predicted)

    @property
    def recall(self) -> NDArray[np.float64]:
        return _ratio(self.right, self.actual)

    @property
    def f1(self) -> NDArray[np.float64]:
        return _ratio(2 * self.right, self.actual + self.predicted)

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / self.actual.sum())

    @property
    def macro_f1(self) -> float:
        return float(self.f1[self.present].mean())


def cross_entropy(probabilities: NDArray[np.float32], labels: Indices) -> float:
    """A label that the model has no class for has no loss to learn from, and is left out."""
    known = np.flatnonzero(labels < probabilities.shape[1])
    given = np.maximum(probabilities[known, labels[known]], np.finfo(np.float32).tiny)
    return float(-np.log(given).sum() / max(len(known), 1))


def _ratio(part: Indices, whole: Indices) -> NDArray[np.float64]:
    return np.asarray(part / np.maximum(whole, 1))
