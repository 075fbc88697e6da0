"""Splitting a corpus whose features would not all fit in memory at once."""

import math
from dataclasses import dataclass

import numpy as np

from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures
from textgraph_tui.utils.arrays import Indices

Shard = tuple[TrainingFeatures, Labelled]


@dataclass(frozen=True)
class ShardSize:
    documents: int
    tokens: int

    def count(self, documents: int, tokens: int) -> int:
        """How many shards of this size a corpus needs."""
        return math.ceil(max(documents / self.documents, tokens / self.tokens, 1))

    def count_for(self, features: TrainingFeatures, rows: Indices | None = None) -> int:
        """`count` for these documents, or else for the whole graph."""
        lengths = features.graph.views.tokens.lengths[slice(None) if rows is None else rows]
        return self.count(len(lengths), int(lengths.sum()))


# What fits with every view at once, the dense ones included.
ALL_VIEWS = ShardSize(250_000, 30_000_000)
# What fits with one learner's sparse views.
SPARSE_VIEWS = ShardSize(2_500_000, 40_000_000)
# What cross-validation needs, to tell which learners are worth fitting.
SAMPLE = ShardSize(125_000, 12_000_000)
MAX_CONCURRENT_SHARDS = 4


def sample_shard(features: TrainingFeatures, labelled: Labelled) -> Shard:
    """A sample to cross-validate on. Labelled documents get at least half of it, if they can."""
    count = SAMPLE.count_for(features)
    parts = min(count, 2 * SAMPLE.count_for(features, labelled.rows) - 1)
    chosen = labelled.rows[labelled.folds(parts, features.seed) == 0]
    unlabelled = np.setdiff1d(np.arange(len(features)), labelled.rows, assume_unique=True)
    drawn = np.random.default_rng(features.seed).permutation(unlabelled)[::count]
    return take_shard(features, labelled, np.sort(np.concatenate([chosen, drawn])))


def split_labelled(
    features: TrainingFeatures, labelled: Labelled, size: ShardSize
) -> list[Indices]:
    """The rows of stratified shards that together have every labelled document."""
    count = size.count_for(features, labelled.rows)
    folds = labelled.folds(count, features.seed, grouped=False)
    return [np.sort(labelled.rows[folds == fold]) for fold in np.unique(folds)]


def split_graph(features: TrainingFeatures, size: ShardSize) -> list[Indices]:
    """The rows of random shards that together have every document."""
    shuffled = np.random.default_rng(features.seed).permutation(len(features))
    count = min(size.count_for(features), len(features))
    return list(map(np.sort, np.array_split(shuffled, count)))


def take_shard(features: TrainingFeatures, labelled: Labelled, rows: Indices) -> Shard:
    """These sorted rows, with views of their own that are freed with the shard."""
    return features.take(rows), labelled.within(rows)
