"""Labels that may be wrong, and copies that may distort the scores.

A model fits the labels that it trained on, wrong ones too, so the run's own predictions cannot
judge them. Each label is judged by a linear model that never saw it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.review import Review
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.checks import is_leak, repeated_texts
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.folds import assign_folds
from textgraph_tui.events import Progress, Report, ignore
from textgraph_tui.labels.names import label_set, names_in, shown
from textgraph_tui.labels.spaces import MULTICLASS
from textgraph_tui.models.base import create_model
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays

_FOLDS = 5
_MIN_CONFIDENCE = 0.5  # a class that the model hardly learnt would have a threshold near zero
_JUDGE = "linear"
METHOD = f"{_FOLDS}-fold cross-validation of the {_JUDGE} model"


@dataclass(frozen=True)
class Suspect:
    id: str
    split: str
    label: str
    suggested: str
    probability: float  # of the suggested label
    label_probability: float
    suggested_labels: Sequence[str]
    confident: bool  # the suggestion is as probable as a true label of that class usually is


@dataclass(frozen=True)
class Copies:
    """Groups of documents with one text, as positions."""

    conflicting: list[list[int]]  # their labels differ
    leaked: list[list[int]]  # some are for testing, and some were learnt from


def has_cross_validation(folder: Path) -> bool:
    """Whether `suspect_labels` will be quick."""
    return (folder / layout.CROSS_VALIDATION).exists()


def suspect_labels(review: Review, report: Report = ignore) -> list[Suspect]:
    """Labels that the cross-validated model disagrees with, the largest margin first.

    Most are only hard documents. `confident` marks those that pass the per-class threshold of
    confident learning (Northcutt, Jiang and Chuang 2021): the class's mean self-confidence.
    """
    path = review.run.folder / layout.CROSS_VALIDATION
    if path.exists():
        with layout.reading(path, remedy="Delete it, and it will be made again."):
            probabilities = load_arrays(path)["probabilities"]
    else:
        probabilities = _cross_validate(review, report)
        review.run.save_cache(layout.CROSS_VALIDATION, {"probabilities": probabilities})

    corpus, labelled = review.corpus, np.flatnonzero(review.labels != NO_LABEL)
    probabilities, label_space = probabilities[labelled], corpus.label_space
    suggested = label_space.decide(probabilities)
    held = corpus.holds(labelled).toarray() > 0
    if held.any(axis=1).all():
        suggested |= MULTICLASS.decide(probabilities)
    best = label_space.likelihood(probabilities, suggested)
    given = label_space.likelihood(probabilities, held)
    answers = review.labels[labelled]
    sizes, totals = np.bincount(answers), np.bincount(answers, given)
    thresholds = {
        names_in(review.answers[at]): max(_MIN_CONFIDENCE, totals[at] / sizes[at])
        for at in np.flatnonzero(sizes)
    }
    found = []
    for at in np.argsort(given - best, kind="stable")[: np.count_nonzero(best > given)]:
        verdict = review.verdict(labelled[at])
        names = label_set(compress(corpus.label_names, suggested[at]))
        found.append(
            Suspect(
                verdict.id,
                verdict.split,
                str(verdict.label),
                shown(names),
                float(best[at]),
                float(given[at]),
                names,
                bool(best[at] >= thresholds.get(names, given.mean())),
            )
        )
    return found


def find_copies(review: Review) -> Copies:
    groups = repeated_texts(review.texts)
    splits = review.corpus.splits
    return Copies(
        [group for group in groups if len(set(review.labels[group]) - {NO_LABEL}) > 1],
        [group for group in groups if is_leak(splits[group])],
    )


def _cross_validate(review: Review, report: Report) -> NDArray[np.float32]:
    """Test labels teach nothing here, or corrections would carry them into the training set."""
    corpus = replace(review.corpus, classes=len(review.corpus.label_names))
    request = review.run.record.request
    labelled = np.flatnonzero(corpus.splits < Split.TEST)
    units = corpus.sampling_units(labelled)
    numbers = assign_folds(corpus.labels[labelled], units, _FOLDS, request.protocol.seed)
    folds = [labelled[numbers == fold] for fold in np.unique(numbers)]
    test = corpus.members(Split.TEST)

    probabilities = np.zeros((len(corpus.ids), len(corpus.label_names)), np.float32)
    for number, held_out in enumerate(folds):
        report(Progress("Cross-validating", number / len(folds)))
        judge = create_model(
            replace(request, model=_JUDGE, settings=None), corpus.classes, corpus.label_space, "cpu"
        )
        judge.refit(Examples.of(corpus, np.setdiff1d(labelled, held_out)))
        examples = Examples.of(corpus, held_out)
        judge.calibrate(examples)
        probabilities[held_out] = judge.probabilities(examples.batch)
        probabilities[test] += judge.probabilities(Batch.of(corpus, test)) / len(folds)
    return probabilities
