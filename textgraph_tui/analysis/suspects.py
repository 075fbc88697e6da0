"""Labels that may be wrong, and copies that may distort the scores.

A model fits the labels that it trained on, wrong ones too, so the run's own predictions cannot
judge them. Each label is judged by a linear model that never saw it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.classification.labels import label_set, shown
from textgraph_tui.corpus import copies
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.checks import is_leak
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.splits import assign_folds
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.models.base import create_model
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.system_memory import workers_that_fit
from textgraph_tui.utils.threads import map_interruptibly

_FOLDS, _MOST_FOLDS_AT_ONCE = 5, 2
_MIN_CONFIDENCE = 0.5  # a class that the model hardly learnt would have a threshold near zero
_BYTES_PER_PROBABILITY, _BYTES_PER_TOKEN, _BYTES_PER_WEIGHT = 24, 30, 12  # at the peak
_JUDGE = "linear"
METHOD = f"{_FOLDS}-fold cross-validation of the {_JUDGE} model"


@dataclass(frozen=True)
class Suspect:
    """A document whose label the cross-validated model disputes."""

    id: str
    split: str
    label: str
    suggested: str
    probability: float  # of the suggested label
    label_probability: float
    suggested_labels: Sequence[str]
    confident: bool  # the suggestion is as probable as a true label of that class usually is


@dataclass(frozen=True)
class CopyGroups:
    """Groups of copies and near-copies, as positions."""

    conflicting: list[list[int]]  # their labels differ
    leaked: list[list[int]]  # some are for testing, and some were learnt from


def has_cross_validation(folder: Path) -> bool:
    """Whether finding the suspects will be quick."""
    return (folder / layout.CROSS_VALIDATION).exists()


class Suspects:
    """The labels that the cross-validated model disagrees with.

    Most are only hard documents. The confident ones pass the per-class threshold of confident
    learning (Northcutt, Jiang and Chuang 2021): the class's mean self-confidence.

    Attributes:
        positions: Their documents, the largest margin first.
        confident: Those of them that pass.
    """

    def __init__(self, scored: ScoredRun, report: Listener = silent) -> None:
        self._scored = scored
        self._labelled = labelled = np.flatnonzero(scored.labels != NO_LABEL)
        probabilities = _out_of_fold(scored, report)[labelled]
        label_space = scored.corpus.label_space
        held = scored.corpus.indicator_matrix(labelled).toarray() > 0
        self._suggested = label_space.decide(probabilities)
        if held.any(axis=1).all():
            self._suggested |= MULTICLASS.decide(probabilities)
        self._best = best = label_space.likelihood(probabilities, self._suggested)
        self._given = given = label_space.likelihood(probabilities, held)
        self._passes = best >= self._thresholds()
        rows = np.argsort(given - best, kind="stable")[: np.count_nonzero(best > given)]
        self.positions: list[int] = labelled[rows].tolist()
        self.confident: list[int] = labelled[rows[self._passes[rows]]].tolist()

    def at(self, position: int) -> Suspect:
        row, document = np.searchsorted(self._labelled, position), self._scored.document(position)
        names = label_set(compress(self._scored.corpus.label_names, self._suggested[row]))
        return Suspect(
            document.id,
            document.split,
            str(document.label),
            shown(names),
            float(self._best[row]),
            float(self._given[row]),
            names,
            bool(self._passes[row]),
        )

    def listed(self, *, weak: bool) -> list[Suspect]:
        """List the confident suspects, or all if `weak`, the largest margin first."""
        return [self.at(each) for each in (self.positions if weak else self.confident)]

    def by_suggestion(self) -> dict[tuple[str, ...], list[str]]:
        """The suspects' ids, by the labels that are suggested for them."""
        corpus, ids = self._scored.corpus, defaultdict(list)
        suggested = self._suggested[np.searchsorted(self._labelled, self.positions)].tolist()
        for position, row in zip(self.positions, suggested, strict=True):
            ids[label_set(compress(corpus.label_names, row))].append(corpus.ids[position])
        return ids

    def _thresholds(self) -> NDArray[np.float64]:
        """Return each suggestion's threshold: the overall mean for an unseen label set."""
        answers = self._scored.labels[self._labelled]
        sizes, totals = np.bincount(answers), np.bincount(answers, self._given)
        sets = _row_keys(self._scored.membership.toarray() > 0)
        by_set = {
            sets[at]: max(_MIN_CONFIDENCE, totals[at] / sizes[at]) for at in np.flatnonzero(sizes)
        }
        overall = totals.sum() / max(1, sizes.sum())
        return np.array([by_set.get(each, overall) for each in _row_keys(self._suggested)])


