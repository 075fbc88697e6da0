"""How much of a run's score rests on some documents, by which findings are ranked.

The measure is macro-F1 on the first scored split, so that a rare class counts as much as a large.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.classification.metrics import ClassCounts
from textgraph_tui.training.samples import Sample
from textgraph_tui.utils.arrays import Indices


def gain_if_right(scored: ScoredRun, positions: Iterable[int]) -> float:
    """How far macro-F1 would rise if these documents were predicted correctly."""
    sample, fixed = scored.sample(), scored.predicted.copy()
    chosen = np.fromiter(positions, np.intp)
    fixed[chosen] = scored.truth[chosen]
    before = _counts(scored, sample, scored.predicted)
    return _mean_rise(before, _counts(scored, sample, fixed).f1)


def loss_without(scored: ScoredRun, positions: Iterable[int]) -> float:
    """How far macro-F1 would fall if these documents, which may flatter it, were not scored."""
    sample = scored.sample()
    others = sample.where(~np.isin(sample.positions, np.fromiter(positions, np.intp)))
    before = _counts(scored, sample, scored.predicted)
    return max(0.0, -_mean_rise(before, _counts(scored, others, scored.predicted).f1))


def _counts(scored: ScoredRun, sample: Sample, predicted: Indices) -> ClassCounts:
    truth, given = scored.truth[sample.positions], predicted[sample.positions]
    return ClassCounts.of(scored.membership[truth], scored.membership[given], sample.weights)


def _mean_rise(before: ClassCounts, f1: NDArray[np.float64]) -> float:
    return float((f1 - before.f1).sum() / max(len(before.present), 1))
