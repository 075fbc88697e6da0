"""Accuracy against coverage on one split of a run."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.classification.abstention import CoverageCurve
from textgraph_tui.training.samples import Sample

_POINTS = 100


@dataclass(frozen=True)
class RankedScores:
    """Means over the most confident documents, for ever larger shares of them.

    Attributes:
        split: The first held-out split with a score, or else "all".
        accuracy: It is empty if no labelled document is held out.
    """

    split: str
    coverage: list[float]
    confidence: list[float]
    accuracy: list[float]


def coverage_curve(scored: ScoredRun, split: str | None = None) -> CoverageCurve:
    """Measure what each threshold on the probability would do to a split's predictions."""
    sample = scored.sample(split)
    correct = scored.truth[sample.positions] == scored.predicted[sample.positions]
    return CoverageCurve.of(scored.confidence[sample.positions], correct, sample.weights)


def ranked_scores(scored: ScoredRun) -> RankedScores:
    """Average confidence and accuracy by coverage. It needs only the stored predictions."""
    split, *others = scored.scored_splits
    sample = scored.sample(split) if others else Sample.of(np.arange(len(scored.labels)))
    order = np.argsort(-scored.confidence[sample.positions], kind="stable")
    ranked, weights = sample.positions[order], sample.weights[order]
    ends = np.unique(np.ceil(np.linspace(0, len(ranked), _POINTS + 1)).astype(int))[1:] - 1
    mass = np.cumsum(weights)[ends]
    confidence, accuracy = (
        (np.cumsum(weights * each[ranked])[ends] / mass).tolist()
        for each in (scored.confidence, scored.truth == scored.predicted)
    )
    coverage = (mass / weights.sum()).tolist()
    if others:
        return RankedScores(split, coverage, confidence, accuracy)
    return RankedScores("all", coverage, confidence, [])
