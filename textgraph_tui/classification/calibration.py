"""Turning a linear model's margins into probabilities."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from textgraph_tui.classification.label_spaces import (
    MULTICLASS,
    MULTILABEL,
    Decisions,
    Labels,
    LabelSpace,
)
from textgraph_tui.utils.arrays import Floats

_MAX_POWER = 0.8
_MAX_LOG_ODDS = 14
_POOLS = 20
_SCALES, _RATIOS_WITH_PRIOR = (0.1, 50), (0.05, 20)


@dataclass(frozen=True)
class TemperatureScaling:
    """Logits times scale / (1 + margin)^power, where the margin is between the top two classes.

    One temperature for all is underconfident at small margins, and overconfident at large ones.
    """

    scale: float = 1.0
    power: float = 0.0

    def factors(self, logits: Floats) -> Floats:
        """A column, with what multiplies each document's logits."""
        if not self.power:
            return np.full((len(logits), 1), self.scale, np.float32)
        ranked = np.partition(logits, -2, axis=1)
        return self._factors_at(ranked[:, -1:] - ranked[:, -2:-1])

    @classmethod
    def fit(cls, logits: Floats, targets: Decisions) -> Self:
        """Minimise the log loss of the top class's confidence on these held-out labels."""
        is_right = np.take_along_axis(targets, logits.argmax(axis=1)[:, None], axis=1)
        wanted = MULTILABEL.smoothed(is_right)
        ranked = np.sort(logits, axis=1)
        leads, gaps = ranked[:, -1:] - ranked[:, -2:-1], ranked[:, :-1] - ranked[:, -2:-1]
        # The less likely classes count only as a sum, so they are pooled in ever larger groups.
        edges = np.unique(np.geomspace(1, gaps.shape[1] + 1, _POOLS + 1).round().astype(int)) - 1
        sizes = np.diff(edges).astype(np.float32)
        gaps = np.add.reduceat(gaps[:, ::-1], edges[:-1], axis=1) / sizes
        typical = 1 + float(np.median(leads))

        def parameters(point: tuple[float, float]) -> tuple[float, float]:
            """Scale and power, from the log of the factor at the median lead, and the power."""
            power = min(max(point[1], 0), _MAX_POWER)
            return min(max(math.exp(point[0]) * typical**power, 0.3), 5), power

        @cache
        def loss(point: tuple[float, float]) -> float:
            factors = cls(*parameters(point))._factors_at(leads)
            log_odds = factors * leads - np.log(np.exp(factors * gaps) @ sizes)[:, None]
            return MULTILABEL.total_loss(log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS), wanted)

        # A compass search takes less time than importing scipy.optimize does.
        best, step = (0.0, 0.125), 0.25
        while step > 0.003:
            moves = (0, 0), (step, 0), (-step, 0), (0, step), (0, -step)
            found = min(((best[0] + across, best[1] + up) for across, up in moves), key=loss)
            best, step = found, step / 2 if found == best else step
        return cls(*parameters(best))

    def _factors_at(self, leads: Floats) -> Floats:
        return np.asarray(self.scale / (1 + leads) ** self.power, np.float32)


def fitted_scale(
    logits: Floats,
    labels: Labels,
    label_space: LabelSpace,
    weights: Floats | None = None,
    prior: tuple[float, float] | None = None,
) -> float:
    """The inverse temperature with the least loss on these held-out labels.

    Args:
        weights: How much each document counts, relative to the others.
        prior: The median of a log-normal prior, and the deviation of its logarithm. With none,
            the targets are smoothed, so that the scale stays finite on separable data.
    """
    chosen = label_space.targets(labels, logits.shape[1])
    targets = chosen.astype(np.float32) if prior else label_space.smoothed(chosen)
    if weights is not None and len(weights):
        assert not label_space.is_multilabel  # whose loss is not linear in its targets
        # They then sum to the effective sample size.
        targets = targets * (weights * weights.sum() / (weights @ weights))[:, None]
    return scale_for_targets(logits, targets, label_space, prior)


def scale_for_targets(
    logits: Floats,
    targets: Floats,
    label_space: LabelSpace,
    prior: tuple[float, float] | None = None,
) -> float:
    """`fitted_scale` for soft targets, documents by classes."""
    from scipy.optimize import minimize_scalar

    median, deviation = prior or (1, math.inf)

    def loss(log_scale: float) -> float:
        penalty = ((log_scale - math.log(median)) / deviation) ** 2 / 2
        return label_space.total_loss(math.exp(log_scale) * logits, targets) + penalty

    bounds = np.log(median * np.array(_RATIOS_WITH_PRIOR if prior else _SCALES))
    return math.exp(minimize_scalar(loss, bounds=bounds).x)


def scale_for_confidence(
    logits: Floats, confidence: float, summary: Callable[[Floats], Any] = np.mean
) -> float:
    """The inverse temperature at which the top probability has this mean, or other `summary`."""
    from scipy.optimize import minimize_scalar

    def gap(log_scale: float) -> float:
        probabilities = MULTICLASS.probabilities(np.float32(np.exp(log_scale)) * logits)
        return abs(float(summary(probabilities.max(axis=1))) - confidence)

    return float(np.exp(minimize_scalar(gap, bounds=(-4, 2)).x))
