"""The reference distribution: what new text and its predictions are compared with."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.labels.abstention import CoverageCurve
from textgraph_tui.training.novelty import NoveltyScale, TextProfile
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under


@dataclass(frozen=True)
class HeldOut:
    """Predictions for documents whose labels the model had not learnt.

    Attributes:
        confidence: The probability of each document's predicted label.
        correct: Whether it was right, for the first documents: those of the validation split.
        signals: Documents by the signals of novelty.
        unknown_shares: The share of each document's tokens that are unknown.
        class_counts: How often each class was predicted.
    """

    confidence: Floats
    correct: NDArray[np.bool_]
    signals: NDArray[np.float64]
    unknown_shares: Floats
    class_counts: Indices


@dataclass(frozen=True)
class Reference:
    """All that novelty, `--precision` and drift need to know of the training data."""

    profile: TextProfile
    held_out: HeldOut
    # With no validation split: the "confidence" and "correct" of cross-validated predictions.
    out_of_fold: Arrays = field(default_factory=dict)

    @cached_property
    def novelty(self) -> NoveltyScale:
        return NoveltyScale(self.held_out.signals)

    @cached_property
    def coverage_curve(self) -> CoverageCurve:
        """Accuracy against coverage on the validation split, or else by cross-validation."""
        if self.out_of_fold:
            return CoverageCurve.of(self.out_of_fold["confidence"], self.out_of_fold["correct"])
        correct = self.held_out.correct
        return CoverageCurve.of(self.held_out.confidence[: len(correct)], correct)

    def state_dict(self) -> Arrays:
        held_out = self.held_out
        return prefixed("profile", self.profile.state_dict()) | {
            "confidence": held_out.confidence,
            "correct": held_out.correct,
            "signals": held_out.signals,
            "unknown_shares": held_out.unknown_shares,
            "class_counts": held_out.class_counts,
            **prefixed("out_of_fold", self.out_of_fold),
        }

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        keys = "confidence", "correct", "signals", "unknown_shares", "class_counts"
        held_out = HeldOut(*(state[key] for key in keys))
        return cls(
            TextProfile.restore(under("profile", state)), held_out, under("out_of_fold", state)
        )
