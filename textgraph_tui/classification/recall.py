"""One class's operating point: its precision-recall curve, and the threshold for a recall."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.metrics import Weights, effective_sample_size, wilson_lower
from textgraph_tui.utils.arrays import Floats, Indices

# A one-sided 95% limit. Recall only falls as the threshold rises, so no search needs allowing for.
_Z = 1.6448536269514722
# The model that ships has learnt more labels than those that predicted the examples, and is surer,
# also where it misses. On tuning draws, its log-odds at the same rank were about this much lower.
_SHARPENING = 1.15
_MOST_EXAMPLES = 2000  # of a class
_RIVALS = 3
_NO_RIVAL = -1


@dataclass(frozen=True)
class ClassPoint:
    """What one threshold on a class's probability does to a set of labelled documents.

    Attributes:
        threshold: The least probability at which the class is given.
        given: How many documents reach it.
        coverage: Their share of all the documents.
        precision: The share of them that are of the class, or None if they have no labels.
        recall: The share of the class's documents that reach it.
    """

    threshold: float
    given: int
    coverage: float
    precision: float | None
    recall: float


def precision_recall_curve(
    probabilities: Floats, is_member: NDArray[np.bool_], weights: Weights, most: int = 100
) -> list[ClassPoint]:
    """Up to `most` points, evenly spaced in recall, each at the highest threshold that gives it."""
    if not is_member.any():
        return []
    order = np.argsort(-probabilities, kind="stable")
    ranked = probabilities[order]
    ends = np.flatnonzero(np.diff(ranked, append=-1))
    mass, found = (np.cumsum(each[order])[ends] for each in (weights, weights * is_member))
    recall = found / found[-1]
    wanted = np.linspace(0, 1, most + 1)[1:] - 1e-12
    rows = np.unique(np.searchsorted(recall, wanted))
    columns = ranked[ends], ends + 1, mass / mass[-1], found / mass, recall
    return [ClassPoint(*(each[at].item() for each in columns)) for at in rows]


@dataclass(frozen=True)
class Examples:
    """One class's held-out examples.

    Attributes:
        probabilities: The class's, for each of them, highest first. It is -1 for one that another
            class would take at any threshold.
        size: How many independent documents they are worth.
    """

    probabilities: Floats
    size: float

    @property
    def most_recall(self) -> float:
        """The highest recall that they can show."""
        return float(self._limits.max(initial=0))

    def lacking(self, recall: float) -> int | None:
        """How many more independent ones it takes to show a recall, or None if none would do."""
        if recall >= 1:
            return None
        return max(0, math.ceil(_Z**2 * recall / (1 - recall) - self.size))

    def threshold(self, recall: float) -> float | None:
        """The shipped model's threshold for a recall, or None if they cannot show it."""
        reached = np.flatnonzero(self._limits >= recall)
        if not len(reached):
            return None
        found = float(self.probabilities[reached[0]])
        return min(found, found**_SHARPENING / (found**_SHARPENING + (1 - found) ** _SHARPENING))

    def recall_at(self, threshold: float) -> float:
        return float(np.mean(self.probabilities >= threshold))

    @property
    def _limits(self) -> NDArray[np.float64]:
        found = np.arange(1, np.count_nonzero(self.probabilities >= 0) + 1)
        return wilson_lower(found / max(len(self.probabilities), 1), self.size, _Z)


@dataclass(frozen=True)
class ClassExamples:
    """The held-out examples of every class, one class after another.

    Attributes:
        offsets: Where each class's begin, and then the end.
        probabilities: That of each example's own class.
        rivals: For each, the first few classes that were more probable than its own.
        sizes: For each class, how many independent documents its examples are worth.
    """

    offsets: Indices
    probabilities: Floats
    rivals: Indices
    sizes: NDArray[np.float64]

    @classmethod
    def of(
        cls, probabilities: Floats, targets: Decisions, chosen: Decisions, groups: Indices
    ) -> Self:
        """Collect them from held-out documents, with their decisions and groups."""
        own, rivals, sizes = [], [], []
        for label in range(probabilities.shape[1]):
            rows = np.flatnonzero(targets[:, label])
            rows = np.random.default_rng(0).permutation(rows)[:_MOST_EXAMPLES]
            is_found = chosen[rows, label]
            sizes.append(effective_sample_size(is_found, groups[rows]) if len(rows) else 0.0)
            own.append(probabilities[rows, label])
            best = np.argsort(-probabilities[rows], axis=1, kind="stable")[:, :_RIVALS]
            is_ahead = np.cumsum(best == label, axis=1) == 0
            rivals.append(np.where(is_ahead, best, _NO_RIVAL).astype(np.int32))
        offsets = np.cumsum([0, *map(len, own)])
        return cls(offsets, np.concatenate(own), np.vstack(rivals), np.array(sizes))

    def of_class(self, label: int, competing: Collection[int] = ()) -> Examples:
        """One class's. Where `competing` classes have thresholds too, the likelier is given."""
        rows = slice(self.offsets[label], self.offsets[label + 1])
        probabilities, rivals = self.probabilities[rows], self.rivals[rows]
        if competing:
            # An example whose rivals fill their places may have more.
            is_lost = np.isin(rivals, list(competing)).any(axis=1) | (rivals[:, -1] != _NO_RIVAL)
            probabilities = np.where(is_lost, np.float32(-1), probabilities)
        return Examples(np.sort(probabilities)[::-1], float(self.sizes[label]))
