"""Accuracy against coverage on one split of a run."""

from textgraph_tui.analysis.review import Review
from textgraph_tui.labels.abstention import CoverageCurve


def coverage_curve(review: Review, split: str | None = None) -> CoverageCurve:
    """What each threshold on the probability would do to the split's stored predictions."""
    members = review.labelled(split)
    correct = review.labels[members] == review.predicted[members]
    return CoverageCurve.of(review.confidence[members], correct)