def find_copies(scored: ScoredRun) -> CopyGroups:
    """Find the copies that conflict or leak, among the groups that the run's scores allow for."""
    firsts, splits = scored.corpus.copies, scored.corpus.splits
    if firsts is None:
        firsts = copies.find_copies(scored.texts).distinctive
    members = defaultdict(list)
    for position in np.flatnonzero(copies.group_sizes(firsts) > 1).tolist():
        members[firsts[position]].append(position)
    groups = members.values()
    return CopyGroups(
        [group for group in groups if len(set(scored.labels[group]) - {NO_LABEL}) > 1],
        [group for group in groups if is_leak(splits[group])],
    )


def _row_keys(indicators: NDArray[np.bool_]) -> list[bytes]:
    packed = np.ascontiguousarray(np.packbits(indicators, axis=1))
    return list(packed.view(f"V{packed.shape[1]}").ravel().tolist())


def _out_of_fold(scored: ScoredRun, report: Listener) -> NDArray[np.float32]:
    """Return out-of-fold probabilities, documents by classes. The run's folder keeps them."""
    if has_cross_validation(scored.run.folder):
        path = scored.run.folder / layout.CROSS_VALIDATION
        with layout.reading(path, remedy="Delete it, and it will be made again."):
            return load_arrays(path)["probabilities"]
    probabilities = _cross_validate(scored, report)
    scored.run.save_cache(layout.CROSS_VALIDATION, {"probabilities": probabilities})
    return probabilities


def _cross_validate(scored: ScoredRun, report: Listener) -> NDArray[np.float32]:
    """Predict each label with a linear model that never saw it.

    Test labels teach nothing here, or corrections would carry them into the training set.
    """
    corpus = replace(scored.corpus, classes=len(scored.corpus.label_names))
    request = scored.run.record.request
    labelled = np.flatnonzero(corpus.splits < Split.TEST)
    units = corpus.sampling_units(labelled)
    numbers = assign_folds(corpus.labels[labelled], units, _FOLDS, request.protocol.seed)
    folds = [labelled[numbers == fold] for fold in np.unique(numbers)]
    test = corpus.members(Split.TEST)

    per_class = _BYTES_PER_PROBABILITY * len(corpus.ids)
    per_class += _BYTES_PER_WEIGHT * len(corpus.vocabulary)
    per_fold = per_class * corpus.classes + _BYTES_PER_TOKEN * len(corpus.tokens.ids)
    # With few classes, the solver has work for only one thread.
    threads = request.compute.thread_count
    workers = workers_that_fit(per_fold, min(threads, _MOST_FOLDS_AT_ONCE))
    compute = replace(request.compute, threads=threads // workers)
    judging = replace(request, model=_JUDGE, settings=None, compute=compute)
    tested = Batch.of(corpus, test)

    def judged(held_out: Indices, progress: Callable[[float], None]) -> tuple[Floats, Floats]:
        judge = create_model(judging, corpus.classes, corpus.label_space, "cpu")
        judge.refit(Examples.of(corpus, np.setdiff1d(labelled, held_out, assume_unique=True)))
        progress(0.5)
        examples = Examples.of(corpus, held_out)
        judge.calibrate(examples)
        return judge.probabilities(examples.batch), judge.probabilities(tested)

    def waiting_for(number: int) -> None:
        report(Progress("Cross-validating", number / len(folds)))

    probabilities = np.zeros((len(corpus.ids), len(corpus.label_names)), np.float32)
    with closing(map_interruptibly(judged, folds, workers, waiting_for)) as results:
        for held_out, (own, of_test) in zip(folds, results, strict=True):
            probabilities[held_out] = own
            probabilities[test] += of_test / len(folds)
    return probabilities
