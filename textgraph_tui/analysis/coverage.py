"""Accuracy against coverage on one split of a run."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.analysis.scored_run import Review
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


def coverage_curve(review: Review, split: str | None = None) -> CoverageCurve:
    """What each threshold on the probability would do to the split's stored predictions."""
    sample = review.sample(split)
    correct = review.truth[sample.positions] == review.predicted[sample.positions]
    return CoverageCurve.of(review.confidence[sample.positions], correct, sample.weights)


def ranked_scores(review: Review) -> RankedScores:
    """A curve that every run has, since it needs only the stored predictions."""
    split, *others = review.scored_splits
    sample = review.sample(split) if others else Sample.of(np.arange(len(review.labels)))
    order = np.argsort(-review.confidence[sample.positions], kind="stable")
    ranked, weights = sample.positions[order], sample.weights[order]
    ends = np.unique(np.ceil(np.linspace(0, len(ranked), _POINTS + 1)).astype(int))[1:] - 1
    mass = np.cumsum(weights)[ends]
    confidence, accuracy = (
        (np.cumsum(weights * each[ranked])[ends] / mass).tolist()
        for each in (review.confidence, review.truth == review.predicted)
    )
    coverage = (mass / weights.sum()).tolist()
    if others:
        return RankedScores(split, coverage, confidence, accuracy)
    return RankedScores("all", coverage, confidence, [])
