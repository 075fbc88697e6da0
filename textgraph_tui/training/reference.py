"""The reference distribution: what new text and its predictions are compared with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.abstention import CoverageCurve
from textgraph_tui.classification.metrics import Weights
from textgraph_tui.classification.recall import ClassExamples
from textgraph_tui.training.novelty import NoveltyScale, TextProfile
from textgraph_tui.utils.arrays import (
    Arrays,
    Floats,
    Indices,
    fields_as_arrays,
    prefixed,
    under,
    with_scalars,
)

LEAST_REFERENCE = 100  # documents. With fewer, to find no drift says little.


@dataclass(frozen=True)
class HeldOutSignals:
    """Predictions for documents that stand for new text.

    Attributes:
        confidence: The probability of each document's predicted label.
        signals: Documents by the signals of novelty.
        unknown_shares: The share of each document's tokens that are unknown.
        class_counts: How often each class was predicted.
        label_counts: How many held-out labels are of each class, and then of none. They are all 0
            unless the labels are a random sample of the data.
        is_unseen: False if there were only documents that the model was fitted to. It is surer of
            those than of any new ones.
        is_in_graph: Whether it learnt from their texts, though not from their labels. That makes
            it surer too.
    """

    confidence: Floats
    signals: NDArray[np.float64]
    unknown_shares: Floats
    class_counts: Indices
    label_counts: Indices
    is_unseen: bool
    is_in_graph: bool = False


@dataclass(frozen=True)
class WordCounts:
    """For each word of the vocabulary, how many of so many documents contain it.

    Attributes:
        most_hidden: How many may contain a word that was withheld or not kept, and so has a 0.
    """

    documents: int
    frequency: NDArray[np.int64]
    most_hidden: int


@dataclass(frozen=True)
class Evidence:
    """Predictions for true labels that were not learnt, in random order.

    Attributes:
        confidence, correct, weights, design_effect: As `CoverageCurve.of` takes them.
        parent_confidence, parent_correct: Likewise for the predicted class's parents, documents by
            levels, if the classes have any.
        probabilities: Those of every class, for the first documents only, since they are large.
        targets: Those documents' labels as packed bits. The last stands for any that is no class.
    """

    confidence: Floats
    correct: NDArray[np.bool_]
    weights: Weights
    design_effect: float
    parent_confidence: Floats | None = None
    parent_correct: NDArray[np.bool_] | None = None
    probabilities: NDArray[np.float16] | None = None
    targets: NDArray[np.uint8] | None = None

    def curve(self) -> CoverageCurve:
        return CoverageCurve.of(self.confidence, self.correct, self.weights, self.design_effect)

    def first(self, count: int) -> Self:
        """The evidence of so many of the documents."""
        fields = vars(self).items()
        return type(self)(
            **{name: each[:count] if np.ndim(each) else each for name, each in fields}
        )


@dataclass(frozen=True)
class Reference:
    """All that novelty, `--precision`, `--recall` and drift need to know of the training data."""

    profile: TextProfile
    held_out: HeldOutSignals
    evidence: Evidence
    words: WordCounts
    examples: ClassExamples | None  # a file of format 1 has none

    @cached_property
    def novelty(self) -> NoveltyScale:
        return NoveltyScale(self.held_out.signals)

    def state_dict(self) -> Arrays:
        return {
            **prefixed("profile", self.profile.state_dict()),
            **prefixed("held_out", fields_as_arrays(self.held_out)),
            **prefixed("evidence", fields_as_arrays(self.evidence)),
            **prefixed("words", fields_as_arrays(self.words)),
            **prefixed("examples", fields_as_arrays(self.examples) if self.examples else {}),
        }

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(
            TextProfile.restore(under("profile", state)),
            HeldOutSignals(**with_scalars(under("held_out", state), "is_unseen", "is_in_graph")),
            Evidence(**with_scalars(under("evidence", state), "design_effect")),
            WordCounts(**with_scalars(under("words", state), "documents", "most_hidden")),
            ClassExamples(**examples) if (examples := under("examples", state)) else None,
        )


def with_fewer_probabilities(state: Arrays, most_bytes: float) -> Arrays:
    """A reference's state, with only so much of what `--precision` beside `--recall` needs."""
    if (probabilities := state.get("evidence.probabilities")) is None or not len(probabilities):
        return state
    count = int(most_bytes // probabilities[0].nbytes)
    keys = "evidence.probabilities", "evidence.targets"
    return state | {key: state[key][:count] for key in keys}
