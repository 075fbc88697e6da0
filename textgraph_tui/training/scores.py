"""A score: how well some predictions match their labels, and how far that can be trusted."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.classification.metrics import Interval, Weights, accuracy_interval, f1_scores
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted, percent, percent_range

INDUCTIVE, TRANSDUCTIVE, CROSS_VALIDATION = "inductive", "transductive", "cross-validation"
_MIN_DOCUMENTS = 30
_MAX_INTERVAL_WIDTH = 0.15
# Classes are skewed if the largest has this share, and is this many times the size of the smallest.
_SKEWED_SHARE, _SKEWED_RATIO = 0.6, 3


@dataclass(frozen=True)
class LevelScore:
    """The accuracy of the first `level` steps of labels that are paths."""

    level: int
    accuracy: float
    interval: Interval


@dataclass(frozen=True)
class Score:
    """The scores of some documents. Every interval is a 95% confidence interval.

    Attributes:
        accuracy: Subset accuracy, if multi-label.
        protocol: "transductive" if the model learnt from these texts, else "inductive"; or
            "cross-validation", where each fold was predicted from the other folds' labels.
        micro_f1: Only if multi-label.
        interval: Of the accuracy.
        baseline: The accuracy of always predicting the training split's majority class.
        macro_f1_baseline: Its macro-F1.
        is_skewed: Whether one class so outnumbers the others that the headline is macro-F1.
        levels: From the top, if labels are paths.
        is_weighted: Whether the documents are weighted to the classes' shares in a pool.
        leaked: How many of the split's documents have a copy or near-copy that the model trained
            on. They are not scored, unless a paper's protocol scores them.
        accuracy_without_leaked, accuracy_with_leaked: The accuracy either way, if any leaked.
        corrected: How many of the documents a person has corrected or excluded since. The scores
            are against the labels that they had before.
        with_corrections: The scores against the corrected labels.
        without_links: The scores of the same documents without their links, which is how a model
            file gets them.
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
    is_weighted: bool = False
    leaked: int = 0
    accuracy_without_leaked: float | None = None
    accuracy_with_leaked: float | None = None
    corrected: int = 0
    with_corrections: "Score | None" = None
    without_links: "Score | None" = None
    macro_f1_baseline: float | None = None
    is_skewed: bool = False
    levels: list[LevelScore] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        actual: csr_array,
        predicted: csr_array,
        *,
        multi_label: bool,
        groups: Indices | None = None,
        weights: Weights | None = None,
        pools: Indices | None = None,
        hierarchy: Hierarchy | None = None,
    ) -> Self:
        """Score one document or more.

        `hierarchy` is that of the columns. The other arguments are those of `f1_scores`.
        """
        correct = are_correct(actual, predicted)
        macro, micro = f1_scores(actual, predicted, groups, weights, pools)
        levels = []
        for level, folding in enumerate(hierarchy.foldings if hierarchy else (), start=1):
            right = are_correct(*((each @ folding).astype(bool) for each in (actual, predicted)))
            accuracy = float(np.average(right, weights=weights))
            levels.append(LevelScore(level, accuracy, accuracy_interval(right, groups, weights)))
        return cls(
            accuracy=float(np.average(correct, weights=weights)),
            macro_f1=macro.value,
            documents=len(correct),
            protocol=INDUCTIVE,
            micro_f1=micro.value if multi_label else None,
            interval=accuracy_interval(correct, groups, weights),
            macro_f1_interval=macro.interval,
            micro_f1_interval=micro.interval if multi_label else None,
            levels=levels,
        )

    @property
    def measure(self) -> str:
        """The name of the headline: a measure that always predicting the majority cannot win."""
        if self.micro_f1 is not None:
            return "micro-F1"
        return "macro-F1" if self.is_skewed else "accuracy"

    @property
    def headline(self) -> float:
        if self.micro_f1 is not None:
            return self.micro_f1
        return self.macro_f1 if self.is_skewed else self.accuracy

    @property
    def headline_interval(self) -> Interval | None:
        if self.micro_f1 is not None:
            return self.micro_f1_interval
        return self.macro_f1_interval if self.is_skewed else self.interval

    @property
    def headline_baseline(self) -> float | None:
        """The headline of always predicting the majority class, unless multi-label."""
        if self.micro_f1 is not None:
            return None
        return self.macro_f1_baseline if self.is_skewed else self.baseline

    def to_json(self) -> dict[str, Any]:
        """The fields, less those about levels, leaks, corrections and links if there are none."""
        fields = asdict(self) | {"headline": self.measure.lower().replace("-", "_")}
        del fields["is_skewed"]
        if not self.levels:
            del fields["levels"]
        if not self.leaked:
            del fields["leaked"], fields["accuracy_without_leaked"], fields["accuracy_with_leaked"]
        if not self.corrected:
            del fields["corrected"]
        for name in ("with_corrections", "without_links"):
            del fields[name]
            if other := getattr(self, name):
                fields[name] = other.to_json()
        return fields

    def warnings(self, split: str) -> Iterator[str]:
        """Reasons not to take this score, of the split so named, at its face value."""
        name, value, baseline = self._accuracy_name, self.accuracy, self.baseline
        low, high = self.interval
        if self.is_skewed and self.macro_f1_interval:
            name, value, baseline = self.measure, self.macro_f1, self.macro_f1_baseline
            low, high = self.macro_f1_interval
        if self.documents < _MIN_DOCUMENTS or high - low > _MAX_INTERVAL_WIDTH:
            lack = "has too few of its rare classes" if self.is_skewed else "is too small"
            yield (
                f"The {split} set ({counted(self.documents, 'document')}) {lack} to support "
                f"its score: the {name} could be anywhere from {percent_range((low, high))}."
            )
        elif baseline is not None and low <= baseline:
            yield (
                f"The {split} {name}, {percent(value)}, is not clearly "
                f"above the {percent(baseline)} of always predicting the majority class."
            )

    def notes(self, split: str) -> Iterator[str]:
        """A sentence for each other way in which the split so named could have been scored."""
        if self.is_weighted:
            yield (
                f"The labels are no random sample of the pool, so the {split} score weights each "
                "class by its estimated share there. Labels from `textgraph label --random` would "
                "give a closer figure."
            )
        if self.leaked:
            yield self._leak_note(split)
        if other := self.with_corrections:
            yield (
                f"The {split} score is against the labels as they were before "
                f"{counted(self.corrected, 'correction')}. Against the corrected labels, "
                f"{self._accuracy_name} is {percent(other.accuracy, 2)}, which is high if mostly "
                "the model's mistakes were looked at."
            )
        if other := self.without_links:
            yield (
                f"For a text without links, as a model file gets it, {split} "
                f"{self._accuracy_name} is {percent(other.accuracy, 2)}."
            )

    @property
    def _accuracy_name(self) -> str:
        return "accuracy" if self.micro_f1 is None else "subset accuracy"

    def _leak_note(self, split: str) -> str:
        leaked = f"{counted(self.leaked, f'{split} document')} with a copy or near-copy in training"
        if self.accuracy_without_leaked is None:
            return f"Every {split} document has a copy in training: this is no score on new text."
        if self.accuracy_with_leaked in (None, self.accuracy):
            without = percent(self.accuracy_without_leaked, 2)
            return f"Without the {leaked}, {self._accuracy_name} is {without}."
        return (
            f"The score leaves out the {leaked}. With them, {self._accuracy_name} would be "
            f"{percent(self.accuracy_with_leaked, 2)}."
        )


def are_skewed(sizes: NDArray[Any]) -> bool:
    """Whether classes of these sizes are so unequal that accuracy says little of the rare ones."""
    sizes = sizes[sizes > 0]
    least = max(_SKEWED_SHARE * sizes.sum(), _SKEWED_RATIO * sizes.min(initial=sizes.sum()))
    return bool(len(sizes) and sizes.max() >= least)


def are_correct(actual: csr_array, predicted: csr_array) -> NDArray[np.bool_]:
    """Whether each row of two label indicator matrices is the same in both."""
    return np.asarray((actual != predicted).sum(axis=1) == 0)
