"""Choosing a decision rule's thresholds from held-out labels, for `--precision` and `--recall`."""

import math
from dataclasses import replace

import numpy as np

from textgraph_tui.classification.abstention import CoverageCurve
from textgraph_tui.classification.decision_rule import DecisionRule
from textgraph_tui.classification.metrics import accuracy_interval
from textgraph_tui.classification.recall import Examples
from textgraph_tui.errors import InputError
from textgraph_tui.training.reference import Evidence, Reference
from textgraph_tui.utils.display import counted, listing, percent, quoted

_NEVER = math.nextafter(1, 2)  # a threshold that no probability reaches


def class_number(rule: DecisionRule, name: str) -> int:
    """A class's column among the probabilities. Raises InputError if the model lacks it."""
    if name not in rule.classes:
        raise InputError(f"The model has no class {quoted(name)}. It has: {listing(rule.classes)}.")
    return rule.classes.index(name)


def for_recalls(
    rule: DecisionRule, recalls: dict[str, float], reference: Reference
) -> DecisionRule:
    """Add the thresholds at which each of these classes is shown to have its recall.

    Raises:
        InputError: The held-out examples cannot show one of them.
    """
    numbers = {name: class_number(rule, name) for name in recalls}
    if reference.examples is None:
        raise InputError("This model file is too old for --recall. Export it again from its run.")
    thresholds, sentences = dict(rule.class_thresholds), [rule.rationale]
    for name, recall in recalls.items():
        others = () if rule.thresholds else {*numbers.values(), *thresholds} - {numbers[name]}
        examples = reference.examples.of_class(numbers[name], others)
        if (threshold := examples.threshold(recall)) is None:
            raise InputError(why_not(name, recall, examples))
        thresholds[numbers[name]] = threshold
        sentence = (
            f"{quoted(name)} is given wherever its probability reaches {threshold:.4g}, "
            f"which finds {percent(examples.recall_at(threshold))} of its "
            f"{counted(len(examples.probabilities), 'held-out example')}"
        )
        if (sample := reference.evidence.probabilities) is not None:
            reaches = sample[:, numbers[name]].astype(np.float32) >= threshold
            share = np.average(reaches, weights=reference.evidence.weights[: len(sample)])
            sentence += f", and takes about {percent(float(share))} of all documents"
        sentences.append(f"{sentence}.")
    return replace(rule, class_thresholds=thresholds, rationale=" ".join(sentences).strip())


def why_not(name: str, recall: float, examples: Examples) -> str:
    """The reason that a class's examples cannot show a recall, and the remedies."""
    count, most = len(examples.probabilities), math.floor(100 * examples.most_recall) / 100
    wanted = f"a recall of {percent(recall)} for {quoted(name)}"
    lower = f"Give at most {most:g}, or " if most else ""
    lacking = examples.lacking(recall)
    if lacking is None:
        return f"No examples can show {wanted}. Give {f'at most {most:g}' if most else 'less'}."
    if not lacking:
        return (
            f"The held-out labels cannot show {wanted}, since the other classes that you named "
            f"take its texts. {lower}{'name' if most else 'Name'} fewer classes."
        )
    have = f"{count or 'no'} held-out example{'s' * (count != 1)} of it"
    if round(examples.size) < count:
        have += f", worth {examples.size:.0f} as copies or groups"
    return (
        f"To show {wanted}, the model needs {counted(lacking, 'more example')}, from texts drawn "
        f"at random (`textgraph label DATA --random`). It has {have}: labels that were chosen do "
        f"not count. {lower}{'pick' if most else 'Or pick'} a --threshold, which promises "
        "nothing, from `textgraph coverage RUN --class`."
    )


def for_precision(rule: DecisionRule, precision: float, reference: Reference) -> DecisionRule:
    """Add the lowest thresholds at which the labels that are given are shown to have a precision.

    Each level of parents must have it by itself, on the documents that the deeper ones leave.

    Raises:
        InputError: No threshold can be shown to reach it, at any level.
    """
    evidence = _under(rule, reference.evidence)
    curve = evidence.curve()
    point = curve.reaching(precision)
    least = point.threshold if point else _NEVER
    parent_thresholds, share = _for_parents(evidence, least, precision)
    if point:
        sentence = (
            f"The threshold is {least:.4f}. On held-out labels it answers "
            f"{percent(point.coverage)} of the documents ({point.answered:,}), and "
            f"{percent(point.accuracy)} of those correctly."
        )
        if share:
            sentence += f" It gives a parent for {percent(share)} more."
    elif share and not rule.class_thresholds:
        sentence = (
            "Held-out labels show that precision only for parents, so no whole path is given. "
            f"{percent(share)} of those documents get a parent."
        )
    else:
        problem = curve.why_not(precision)
        if rule.class_thresholds and curve.documents:
            named = listing(quoted(rule.classes[each]) for each in rule.class_thresholds)
            problem += f" This counts the texts that must be given {named}."
        raise InputError(problem)
    rationale = f"{rule.rationale} {sentence}".strip()
    return replace(
        rule, min_probability=least, parent_thresholds=parent_thresholds, rationale=rationale
    )


def _for_parents(evidence: Evidence, least: float, precision: float) -> tuple[list[float], float]:
    """Each level's threshold, from the top, and the share of the documents that get a parent."""
    if evidence.parent_confidence is None or evidence.parent_correct is None:
        return [], 0.0
    thresholds, mass = [], 0.0
    is_left, weights = evidence.confidence < np.float64(least), evidence.weights
    levels = zip(evidence.parent_confidence.T, evidence.parent_correct.T, strict=True)
    for confidence, correct in reversed(list(levels)):
        rows = is_left & (confidence > 0)
        curve = CoverageCurve.of(
            confidence[rows], correct[rows], weights[rows], evidence.design_effect
        )
        threshold = point.threshold if (point := curve.reaching(precision)) else _NEVER
        # Few documents are left to show much. So a parent's own probability is taken at its word,
        # if all the documents show that it may be, and those few do not say otherwise.
        is_sure = confidence >= precision
        is_shown = accuracy_interval(correct[is_sure], weights=weights[is_sure])[0] >= precision
        if is_shown and weights[rows & is_sure] @ (correct[rows & is_sure] - precision) >= 0:
            threshold = min(threshold, precision)
        thresholds.append(threshold)
        is_given = rows & (confidence >= np.float64(threshold))
        is_left, mass = is_left & ~is_given, mass + weights[is_given].sum()
    return thresholds[::-1], float(mass and mass / weights.sum())


def _under(rule: DecisionRule, evidence: Evidence) -> Evidence:
    """The evidence as it is once the rule's class thresholds have had their way."""
    if not rule.class_thresholds:
        return evidence
    if evidence.probabilities is None or evidence.targets is None:
        raise InputError(
            "This model file is too old to keep --precision beside --recall or --threshold. "
            "Export it again from its run."
        )
    probabilities = evidence.probabilities.astype(np.float32)
    evidence, is_forced = evidence.first(len(probabilities)), rule.is_forced(probabilities)
    chosen = np.pad(rule.chosen(probabilities), ((0, 0), (0, 1)))
    correct = (np.packbits(chosen, axis=1) == evidence.targets).all(axis=1)
    return replace(
        evidence,
        confidence=np.where(is_forced, np.float32(1), evidence.confidence),
        correct=np.where(is_forced, correct, evidence.correct),
    )
