"""Selective classification: answering only where the probability reaches a threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.metrics import Weights, wilson_lower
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
    """Accuracy against coverage, with a point for each distinct probability, highest first.

    Attributes:
        thresholds, answered, coverage, accuracy: As in an `OperatingPoint`.
        sizes: How many independent documents of equal weight the answered ones are worth.
    """

    thresholds: Floats
    answered: Indices
    coverage: NDArray[np.float64]
    accuracy: NDArray[np.float64]
    sizes: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        confidence: Floats,
        correct: NDArray[np.bool_],
        weights: Weights | None = None,
        design_effect: float = 1.0,
    ) -> Self:
        """Build the curve from each document's probability, and whether its prediction is correct.

        Args:
            weights: How much each document counts.
            design_effect: How many documents are worth one, because of their copies and groups.
        """
        order = np.argsort(-confidence, kind="stable")
        ranked = confidence[order]
        ends = np.flatnonzero(np.diff(ranked, append=-1))
        weights = np.ones(len(order)) if weights is None else weights[order]
        mass, right, squares = (
            np.cumsum(each, dtype=np.float64)[ends]
            for each in (weights, weights * correct[order], weights**2)
        )
        sizes = mass**2 / squares / design_effect
        return cls(ranked[ends], ends + 1, mass / mass.max(initial=0), right / mass, sizes)

    @property
    def documents(self) -> int:
        return int(self.answered.max(initial=0))

    def points(self, most: int = 100) -> list[OperatingPoint]:
        """Up to `most` points, evenly spaced in coverage."""
        if not self.documents:
            return []
        wanted = np.linspace(0, 1, most + 1)[1:] - 1e-12
        return [self._point(at) for at in np.unique(np.searchsorted(self.coverage, wanted))]

    def reaching(self, precision: float) -> OperatingPoint | None:
        """The point of greatest coverage that is shown to have at least this precision, if any.

        The lower limit of its accuracy's 95% Wilson interval must reach it. That limit is passed
        by chance one time in forty, which leaves room for the search among thresholds.
        """
        reached = np.flatnonzero(self._limits >= precision)
        return self._point(reached[-1]) if len(reached) else None

    def why_not(self, precision: float) -> str:
        """The reason that no point is `reaching` a precision, and the remedy."""
        if not self.documents:
            return (
                "--precision needs held-out labels that stand for new text, and this model has no "
                "score on any. Give --min-probability instead."
            )
        most = np.floor(1000 * self._limits.max()) / 1000
        return (
            f"The model's {counted(self.documents, 'held-out label')} cannot show that any "
            f"threshold reaches a precision of {percent(precision)}. The most that they show is "
            f"{percent(most)}: lower --precision, or label more."
        )

    @property
    def _limits(self) -> NDArray[np.float64]:
        return wilson_lower(self.accuracy.clip(0, 1), self.sizes)

    def _point(self, at: int) -> OperatingPoint:
        return OperatingPoint(
            float(self.thresholds[at]),
            int(self.answered[at]),
            float(self.coverage[at]),
            float(self.accuracy[at]),
        )
