"""The stacking ensemble of a corpus whose features would not all fit in memory at once."""

from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache, partial

import numpy as np

from textgraph_tui.classification.label_spaces import LabelSpace
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.events import Listener, OnProgress, Progress
from textgraph_tui.models.graph_linear import shards
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.closed_form_learners import discriminant_analysis
from textgraph_tui.models.graph_linear.committee import Committee, svm_precisions
from textgraph_tui.models.graph_linear.learners import LEARNERS, usable_learners
from textgraph_tui.models.graph_linear.out_of_fold import StackingFolds, StackingWeights
from textgraph_tui.models.graph_linear.pseudo_labels import with_pseudo_labels
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.stacking import Fit, StackingEnsemble
from textgraph_tui.models.graph_linear.svm_learners import SvmSpec
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures
from textgraph_tui.ops.dense import single_threaded_blas
from textgraph_tui.utils.arrays import Arrays, Indices
from textgraph_tui.utils.threads import map_interruptibly

# Most bigrams are too rare to recur in a sample, so it underrates these.
_ALWAYS_FITTED = {"word pairs", "neighbours by rare pairs"}
_HELD_OUT, _MIN_PARTS = 5000, 10  # so many documents, but no more than one in so many
# A few hundred dimensions' means and covariance are known well by then.
_MAX_SHARDS_FOR_CENTRES = 2

Committees = dict[str, Committee]  # by learner
Job = tuple[list[str], Indices]  # learners, and the rows of a shard


