"""A model's scores on new documents, with confidence intervals, and their drift."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from textgraph_tui.analysis.classes import ClassScore
from textgraph_tui.analysis.drift import Drift, detect_drift
from textgraph_tui.analysis.observations import Observations, Outcome
from textgraph_tui.errors import InputError
from textgraph_tui.labels.metrics import (
    ClassCounts,
    Interval,
    membership,
    proportion_interval,
)
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.predictions import Abstention
from textgraph_tui.training.scores import Score
from textgraph_tui.utils.display import percent

_MOST_BOOTSTRAPPED = 1_000_000


@dataclass(frozen=True)
class ClassEvaluation(ClassScore):
    """One class's scores. `interval` is the 95% interval of the recall."""

    interval: Interval
    precision_interval: Interval


@dataclass(frozen=True)
class Evaluation:
    """How a model does on some documents.

    The scores are over the labelled documents that it answers, and are None if there are none.

    Attributes:
        documents: How many were given.
        labelled: How many of them have a label.
        coverage: The share of the documents on which the model does not abstain.
        min_probability: The threshold for abstaining, if there is one.
        unknown_labels: How many documents have each label that the model has no class for.
            They count as mistakes.
        drift: None only for a model without statistics of its training data.
        accuracy: The subset accuracy, for a multi-label model.
        interval: Its 95% confidence interval.
        accuracy_without_abstaining: That of the best guess for every labelled document.
        classes: The largest first.
    """

    documents: int
    labelled: int
    coverage: float
    min_probability: float | None
    unknown_labels: dict[str, int]
    drift: Drift | None
    accuracy: float | None = None
    interval: Interval | None = None
    accuracy_without_abstaining: float | None = None
    macro_f1: float | None = None
    macro_f1_interval: Interval | None = None
    micro_f1: float | None = None
    micro_f1_interval: Interval | None = None
    classes: list[ClassEvaluation] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The evaluation as `evaluate --json` prints it."""
        return asdict(self)

    def failures(
        self,
        *,
        min_accuracy: float | None = None,
        min_macro_f1: float | None = None,
        fail_on_drift: bool = False,
    ) -> list[str]:
        """A sentence for each of these checks that the evaluation fails.

        Raises:
            InputError: A score is asked for, and no document has a label.
        """
        checks = (
            ("accuracy", self.accuracy, min_accuracy),
            ("macro-F1", self.macro_f1, min_macro_f1),
        )
        failures = []
        for name, score, least in checks:
            if least is None:
                continue
            if not self.labelled:
                raise InputError(
                    f"No document has a label, so the {name} cannot be checked. "
                    "Name the column of labels with --label-column."
                )
            if score is None:
                failures.append(f"No labelled document was answered, so there is no {name}.")
            elif score < least:
                failures.append(f"The {name} is {percent(score, 2)}, below {percent(least, 2)}.")
        if fail_on_drift and self.drift and self.drift.detected:
            failures.append(self.drift.verdict)
        return failures


def summarize(model: FittedModel, observed: Observations, rule: Abstention) -> Evaluation:
    """Turn the totals of a model's predictions into scores and tests.

    Raises:
        InputError: There were no documents.
    """
    if not observed.documents:
        raise InputError("There are no documents to evaluate. Check the file, and any --split.")
    outcomes, known = observed.outcomes, set(model.classes)
    labelled = Counter({each: count for each, count in outcomes.items() if each.labels is not None})
    unknown: Counter[str] = Counter()
    for outcome, count in labelled.items():
        unknown.update({name: count for name in outcome.labels or () if name not in known})
    evaluation = Evaluation(
        observed.documents,
        labelled.total(),
        sum(count for each, count in outcomes.items() if each.answered) / observed.documents,
        rule.min_probability,
        dict(unknown.most_common()),
        detect_drift(model, model.reference, observed) if model.reference else None,
        accuracy_without_abstaining=_correct(labelled) / labelled.total() if labelled else None,
    )
    answered = Counter({each: count for each, count in labelled.items() if each.answered})
    if not answered:
        return evaluation
    names = model.classes + sorted(unknown)
    actual = membership([each.labels or () for each in answered], names)
    predicted = membership([each.predicted for each in answered], names)
    weights = np.array(list(answered.values()))
    counts = ClassCounts.of(actual, predicted, weights)
    # The bootstrap needs rows to resample. Beyond so many, each row stands for several documents.
    repeats = np.ceil(weights * min(1, _MOST_BOOTSTRAPPED / answered.total())).astype(np.int64)
    rows = np.repeat(np.arange(len(weights)), repeats)
    multi_label = bool(model.thresholds)
    score = Score.of(
        actual[rows], predicted[rows], multi_label=multi_label, weights=(weights / repeats)[rows]
    )
    return replace(
        evaluation,
        accuracy=score.accuracy,
        interval=score.interval,
        macro_f1=score.macro_f1,
        macro_f1_interval=score.macro_f1_interval,
        micro_f1=score.micro_f1,
        micro_f1_interval=score.micro_f1_interval,
        classes=sorted(_classes(counts, names), key=lambda each: -each.documents),
    )


def _correct(outcomes: Counter[Outcome]) -> int:
    return sum(
        count for each, count in outcomes.items() if set(each.labels or ()) == set(each.predicted)
    )


def _classes(counts: ClassCounts, names: list[str]) -> list[ClassEvaluation]:
    precision, recall, f1 = counts.precision, counts.recall, counts.f1
    return [
        ClassEvaluation(
            names[at],
            int(counts.actual[at]),
            int(counts.actual[at] - counts.right[at]),
            float(precision[at]),
            float(recall[at]),
            float(f1[at]),
            proportion_interval(counts.right[at], counts.actual[at]),
            proportion_interval(counts.right[at], counts.predicted[at]),
        )
        for at in counts.present
    ]
