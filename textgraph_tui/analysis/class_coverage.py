"""One class's precision against its recall, and the operating points that a run can offer."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.classification.decision_rule import DecisionRule
from textgraph_tui.classification.labels import is_catch_all
from textgraph_tui.classification.recall import (
    ClassExamples,
    ClassPoint,
    Examples,
    precision_recall_curve,
)
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.errors import InputError
from textgraph_tui.training.evidence import held_out_predictions
from textgraph_tui.training.operating_point import class_number
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.display import counted, one_line, percent

_RECALLS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)
_USUAL_RECALL = 0.9
_LEAST_USEFUL_RECALL = 0.8  # with too few examples to show it, thresholds are offered instead
# Shares of a pool. Chosen examples are the easy ones, so the rest lie below the lowest of them.
_SHARES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Offer:
    """An operating point for one class.

    Attributes:
        settings: The flag that gives it. With none, the model gives its likeliest label.
        promised: The recall that the flag keeps on new text, if that can be shown.
        point: What it does to the labelled examples, with what the model gives anyway.
    """

    settings: AbstentionSettings
    promised: float | None
    point: ClassPoint


@dataclass(frozen=True)
class ClassCoverage:
    """What thresholds on one class's probability would do.

    Attributes:
        examples: How many of the class's documents the recalls are measured on.
        points: The precision-recall curve.
        offers: The model as it is, and then ever higher recalls.
        caveat: Why the recalls promise nothing, or why no higher one is offered.
    """

    label: str
    examples: int
    points: list[ClassPoint]
    offers: list[Offer]
    caveat: str | None


def class_curve(
    scored: ScoredRun, label: str, split: str | None = None
) -> tuple[list[ClassPoint], str | None]:
    """One class's precision-recall curve on a split, and any caveat.

    By default it is the first scored split, unless that has few examples and the class has more
    that were chosen.

    Raises:
        InputError: The model has no such class, or there is no example to measure on.
    """
    number, sample = class_number(_plain_rule(scored), label), scored.sample(split)
    is_member = scored.having(label, scored.truth[sample.positions])
    if split is None:
        held_out = int(is_member.sum()) if scored.run.record.scores else 0
        is_few = Examples(np.ones(held_out, np.float32), held_out).lacking(_LEAST_USEFUL_RECALL)
        if is_few and len(_cross_validated(scored, label)[0]) > held_out:
            coverage = class_coverage(scored, label)
            return coverage.points, coverage.caveat
    if not is_member.any():
        raise InputError(
            f"No {split or scored.scored_splits[0]} document is of the class {one_line(label, 60)}."
            " Choose another --split."
        )
    probabilities = scored.run.probabilities[sample.positions, number]
    return precision_recall_curve(probabilities, is_member, sample.weights), scored.caveat(split)


def class_coverage(scored: ScoredRun, label: str) -> ClassCoverage:
    """The recalls that `--recall` can keep for a class, or if there are few, some thresholds."""
    rule, corpus, run = _plain_rule(scored), scored.corpus, scored.run
    number = class_number(rule, label)
    sample, probabilities, chosen = held_out_predictions(
        rule, corpus, run.predictions, run.record.request
    )
    is_member = scored.having(label, scored.truth[sample.positions])
    targets = is_member[:, None] & (np.arange(corpus.classes) == number)
    groups = corpus.sampling_units(sample.positions)
    examples = ClassExamples.of(probabilities, targets, chosen, groups).of_class(number)
    shortfall = None
    if lacking := examples.lacking(_USUAL_RECALL):
        shortfall = (
            f"To promise {percent(_USUAL_RECALL, 0)} takes {counted(lacking, 'more example')}, "
            "from texts drawn at random."
        )
    if examples.most_recall < _LEAST_USEFUL_RECALL:
        return _from_chosen(scored, label, shortfall)

    own, weights = probabilities[:, number], sample.weights

    def point(threshold: float) -> ClassPoint:
        is_given = chosen[:, number] | (own >= threshold)
        given, found = weights[is_given].sum(), weights[is_given & is_member].sum()
        shares = given / weights.sum(), found / given if given else 0, found / (weights @ is_member)
        return ClassPoint(threshold, int(is_given.sum()), *map(float, shares))

    offers = [Offer(AbstentionSettings(), None, point(np.inf))]
    for recall in _RECALLS:
        if (threshold := examples.threshold(recall)) is not None:
            offer = Offer(AbstentionSettings(recall=f"{label}={recall}"), recall, point(threshold))
            if len(offers) > 1 and offers[-1].point.given == offer.point.given:
                offers.pop()
            offers.append(offer)
    points = precision_recall_curve(own, is_member, weights)
    return ClassCoverage(label, int(is_member.sum()), points, offers, shortfall)


def given_documents(scored: ScoredRun, label: str, threshold: float) -> Indices:
    """The held-out and unlabelled documents that would be given a class, the least likely first."""
    probabilities = scored.run.probabilities[:, class_number(_plain_rule(scored), label)]
    is_given = (probabilities >= threshold) | scored.having(label, scored.predicted)
    given = np.flatnonzero(is_given & (scored.is_held_out | (scored.labels == NO_LABEL)))
    return given[np.argsort(probabilities[given], kind="stable")]


def classes_by_rarity(scored: ScoredRun) -> list[str]:
    """The model's classes, the least often predicted first, and a catch-all last."""
    names = scored.corpus.class_names
    counts = np.bincount(scored.predicted, minlength=len(scored.answers)) @ scored.membership
    return sorted(names, key=lambda name: (is_catch_all(name), counts[names.index(name)]))


