"""Accuracy against coverage on one split of a run."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.analysis.review import Review
from textgraph_tui.labels.abstention import CoverageCurve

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
    members = review.labelled(split)
    correct = review.labels[members] == review.predicted[members]
    return CoverageCurve.of(review.confidence[members], correct)


def ranked_scores(review: Review) -> RankedScores:
    """A curve that every run has, since it needs only the stored predictions."""
    split, *others = review.scored_splits
    members = review.labelled(split) if others else np.arange(len(review.labels))
    ranked = members[np.argsort(-review.confidence[members], kind="stable")]
    counts = np.unique(np.ceil(np.linspace(0, len(ranked), _POINTS + 1)).astype(int))[1:]
    confidence, accuracy = (
        (np.cumsum(each[ranked], dtype=np.float64)[counts - 1] / counts).tolist()
        for each in (review.confidence, review.labels == review.predicted)
    )
    coverage = (counts / max(1, len(ranked))).tolist()
    if others:
        return RankedScores(split, coverage, confidence, accuracy)
    return RankedScores("all", coverage, confidence, [])
