"""Accuracy and F1 from labels.

Importing scikit-learn for these would add over a second to every command that reads a run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.labels.names import Label, names_in
from textgraph_tui.utils.arrays import Indices


@dataclass(frozen=True)
class ClassCounts:
    """One value for each label."""

    actual: Indices
    predicted: Indices
    right: Indices

    @classmethod
    def of(cls, actual: csr_array, predicted: csr_array) -> Self:
        """From two matrices of documents by labels."""
        return cls(*(each.sum(axis=0) for each in (actual, predicted, actual.multiply(predicted))))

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
    def micro_f1(self) -> float:
        """With one label for each document, this is the accuracy."""
        return float(_ratio(2 * self.right.sum(), self.actual.sum() + self.predicted.sum()))

    @property
    def macro_f1(self) -> float:
        return float(self.f1.sum() / max(len(self.present), 1))


def membership(answers: Sequence[Label], names: list[str]) -> csr_array:
    """Answers by names: 1 where the answer has the name."""
    numbers = {name: number for number, name in enumerate(names)}
    columns = [numbers[name] for answer in answers for name in names_in(answer)]
    offsets = np.cumsum([0, *(len(names_in(answer)) for answer in answers)])
    shape = len(answers), len(names)
    return csr_array((np.ones(len(columns), np.int64), columns, offsets), shape).sorted_indices()


def cross_entropy(probabilities: NDArray[np.float32], labels: Indices) -> float:
    """A label that the model has no class for has no loss to learn from, and is left out."""
    known = np.flatnonzero(labels < probabilities.shape[1])
    given = np.maximum(probabilities[known, labels[known]], np.finfo(np.float32).tiny)
    return float(-np.log(given).sum() / max(len(known), 1))


def _ratio(part: Indices, whole: Indices) -> NDArray[np.float64]:
    return np.asarray(part / np.maximum(whole, 1))