def _from_chosen(scored: ScoredRun, label: str, shortfall: str | None) -> ClassCoverage:
    """Thresholds by the examples that they find, however those came to be labelled."""
    rule, corpus = _plain_rule(scored), scored.corpus
    number, (examples, is_found) = class_number(rule, label), _cross_validated(scored, label)
    if not len(examples):
        return ClassCoverage(label, 0, [], [], shortfall)
    is_pool = corpus.splits == Split.UNLABELLED
    pool = scored.run.probabilities[is_pool if corpus.scoring.has_pool and is_pool.any() else ...]
    own, is_usual = pool[:, number], rule.chosen(pool)[:, number]

    def point(threshold: float, *, alone: bool = False) -> ClassPoint:
        is_given = (own >= threshold) | (is_usual & (not alone))
        recall = np.mean((examples >= threshold) | (is_found & (not alone)))
        return ClassPoint(
            threshold, int(is_given.sum()), float(is_given.mean()), None, float(recall)
        )

    ranked = np.sort(examples)[::-1]
    thresholds = [ranked[int(np.ceil(each * len(ranked))) - 1] for each in (*_RECALLS, 1)]
    thresholds += [each for each in np.quantile(own, 1 - np.array(_SHARES)) if each < ranked[-1]]
    offers = [Offer(AbstentionSettings(), None, point(np.inf))]
    for threshold in filter(None, map(_rounded_down, thresholds)):
        reached = point(threshold)
        if replace(reached, threshold=0) != replace(offers[-1].point, threshold=0):
            offers.append(
                Offer(AbstentionSettings(threshold=f"{label}={threshold}"), None, reached)
            )
    points = [point(each, alone=True) for each in np.unique(examples)[::-1].tolist()]
    caveat = (
        f"The recall is of {counted(len(examples), 'labelled example')}, each predicted "
        "without its label. On new text it can be far lower, above all if they were hunted. "
        f"{shortfall}"
    )
    return ClassCoverage(label, len(examples), points, offers, caveat)


def _cross_validated(scored: ScoredRun, label: str) -> tuple[Floats, NDArray[np.bool_]]:
    """The class's probability for each example that was held out, and whether it was given."""
    rule, corpus, folds = _plain_rule(scored), scored.corpus, scored.run.predictions.out_of_fold
    is_example = scored.having(label, scored.labels) & (corpus.scoring.origins != Origin.MODEL)
    probabilities = scored.run.probabilities[is_example & scored.is_held_out]
    if folds and len(folds.nodes):
        more = (is_example & ~scored.is_held_out)[folds.nodes]
        probabilities = np.vstack([probabilities, folds.probabilities[more]])
    number = class_number(rule, label)
    return probabilities[:, number], rule.chosen(probabilities)[:, number]


def _plain_rule(scored: ScoredRun) -> DecisionRule:
    return DecisionRule(scored.corpus.class_names, scored.run.thresholds)


def _rounded_down(probability: float) -> float:
    """To three significant digits, so that it is short to type and loses no example."""
    if probability <= 0:
        return 0.0
    unit = 10.0 ** (np.floor(np.log10(probability)) - 2)
    return float(f"{np.floor(probability / unit) * unit:.3g}")