class ShardedEnsemble:
    """Fits the base learners shard by shard, with the interface of `StackingEnsemble`.

    Cross-validation on a sample only chooses the learners. More documents help some far more than
    others, so their weights are fitted afterwards, on a few documents that the shards leave out.
    """

    out_of_fold = None  # so large a corpus has enough validation documents

    def __init__(
        self,
        features: TrainingFeatures,
        training: Labelled,
        settings: GraphLinearSettings,
        label_space: LabelSpace,
        report: Listener,
    ) -> None:
        self._features, self._training, self._settings = features, training, settings
        self._label_space, self._report = label_space, report
        self._titles = usable_learners(features.graph, settings)
        self._has_room_for_vectors = shards.ALL_VIEWS.count_for(features, training.rows) == 1
        self._supervised: Committees = {}  # fitted on `_hold_out`'s training set
        self.partial_fit: Callable[[], Fit] | None = None

    def cross_validate(self, labelled: Labelled) -> Fit:
        features, labelled = shards.sample_shard(self._features, labelled)
        ensemble = StackingEnsemble(features, self._settings, self._label_space, self._report)
        try:
            return ensemble.cross_validate(labelled)
        finally:
            self.partial_fit = ensemble.partial_fit

    def fit(self, weights: StackingWeights, labelled: Labelled) -> Fit:
        """Fit the learners that earned a weight, on the training labels or on those and more."""
        self.partial_fit = None
        with single_threaded_blas():
            if len(labelled) > len(self._training):
                fits = self._refit_supervised(self._needed(weights)[0], labelled)
                return weights, self._blended(weights, fits, labelled)
            if folds := self._hold_out():
                return self._fit_and_weigh(*self._needed(weights, _ALWAYS_FITTED), folds)
            self._supervised = self._fit_supervised(self._needed(weights)[0], labelled, {})
            return weights, self._blended(weights, self._supervised, labelled)

    def refit(self, weights: StackingWeights, labelled: Labelled, duals: Arrays) -> Fit:
        """Fit on all these labels, with an earlier ensemble's weights. Shards start afresh."""
        with single_threaded_blas():
            fits = self._fit_supervised(self._needed(weights)[0], labelled, {})
            return weights, self._blended(weights, fits, labelled)

    def state_dict(self) -> Arrays:
        return {}  # the fits are as large as several models, so a resumed run makes them again

    def load_state_dict(self, state: Arrays) -> None:
        return

    def _needed(
        self, weights: StackingWeights, also: Collection[str] = ()
    ) -> tuple[list[str], list[str]]:
        """The supervised learners to fit, for the blend or for pseudo-labels, and the others."""
        names = [name for name in self._titles if name in weights.final.weights or name in also]
        semi_supervised = [name for name in names if LEARNERS[name].is_semi_supervised]
        needed = {*names, *(weights.supervised.weights if semi_supervised else ())}
        supervised = needed.difference(semi_supervised)
        return [name for name in self._titles if name in supervised], semi_supervised

    def _hold_out(self) -> StackingFolds | None:
        """Documents to weigh the learners on, unless the sample had every label."""
        features, labelled = self._features, self._training
        if shards.SAMPLE.count_for(features, labelled.rows) == 1:
            return None
        parts = max(_MIN_PARTS, len(labelled) // _HELD_OUT)
        return StackingFolds(features, labelled, self._label_space, hold_out_one_in=parts)

    def _fit_and_weigh(
        self, supervised: list[str], semi_supervised: list[str], folds: StackingFolds
    ) -> Fit:
        def weigh(added: Committees) -> Blend:
            for name, each in added.items():
                folds.add(name, [each.scorer])
            return folds.blend()

        [training] = folds.training_sets
        self._supervised = fits = self._fit_supervised(supervised, training, {})
        teacher = weigh(fits)
        more = self._fit_semi_supervised(semi_supervised, teacher, fits, training)
        final = weigh(more)
        weights = folds.stacking_weights(teacher, final, self._titles)
        return weights, final.combine(_scorers(fits | more))

    def _blended(self, weights: StackingWeights, fits: Committees, labelled: Labelled) -> Scorer:
        more = self._fit_semi_supervised(
            self._needed(weights)[1], weights.supervised, fits, labelled
        )
        return weights.final.combine(_scorers(fits | more))

    def _refit_supervised(self, names: list[str], labelled: Labelled) -> Committees:
        """A learner with room for all the labels starts afresh. Others add shards of the new."""
        training = folds.training_sets[0] if (folds := self._hold_out()) else self._training
        count = cache(lambda size: size.count_for(self._features, labelled.rows))
        extended = [name for name in names if count(self._shard_size(name)) > 1]
        fits = {name: self._supervised[name] for name in extended if name in self._supervised}
        self._supervised = {}
        self._fit_supervised([name for name in extended if name not in fits], training, fits)
        self._fit_supervised(extended, labelled.take(~np.isin(labelled.rows, training.rows)), fits)
        return self._fit_supervised([name for name in names if name not in fits], labelled, fits)

    def _shard_size(self, name: str) -> shards.ShardSize:
        learner = LEARNERS[name]
        reads_vectors = self._has_room_for_vectors and not learner.is_semi_supervised
        return shards.ALL_VIEWS if learner.is_bulky or reads_vectors else shards.SPARSE_VIEWS

    def _fit_supervised(self, names: list[str], labelled: Labelled, fits: Committees) -> Committees:
        def fit(job: Job, progress: OnProgress) -> Committees:
            [name], rows = job
            features, own = shards.take_shard(self._features, labelled, rows)
            method = LEARNERS[name].method
            if not isinstance(method, SvmSpec):
                return {name: Committee(method(features, own.matrix(len(rows))), len(rows))}
            if self._shard_size(name) is shards.SPARSE_VIEWS:
                method = replace(method, dense={})
            scorer = method.fit(features, own, None, progress)
            return {name: Committee(scorer, len(rows), svm_precisions(method, features, own))}

        split = partial(shards.split_labelled, self._features, labelled)
        return self._run(fit, self._jobs(([name] for name in names), split), fits)

    def _fit_semi_supervised(
        self, names: list[str], supervised: Blend, fits: Committees, labelled: Labelled
    ) -> Committees:
        """Fit these learners on the labels, and on the pseudo-labels of `supervised`."""
        if not names:
            return {}
        teacher = supervised.combine(_scorers(fits))

        def fit(job: Job, progress: OnProgress) -> Committees:
            names, rows = job
            features, own = shards.take_shard(self._features, labelled, rows)
            labels = with_pseudo_labels(features.graph, own, teacher, self._label_space)
            fits = {}
            for name in names:
                progress(0)
                method = LEARNERS[name].method
                assert not isinstance(method, SvmSpec)
                fits[name] = Committee(method(features, labels), len(rows))
            return fits

        # Learners with the same shards share their pseudo-labels.
        groups = ([name for name in names if LEARNERS[name].is_bulky == b] for b in (False, True))
        split = partial(shards.split_graph, self._features)
        return self._run(fit, self._jobs(filter(None, groups), split), {})

    def _jobs(
        self, groups: Iterable[list[str]], split: Callable[[shards.ShardSize], list[Indices]]
    ) -> list[Job]:
        """The largest come first, so that no thread is left with one at the end."""
        split, jobs = cache(split), list[Job]()
        for names in groups:
            is_centres = LEARNERS[names[0]].method is discriminant_analysis
            limit = _MAX_SHARDS_FOR_CENTRES if is_centres else None
            jobs += [(names, rows) for rows in split(self._shard_size(names[0]))[:limit]]
        return sorted(jobs, key=lambda job: self._shard_size(job[0][0]) is shards.ALL_VIEWS)

    def _run(
        self, fit: Callable[[Job, OnProgress], Committees], jobs: list[Job], fits: Committees
    ) -> Committees:
        """Merge the jobs' results into `fits`, in an order that no number of threads changes."""

        def waiting_for(number: int) -> None:
            title = self._titles[jobs[number][0][0]]
            self._report(Progress(f"Fitting: {title}", number / len(jobs)))

        workers = min(self._features.graph.views.threads, shards.MAX_CONCURRENT_SHARDS)
        with closing(map_interruptibly(fit, jobs, workers, waiting_for)) as results:
            for result in results:
                for name in list(result):  # emptied, since the pool keeps it
                    fits[name] = fits[name].merged(result[name]) if name in fits else result[name]
                    del result[name]
        return fits


def _scorers(fits: Committees) -> dict[str, Scorer]:
    return {name: each.scorer for name, each in fits.items()}
