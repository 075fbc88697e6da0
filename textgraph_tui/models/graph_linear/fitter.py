"""Fitting the base learners: the supervised ones on labels, and the others on pseudo-labels too."""

import math
from collections.abc import Callable, Generator
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array, vstack

from textgraph_tui.classification.label_spaces import LabelSpace
from textgraph_tui.config import size_limits
from textgraph_tui.events import Listener, OnProgress, Progress
from textgraph_tui.features.views import Documents
from textgraph_tui.models.graph_linear.learners import LEARNERS, fit_closed_form, fit_to_labels
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.svm import SvmSpec
from textgraph_tui.models.graph_linear.tables import pruned
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures, scatter_rows
from textgraph_tui.utils.arrays import Arrays, Floats
from textgraph_tui.utils.threads import map_interruptibly

# Learners run side by side, since one with few classes cannot use several threads by itself.
_MAX_CONCURRENT_LEARNERS = 3
# A pseudo-label keeps only its most probable classes, so that the label matrix is sparse.
_MAX_CLASSES = 32
_MIN_RELATIVE_PROBABILITY = 0.01
_MAX_SCORES = 2_000_000  # at a time

Result = TypeVar("Result")


class Fitter:
    """Fits learners on features that all fit in memory. `ShardedFitter` is for those that do not.

    Each SVM starts from its last fit's dual variables, which are the fitter's state.

    Attributes:
        titles: The learners that these features allow, each with the title to show for it.
    """

    def __init__(
        self,
        features: TrainingFeatures,
        titles: dict[str, str],
        label_space: LabelSpace,
        report: Listener,
    ) -> None:
        self.features, self.titles = features, titles
        self.label_space, self.report = label_space, report
        self._duals: dict[str, Floats] = {}

    def fit_supervised(self, names: list[str], labelled: Labelled) -> dict[str, Scorer]:
        """Fit these learners on the labels."""

        def fit(name: str, progress: OnProgress) -> Scorer:
            return self.fit_learner(name, labelled, progress)

        return dict(zip(names, self.map("Fitting", fit, names), strict=True))

    def fit_semi_supervised(
        self, names: list[str], labelled: Labelled, teacher: Scorer
    ) -> dict[str, Scorer]:
        """Fit these learners on the labels, and on the teacher's pseudo-labels."""
        labels = self.label_matrix(labelled, teacher)

        def fit(name: str, progress: OnProgress) -> Scorer:
            progress(0)
            return fit_closed_form(name, self.features, labels)

        return dict(zip(names, self.map("Fitting", fit, names), strict=True))

    def fit_learner(self, name: str, labelled: Labelled, progress: OnProgress) -> Scorer:
        """Fit one supervised learner. Different ones may be fitted concurrently."""
        progress(0)
        method, shape = LEARNERS[name].method, (len(self.features), labelled.classes)
        if not isinstance(method, SvmSpec):
            return fit_to_labels(name, self.features, labelled, progress)
        if math.prod(shape) > size_limits.CURRENT.duals:
            return method.fit(self.features, labelled, None, progress)
        # A checkpoint may hold the last ones, and the solver overwrites what it is given.
        duals = self._duals[name].copy() if name in self._duals else np.zeros(shape, np.float32)
        scorer = method.fit(self.features, labelled, duals, progress)
        self._duals[name] = duals
        return scorer

    def label_matrix(self, labelled: Labelled, teacher: Scorer) -> csr_array:
        """The labels, with the teacher's pseudo-labels for the other documents."""
        self.report(Progress("Pseudo-labelling"))
        return with_pseudo_labels(self.features.graph, labelled, teacher, self.label_space)

    def map(
        self, task: str, fit: Callable[[str, OnProgress], Result], names: list[str]
    ) -> Generator[Result, None, None]:
        """Call `fit` for a few learners at a time, and yield the results in order."""

        def waiting_for(number: int) -> None:
            self.report(Progress(f"{task}: {self.titles[names[number]]}", number / len(names)))

        workers = min(self.features.graph.views.threads, _MAX_CONCURRENT_LEARNERS)
        return map_interruptibly(fit, names, workers, waiting_for)

    def keep_only(self, names: list[str]) -> None:
        """Forget the other learners, which will not be fitted again."""
        self._duals = {name: each for name, each in self._duals.items() if name in names}

    def start_from(self, state: Arrays) -> None:
        """Take the `state_dict` of a fitter whose documents were the first of these."""
        rows = len(self.features)
        self._duals = {
            name: np.pad(each, ((0, rows - len(each)), (0, 0)))
            for name, each in state.items()
            if rows * each.shape[1] <= size_limits.CURRENT.duals
        }

    def state_dict(self) -> Arrays:
        return dict(self._duals)

    def load_state_dict(self, state: Arrays) -> None:
        self._duals = dict(state)


def with_pseudo_labels(
    graph: Documents, labelled: Labelled, teacher: Scorer, label_space: LabelSpace
) -> csr_array:
    """The label matrix of these documents, with the teacher's probabilities for unlabelled ones."""
    height = len(graph.nodes)
    labels = labelled.matrix(height)
    unlabelled = np.setdiff1d(np.arange(height), labelled.rows, assume_unique=True)
    if not len(unlabelled):
        return labels
    chunks = np.array_split(unlabelled, 1 + len(unlabelled) * labelled.classes // _MAX_SCORES)
    logits = (teacher.in_chunks(graph.take(rows)) for rows in chunks)
    guesses = [_sparsified(label_space.probabilities(each)) for each in logits]
    return labels + scatter_rows(vstack(guesses, "csr"), unlabelled, height)


def _sparsified(probabilities: Floats) -> csr_array:
    """Only each row's most probable classes, scaled so that the row keeps its sum."""
    floors = _MIN_RELATIVE_PROBABILITY * probabilities.max(axis=1)
    if probabilities.shape[1] > _MAX_CLASSES:
        floors = np.maximum(floors, np.partition(probabilities, -_MAX_CLASSES)[:, -_MAX_CLASSES])
    kept = probabilities * (probabilities >= floors[:, None])
    kept *= (probabilities.sum(axis=1) / np.maximum(kept.sum(axis=1), 1e-30))[:, None]
    return pruned(kept, 0)
