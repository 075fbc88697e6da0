"""Selective classification: answering only where the probability reaches a threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.errors import InputError
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.display import counted, percent


@dataclass(frozen=True)
class OperatingPoint:
    """What one threshold does to a set of labelled documents.

    Attributes:
        threshold: The least probability that is answered.
        answered: How many documents reach it.
        coverage: Their share of all the documents.
        accuracy: The accuracy on them, which is the precision of the answers.
    """

    threshold: float
    answered: int
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class CoverageCurve:
    """Accuracy against coverage, with a point for each distinct probability, highest first."""

    thresholds: Floats
    answered: Indices
    correct: Indices

    @classmethod
    def of(cls, confidence: Floats, correct: NDArray[np.bool_]) -> Self:
        """From each document's probability, and whether its prediction is correct."""
        order = np.argsort(-confidence, kind="stable")
        ranked = confidence[order]
        ends = np.flatnonzero(np.diff(ranked, append=-1))
        return cls(ranked[ends], ends + 1, np.cumsum(correct[order], dtype=np.int64)[ends])

    @property
    def documents(self) -> int:
        return int(self.answered.max(initial=0))

    def points(self, most: int = 100) -> list[OperatingPoint]:
        """Up to `most` points, evenly spaced in coverage."""
        if not self.documents:
            return []
        wanted = np.linspace(0, self.documents, most + 1)[1:]
        return [self._point(at) for at in np.unique(np.searchsorted(self.answered, wanted))]

    def for_precision(self, precision: float) -> OperatingPoint:
        """The point of greatest coverage whose accuracy is at least `precision`.

        One more mistake is counted than was seen, since the threshold is chosen on these same
        documents. Where too few documents allow that, the plain accuracy decides.

        Raises:
            InputError: No threshold reaches the precision.
        """
        for allowance in (1, 0):
            reached = np.flatnonzero(self.correct / (self.answered + allowance) >= precision)
            if len(reached):
                return self._point(reached[-1])
        if not self.documents:
            raise InputError(
                "--precision needs labelled validation documents, and this model was trained "
                "without any. Give --min-probability instead."
            )
        best = float((self.correct / self.answered).max())
        raise InputError(
            f"No threshold reaches a precision of {percent(precision)} on the model's "
            f"{counted(self.documents, 'validation document')}. The best is {percent(best)}: "
            "lower --precision."
        )

    def _point(self, at: int) -> OperatingPoint:
        answered = int(self.answered[at])
        accuracy = int(self.correct[at]) / answered
        return OperatingPoint(
            float(self.thresholds[at]), answered, answered / self.documents, accuracy
        )
