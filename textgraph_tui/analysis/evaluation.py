"""A model's scores on new documents, with confidence intervals, and their drift."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.analysis.classes import ClassScore
from textgraph_tui.analysis.drift import Drift, detect_drift
from textgraph_tui.analysis.observations import Judgement, Observations
from textgraph_tui.classification.decision_rule import DecisionRule
from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.classification.metrics import (
    ClassCounts,
    Interval,
    membership,
    proportion_interval,
)
from textgraph_tui.errors import InputError
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.training.scores import LevelScore, Score, are_skewed
from textgraph_tui.utils.display import counted, percent

_MOST_BOOTSTRAPPED = 1_000_000


@dataclass(frozen=True)
class ClassEvaluation(ClassScore):
    """One class's scores. `interval` is the 95% interval of the recall."""

    interval: Interval
    precision_interval: Interval


@dataclass(frozen=True)
class ClassThreshold:
    """A class that is given from a `threshold` on, with its scores. No answer counts as a miss."""

    label: str
    threshold: float
    documents: int
    precision: float
    recall: float
    interval: Interval  # of the recall


@dataclass(frozen=True)
class Parents:
    """The share of the new documents that are given only a parent, and how often it is right."""

    coverage: float
    accuracy: float | None


@dataclass(frozen=True)
class Evaluation:
    """How a model does on some documents.

    The scores are over the scored documents that it answers, and are None if there are none.

    Attributes:
        documents: How many were given.
        labelled: How many of them have a label.
        trained_on: How many the model was trained on. They count in nothing below.
        unscored_labels: How many others have a label that was chosen, given to a group or made by
            a model. They count only for drift.
        scored: How many are left to be scored.
        coverage: The share of the new documents on which the model does not abstain.
        min_probability: The threshold for abstaining, if there is one.
        unknown_labels: How many documents have each label that the model has no class for.
            They count as mistakes.
        drift: None only for a model without statistics of its training data.
        accuracy: The subset accuracy, for a multi-label model.
        interval: Its 95% confidence interval.
        accuracy_without_abstaining: That of the best guess for every scored document.
        classes: The largest first.
        levels: The accuracy at each, from the top, if labels are paths.
        thresholds: The classes that `--recall` or `--threshold` named.
        parents: None unless labels are paths and the model may abstain. They are no part of
            `coverage`, nor of the scores.
        score: That of the likeliest labels, which a saved run has. The JSON leaves it out.
    """

    documents: int
    labelled: int
    trained_on: int
    unscored_labels: int
    scored: int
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
    levels: list[LevelScore] = field(default_factory=list)
    thresholds: list[ClassThreshold] = field(default_factory=list)
    parents: Parents | None = None
    score: Score | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The evaluation as `evaluate --json` prints it."""
        return {name: value for name, value in asdict(self).items() if name != "score"}

    @property
    def is_skewed(self) -> bool:
        """Whether the classes are so unequal that macro-F1 says more than accuracy."""
        sizes = np.array([each.documents for each in self.classes or ()], np.int64)
        return self.micro_f1 is None and are_skewed(sizes)

    @property
    def omissions(self) -> list[str]:
        """A sentence for each kind of document that the scores leave out."""
        sentences = []
        if self.trained_on:
            count = counted(self.trained_on, "document is", "documents are")
            sentences.append(f"{count} left out, as the model's training data or copies of it.")
        if self.unscored_labels:
            count = counted(self.unscored_labels, "label is", "labels are")
            sentences.append(f"{count} not scored, as chosen, given to a group or made by a model.")
        return sentences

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
            if not self.scored:
                failures.append(f"No document could be scored, so there is no {name}.")
            elif score is None:
                failures.append(f"No labelled document was answered, so there is no {name}.")
            elif score < least:
                failures.append(f"The {name} is {percent(score, 2)}, below {percent(least, 2)}.")
        if fail_on_drift and self.drift and self.drift.detected is not False:
            failures.append(self.drift.verdict)
        return failures


def summarize(model: StoredModel, observed: Observations, rule: DecisionRule) -> Evaluation:
    """Turn the totals of a model's predictions into scores and tests.

    Raises:
        InputError: There were no documents.
    """
    if not (observed.documents or observed.trained_on):
        raise InputError("There are no documents to evaluate. Check the file, and any --split.")
    outcomes, known = observed.outcomes, set(model.classes)
    labelled = Counter({each: count for each, count in outcomes.items() if each.labels is not None})
    unknown: Counter[str] = Counter()
    for outcome, count in labelled.items():
        unknown.update({name: count for name in outcome.labels or () if name not in known})
    names = model.classes + sorted(unknown)
    whole = plain = _score(labelled, names, model) if labelled else None
    if labelled and rule.class_thresholds:
        likeliest: Counter[Judgement] = Counter()
        for outcome, count in labelled.items():
            likeliest[outcome._replace(predicted=outcome.likeliest)] += count
        plain = _score(likeliest, names, model)
    drift, record = None, model.card.record
    if model.reference:
        own = record.test or record.validation
        own = own and (own.without_links or own)
        drift = detect_drift(model, model.reference, observed, plain, own)
    abstained = sum(count for each, count in outcomes.items() if not each.answered)
    evaluation = Evaluation(
        documents=observed.documents + observed.trained_on,
        labelled=observed.labelled,
        trained_on=observed.trained_on,
        unscored_labels=observed.unscored_labels,
        scored=labelled.total(),
        coverage=1 - abstained / max(observed.documents, 1),
        min_probability=rule.min_probability,
        unknown_labels=dict(unknown.most_common()),
        drift=drift,
        accuracy_without_abstaining=whole.accuracy if whole else None,
        thresholds=_thresholds(labelled, names, rule),
        parents=_parents(outcomes, rule),
        score=plain,
    )
    answered = Counter({each: count for each, count in labelled.items() if each.answered})
    if not (whole and answered):
        return evaluation
    score = whole if answered == labelled else _score(answered, names, model)
    counts = ClassCounts.of(*_indicators(answered, names), np.array(list(answered.values())))
    return replace(
        evaluation,
        accuracy=score.accuracy,
        interval=score.interval,
        macro_f1=score.macro_f1,
        macro_f1_interval=score.macro_f1_interval,
        micro_f1=score.micro_f1,
        micro_f1_interval=score.micro_f1_interval,
        levels=score.levels,
        classes=sorted(_classes(counts, names), key=lambda each: -each.documents),
    )


def _thresholds(
    labelled: Counter[Judgement], names: list[str], rule: DecisionRule
) -> list[ClassThreshold]:
    if not (labelled and rule.class_thresholds):
        return []
    actual = membership([each.labels or () for each in labelled], names)
    given = membership([each.predicted if each.answered else () for each in labelled], names)
    counts = ClassCounts.of(actual, given, np.array(list(labelled.values())))
    return [
        ClassThreshold(
            names[at],
            threshold,
            int(counts.actual[at]),
            float(counts.precision[at]),
            float(counts.recall[at]),
            proportion_interval(counts.right[at], counts.actual[at]),
        )
        for at, threshold in rule.class_thresholds.items()
    ]


def _parents(outcomes: Counter[Judgement], rule: DecisionRule) -> Parents | None:
    if not (rule.hierarchy and rule.parent_thresholds):
        return None
    given = scored = right = 0
    for outcome, count in outcomes.items():
        if outcome.parent is None:
            continue
        given += count
        if outcome.labels:
            scored += count
            right += count * rule.hierarchy.is_within(outcome.labels[0], outcome.parent)
    return Parents(given / max(outcomes.total(), 1), right / scored if scored else None)


def _score(outcomes: Counter[Judgement], names: list[str], model: StoredModel) -> Score:
    actual, predicted = _indicators(outcomes, names)
    weights = np.array(list(outcomes.values()))
    # The bootstrap needs rows to resample. Beyond so many, each row stands for several documents.
    repeats = np.ceil(weights * min(1, _MOST_BOOTSTRAPPED / outcomes.total())).astype(np.int64)
    rows = np.repeat(np.arange(len(weights)), repeats)
    score = Score.of(
        actual[rows],
        predicted[rows],
        multi_label=bool(model.thresholds),
        weights=(weights / repeats)[rows],
        hierarchy=Hierarchy.of(names, model.request.reading.hierarchy),
    )
    return replace(score, documents=outcomes.total())


def _indicators(outcomes: Counter[Judgement], names: list[str]) -> tuple[csr_array, csr_array]:
    actual = membership([each.labels or () for each in outcomes], names)
    return actual, membership([each.predicted for each in outcomes], names)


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
