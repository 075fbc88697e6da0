"""A model's scores on one split of its corpus, with their uncertainty."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.labels.metrics import (
    ClassCounts,
    Interval,
    accuracy_interval,
    f1_intervals,
)
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted, percent, percent_range

CROSS_VALIDATION = "cross-validation"
_MIN_DOCUMENTS = 30
_MAX_INTERVAL_WIDTH = 0.15


@dataclass(frozen=True)
class Score:
    """The scores of one split. Every interval is a 95% confidence interval.

    Attributes:
        accuracy: Subset accuracy, if multi-label.
        protocol: "transductive" if the model learnt from these texts, else "inductive". With few
            labels, the validation score is by "cross-validation" of the training labels.
        micro_f1: Only if multi-label.
        interval: Of the accuracy.
        baseline: The accuracy of always predicting the training split's majority class.
        leaked: How many of the documents have a copy or near-copy that the model trained on.
        accuracy_without_leaked: The accuracy on the others, if there are both kinds.
    """

    accuracy: float
    macro_f1: float
    documents: int
    protocol: str
    micro_f1: float | None = None
    interval: Interval = (0.0, 1.0)
    macro_f1_interval: Interval | None = None
    micro_f1_interval: Interval | None = None
    baseline: float | None = None
    leaked: int = 0
    accuracy_without_leaked: float | None = None

    @property
    def headline(self) -> float:
        """Accuracy, or micro-F1 if multi-label."""
        return self.accuracy if self.micro_f1 is None else self.micro_f1

    @property
    def headline_interval(self) -> Interval | None:
        return self.interval if self.micro_f1 is None else self.micro_f1_interval

    def to_json(self) -> dict[str, Any]:
        """The fields, without those about leaks unless the split has one."""
        fields = asdict(self)
        if not self.leaked:
            del fields["leaked"], fields["accuracy_without_leaked"]
        return fields

    def warnings(self, split: str) -> Iterator[str]:
        """Reasons not to take this score, of the split so named, at its face value."""
        measure = "accuracy" if self.micro_f1 is None else "subset accuracy"
        low, high = self.interval
        if self.documents < _MIN_DOCUMENTS or high - low > _MAX_INTERVAL_WIDTH:
            yield (
                f"The {split} set ({counted(self.documents, 'document')}) is too small to support "
                f"its score: the {measure} could be anywhere from {percent_range(self.interval)}."
            )
        elif self.baseline is not None and low <= self.baseline:
            yield (
                f"The {split} {measure}, {percent(self.accuracy)}, is not clearly above the "
                f"{percent(self.baseline)} of always predicting the majority class."
            )

    def leak_note(self, split: str) -> str | None:
        """The score without the leaked documents, in a sentence, if there are any."""
        if not self.leaked:
            return None
        if self.accuracy_without_leaked is None:
            return f"Every {split} document has a copy in training: this is no score on new text."
        return (
            f"Without the {counted(self.leaked, f'{split} document')} with a copy or near-copy in "
            f"training, {'subset ' * (self.micro_f1 is not None)}accuracy is "
            f"{percent(self.accuracy_without_leaked, 2)}."
        )


def score(request: TrainRequest, corpus: EncodedCorpus, members: Indices, chosen: Chosen) -> Score:
    """Score the decisions `chosen` (members, classes) for one split's documents, `members`."""
    actual, predicted = corpus.holds(members), csr_array(chosen, dtype=np.int64)
    predicted.resize(actual.shape)
    counts = ClassCounts.of(actual, predicted)
    correct = (actual != predicted).sum(axis=1) == 0
    groups, is_leaked = corpus.sampling_units(members), corpus.is_leaked(members)
    macro_interval, micro_interval = f1_intervals(actual, predicted, groups)
    is_multilabel = corpus.label_space.is_multilabel
    was_read = request.learns_from_unlabelled and corpus.nodes[members[0]] != NO_NODE
    return Score(
        accuracy=float(correct.mean()),
        macro_f1=counts.macro_f1,
        documents=len(members),
        protocol="transductive" if was_read else "inductive",
        micro_f1=counts.micro_f1 if is_multilabel else None,
        interval=accuracy_interval(correct, groups),
        macro_f1_interval=macro_interval,
        micro_f1_interval=micro_interval if is_multilabel else None,
        baseline=float(np.mean(corpus.labels[members] == majority_class(corpus))),
        leaked=int(is_leaked.sum()),
        accuracy_without_leaked=(
            float(correct[~is_leaked].mean()) if is_leaked.any() and not is_leaked.all() else None
        ),
    )


def majority_class(corpus: EncodedCorpus) -> int:
    """The most frequent training label, or with no training documents, that of the labelled."""
    labels = corpus.labels[corpus.splits == corpus.splits.min()]
    return int(np.bincount(labels).argmax())
