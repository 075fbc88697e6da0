"""Fitting the base learners shard by shard, where the features would not all fit in memory."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config import size_limits
from textgraph_tui.config.size_limits import ShardSize
from textgraph_tui.events import OnProgress, Progress
from textgraph_tui.models.graph_linear.fitter import Fitter, with_pseudo_labels
from textgraph_tui.models.graph_linear.learners import LEARNERS, fit_closed_form, fit_to_labels
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.svm import SUBWORDS, SvmSpec
from textgraph_tui.models.graph_linear.tables import Table
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures
from textgraph_tui.ops.matrices import scaled_rows, with_values
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.threads import map_interruptibly

MAX_CONCURRENT_SHARDS = 4


@dataclass(frozen=True)
class Committee:
    """A learner's fit on some shards. Fits merge as a Bayesian committee machine (Tresp 2000).

        w_j = Σ_k (1 + h_kj) w_kj / (1 + Σ_k h_kj)

    h_kj is the precision that shard k's documents give feature j, in units of the prior's. A
    frequent feature's weights are thus averaged, and a rare one's added: a plain mean would divide
    the weight of a word that one shard has by the number of shards. We keep only the diagonal.
    """

    scorer: Scorer
    documents: int
    precisions: dict[str, Floats] = field(default_factory=dict)  # other tables are averaged

    def merged(self, other: Self) -> Self:
        """The fit on the documents of both."""
        ours, theirs, documents = self.scorer, other.scorer, self.documents + other.documents
        share = other.documents / documents
        precisions = {name: each + other.precisions[name] for name, each in self.precisions.items()}

        def term(member: Committee, name: str) -> Table:
            table = member.scorer.coefficients[name]
            if name not in precisions:
                return np.float32(member.documents / documents) * table
            scales = (1 + member.precisions[name]) / (1 + precisions[name])
            is_sparse = isinstance(table, csr_array)
            return scaled_rows(table, scales) if is_sparse else scales[:, None] * table

        scorer = Scorer(
            np.asarray((1 - share) * ours.bias + share * theirs.bias, np.float32),
            {name: term(self, name) + term(other, name) for name in ours.coefficients},
            {
                name: each.joined(theirs.propagations[name], share)
                for name, each in ours.propagations.items()
            },
            ours.kernel,  # the first shard's, since each has landmarks of its own
        )
        return type(self)(scorer, documents, precisions)


def _svm_precisions(
    svm: SvmSpec, features: TrainingFeatures, labelled: Labelled
) -> dict[str, Floats]:
    """Each feature's precision Σ_i C_i x_ij², by sparse view.

    A rare word's subwords may be frequent, so they have none.
    """
    costs = np.zeros(len(features), np.float32)
    costs[labelled.rows] = svm.cost * labelled.weights
    views = {name: features.graph.views[name] for name in svm.sparse if name != SUBWORDS}
    return {name: with_values(view, view.data**2).T @ costs for name, view in views.items()}


Committees = dict[str, Committee]  # by learner


class _Job(NamedTuple):
    learners: list[str]
    rows: Indices  # of a shard, sorted
    size: ShardSize


def shard_count(size: ShardSize, features: TrainingFeatures, rows: Indices | None = None) -> int:
    """How many shards of this size these documents need, or else the whole graph."""
    lengths = features.graph.views.tokens.lengths
    if rows is not None:
        lengths = lengths[rows]
    return size.count(len(lengths), int(lengths.sum()))


def draw_sample(
    features: TrainingFeatures, labelled: Labelled
) -> tuple[TrainingFeatures, Labelled]:
    """A sample to cross-validate on. Labelled documents get at least half of it, if they can."""
    size = size_limits.CURRENT.sample
    count = shard_count(size, features)
    parts = min(count, 2 * shard_count(size, features, labelled.rows) - 1)
    chosen = labelled.rows[labelled.folds(parts, features.seed) == 0]
    unlabelled = np.setdiff1d(np.arange(len(features)), labelled.rows, assume_unique=True)
    drawn = np.random.default_rng(features.seed).permutation(unlabelled)[::count]
    rows = np.sort(np.concatenate([chosen, drawn]))
    return features.take(rows), labelled.within(rows)


class ShardedFitter:
    """Fits a learner on each shard, and merges those fits as a `Committee`.

    It keeps its first supervised fits, so that more labels need only further shards.

    Args:
        whole: Has the features, which are only ever computed for a shard.
        training: The training labels.
        first: Those of them that the first fit has.
    """

    def __init__(self, whole: Fitter, training: Labelled, first: Labelled) -> None:
        self._whole, self._features, self._first = whole, whole.features, first
        all_views = size_limits.CURRENT.all_views
        self._has_room_for_vectors = shard_count(all_views, self._features, training.rows) == 1
        self._first_fits: Committees = {}

    def fit_supervised(self, names: list[str], labelled: Labelled) -> dict[str, Scorer]:
        """Fit these learners on the first labels, or on those and more."""
        if len(labelled) == len(self._first):
            self._first_fits = self._add_shards({}, names, labelled)
            return _scorers(self._first_fits)

        # A learner whose labels all fit in one shard is better fitted afresh.
        count = cache(partial(shard_count, features=self._features, rows=labelled.rows))
        extended = [name for name in names if count(self._shard_size(name)) > 1]
        fits = {name: self._first_fits[name] for name in extended if name in self._first_fits}
        self._first_fits = {}
        # The first fits are as large as several models, so a resumed run makes them again.
        self._add_shards(fits, [name for name in extended if name not in fits], self._first)
        self._add_shards(fits, extended, labelled.take(~np.isin(labelled.rows, self._first.rows)))
        self._add_shards(fits, [name for name in names if name not in extended], labelled)
        return _scorers(fits)

    def fit_semi_supervised(
        self, names: list[str], labelled: Labelled, teacher: Scorer
    ) -> dict[str, Scorer]:
        """Fit these learners on the labels, and on the teacher's pseudo-labels."""

        def fit(job: _Job, progress: OnProgress) -> Committees:
            features, own = self._features.take(job.rows), labelled.within(job.rows)
            labels = with_pseudo_labels(features.graph, own, teacher, self._whole.label_space)
            fits = {}
            for name in job.learners:
                progress(0)
                fits[name] = Committee(fit_closed_form(name, features, labels), len(job.rows))
            return fits

        def random_shards(size: ShardSize) -> list[Indices]:
            shuffled = np.random.default_rng(self._features.seed).permutation(len(self._features))
            count = min(shard_count(size, self._features), len(shuffled))
            return list(map(np.sort, np.array_split(shuffled, count)))

        # Learners with the same shards share their pseudo-labels.
        lean = [name for name in names if not LEARNERS[name].is_bulky]
        bulky = [name for name in names if LEARNERS[name].is_bulky]
        jobs = self._jobs([group for group in (lean, bulky) if group], random_shards)
        return _scorers(self._merge_into({}, fit, jobs))

    def _add_shards(self, fits: Committees, names: list[str], labelled: Labelled) -> Committees:
        """Fit these supervised learners on shards of the labels, and merge them into `fits`."""

        def fit(job: _Job, progress: OnProgress) -> Committees:
            [name] = job.learners
            features, own = self._features.take(job.rows), labelled.within(job.rows)
            method = LEARNERS[name].method
            if not isinstance(method, SvmSpec):
                return {
                    name: Committee(fit_to_labels(name, features, own, progress), len(features))
                }
            if job.size is size_limits.CURRENT.sparse_views:
                method = replace(method, dense={})
            scorer = method.fit(features, own, None, progress)
            return {name: Committee(scorer, len(features), _svm_precisions(method, features, own))}

        def stratified_shards(size: ShardSize) -> list[Indices]:
            count = shard_count(size, self._features, labelled.rows)
            folds = labelled.folds(count, self._features.seed, grouped=False)
            return [np.sort(labelled.rows[folds == fold]) for fold in np.unique(folds)]

        jobs = self._jobs([[name] for name in names], stratified_shards)
        return self._merge_into(fits, fit, jobs)

    def _shard_size(self, name: str) -> ShardSize:
        learner, limits = LEARNERS[name], size_limits.CURRENT
        reads_vectors = self._has_room_for_vectors and not learner.is_semi_supervised
        return limits.all_views if learner.is_bulky or reads_vectors else limits.sparse_views

    def _jobs(
        self, groups: list[list[str]], split: Callable[[ShardSize], list[Indices]]
    ) -> list[_Job]:
        """A job for each group of learners and each of its shards."""
        split, jobs = cache(split), list[_Job]()
        for names in groups:
            size = self._shard_size(names[0])
            shards = split(size)[: LEARNERS[names[0]].most_shards]
            jobs += [_Job(names, rows, size) for rows in shards]
        # The largest come first, so that no thread is left with one at the end.
        return sorted(jobs, key=lambda job: job.size is size_limits.CURRENT.all_views)

    def _merge_into(
        self, fits: Committees, fit: Callable[[_Job, OnProgress], Committees], jobs: list[_Job]
    ) -> Committees:
        """Run the jobs, and merge their results in an order that no number of threads changes."""

        def waiting_for(number: int) -> None:
            title = self._whole.titles[jobs[number].learners[0]]
            self._whole.report(Progress(f"Fitting: {title}", number / len(jobs)))

        workers = min(self._features.graph.views.threads, MAX_CONCURRENT_SHARDS)
        with closing(map_interruptibly(fit, jobs, workers, waiting_for)) as results:
            for result in results:
                for name in list(result):  # emptied, since the pool keeps it
                    fits[name] = fits[name].merged(result[name]) if name in fits else result[name]
                    del result[name]
        return fits


def _scorers(fits: Committees) -> dict[str, Scorer]:
    return {name: each.scorer for name, each in fits.items()}
