"""The stacking ensemble: cross-validation of the base learners, and their final fit."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import LabelSpace
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.events import LearnerAdded, Listener, OnProgress, Progress
from textgraph_tui.models.base import OutOfFold
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.learners import LEARNERS, usable_learners
from textgraph_tui.models.graph_linear.out_of_fold import StackingFolds, StackingWeights
from textgraph_tui.models.graph_linear.pseudo_labels import with_pseudo_labels
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.supervised_fits import MAX_DUALS, SupervisedFits
from textgraph_tui.models.graph_linear.svm_learners import SvmSpec
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures
from textgraph_tui.ops.dense import single_threaded_blas
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.threads import map_interruptibly

# Learners run side by side, since one with few classes cannot use several threads by itself.
MAX_CONCURRENT_LEARNERS = 3

Result = TypeVar("Result")
Fit = tuple[StackingWeights, Scorer]


class StackingEnsemble:
    """Fits the base learners and their stacking weights.

    Attributes:
        partial_fit: During cross-validation, builds a model from the learners that are done.
        out_of_fold: After it, the blend's predictions for the documents that it held out.
    """

    def __init__(
        self,
        features: TrainingFeatures,
        settings: GraphLinearSettings,
        label_space: LabelSpace,
        report: Listener,
        schedule: Sequence[Labelled] = (),
    ) -> None:
        """With a `schedule` of the growing label sets that `fit` will get, it works ahead."""
        self._features, self._label_space, self._report = features, label_space, report
        self._titles = usable_learners(features.graph, settings)
        self._fits, self._schedule = SupervisedFits(features), schedule
        self.partial_fit: Callable[[], Fit] | None = None
        self.out_of_fold: OutOfFold | None = None

    def cross_validate(self, labelled: Labelled) -> Fit:
        """Fit the stacking weights. A held-out document stays in the graph, unlabelled.

        Returns:
            The weights, and the ensemble that the first fold trained.
        """
        folds = StackingFolds(self._features, labelled, self._label_space)
        fits: dict[str, list[Scorer]] = {}

        def fit_folds(name: str, progress: OnProgress) -> list[Scorer]:
            return [self._fits.fit(name, each, progress) for each in folds.training_sets]

        def fit_on_pseudo_labels(name: str, progress: OnProgress) -> list[Scorer]:
            return [self._fit_semi_supervised(each, name, progress) for each in labels]

        with single_threaded_blas():
            supervised = self._stack(folds, fits, self._learners(False), fit_folds, None)
            self._work_ahead(list(supervised.weights), more_than=0)
            if names := self._learners(True):
                labels = [
                    self._label_matrix(training, supervised.combine(_fold(fits, number)))
                    for number, training in enumerate(folds.training_sets)
                ]
                self._stack(folds, fits, names, fit_on_pseudo_labels, supervised)
            assert self.partial_fit
            result = self.partial_fit()
        self.partial_fit = lambda: result  # which frees the folds' scorers
        self.out_of_fold = folds.predictions(result[0])
        self._fits.keep_only(self._needed(result[0])[0])
        return result

    def fit(self, weights: StackingWeights, labelled: Labelled) -> Fit:
        """Fit the learners that earned a weight on all these labels, and sum them."""
        self.partial_fit = None
        supervised, semi_supervised = self._needed(weights)

        def fit_supervised(name: str, progress: OnProgress) -> Scorer:
            return self._fits.fit(name, labelled, progress)

        with single_threaded_blas():
            fits = self._fit_each(fit_supervised, supervised)
            self._work_ahead(supervised, more_than=len(labelled))
            if semi_supervised:
                labels = self._label_matrix(labelled, weights.supervised.combine(fits))
                fits |= self._fit_each(partial(self._fit_semi_supervised, labels), semi_supervised)
            return weights, weights.final.combine(fits)

    def refit(self, weights: StackingWeights, labelled: Labelled, duals: Arrays) -> Fit:
        """`fit` with an earlier ensemble's weights. Its `duals` are for the first nodes."""
        rows = len(self._features)
        self.load_state_dict(
            {
                name: np.pad(each, ((0, rows - len(each)), (0, 0)))
                for name, each in duals.items()
                if rows * each.shape[1] <= MAX_DUALS
            }
        )
        return self.fit(weights, labelled)

    def close(self) -> None:
        """Stop working ahead."""
        self._fits.close()

    def state_dict(self) -> Arrays:
        return self._fits.state_dict()

    def load_state_dict(self, state: Arrays) -> None:
        self._fits.load_state_dict(state)

    def _needed(self, weights: StackingWeights) -> tuple[list[str], list[str]]:
        """The supervised learners to fit, for the blend or for pseudo-labels, and the others."""
        semi_supervised = [name for name in self._learners(True) if name in weights.final.weights]
        needed = weights.final.weights | (weights.supervised.weights if semi_supervised else {})
        return [name for name in self._learners(False) if name in needed], semi_supervised

    def _work_ahead(self, names: list[str], more_than: int) -> None:
        """Begin these learners on the next label set: the first that is larger than this."""
        if upcoming := [each for each in self._schedule if len(each) > more_than]:
            self._fits.begin(names, upcoming[0])

    def _learners(self, semi_supervised: bool) -> list[str]:
        return [
            name for name in self._titles if LEARNERS[name].is_semi_supervised == semi_supervised
        ]

    def _stack(
        self,
        folds: StackingFolds,
        fits: dict[str, list[Scorer]],
        names: list[str],
        fit: Callable[[str, OnProgress], list[Scorer]],
        supervised: Blend | None,
    ) -> Blend:
        """Add these learners to `folds` and `fits` one by one, and return the blend of all."""

        def build(blend: Blend) -> Fit:
            weights = folds.stacking_weights(supervised or blend, blend, self._titles)
            return weights, blend.combine(_fold(fits, 0))

        with closing(self._map("Cross-validating", fit, names)) as results:
            for name, fits[name] in zip(names, results, strict=True):
                folds.add(name, fits[name])
                blend = folds.blend(rough=name != names[-1])
                self.partial_fit = partial(build, blend)
                alone, blended = folds.accuracy_alone(name), folds.accuracy(blend(folds.scores))
                if alone is not None and blended is not None:
                    step, steps = len(fits), len(self._titles)
                    self._report(LearnerAdded(self._titles[name], step, steps, alone, blended))
        return blend

    def _map(
        self, task: str, fit: Callable[[str, OnProgress], Result], names: list[str]
    ) -> Generator[Result, None, None]:
        def waiting_for(number: int) -> None:
            self._report(Progress(f"{task}: {self._titles[names[number]]}", number / len(names)))

        workers = min(self._features.graph.views.threads, MAX_CONCURRENT_LEARNERS)
        return map_interruptibly(fit, names, workers, waiting_for)

    def _fit_each(
        self, fit: Callable[[str, OnProgress], Scorer], names: list[str]
    ) -> dict[str, Scorer]:
        return dict(zip(names, self._map("Fitting", fit, names), strict=True))

    def _fit_semi_supervised(self, labels: csr_array, name: str, progress: OnProgress) -> Scorer:
        progress(0)
        method = LEARNERS[name].method
        assert not isinstance(method, SvmSpec)
        return method(self._features, labels)

    def _label_matrix(self, labelled: Labelled, teacher: Scorer) -> csr_array:
        self._report(Progress("Pseudo-labelling"))
        return with_pseudo_labels(self._features.graph, labelled, teacher, self._label_space)


def _fold(fits: dict[str, list[Scorer]], number: int) -> dict[str, Scorer]:
    return {name: scorers[number] for name, scorers in fits.items()}
