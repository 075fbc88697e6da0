"""Splitting a corpus whose features would not all fit in memory at once."""

import math
from collections.abc import Iterator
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
SPARSE_VIEWS = ShardSize(10_000_000, 80_000_000)


def sample_shard(features: TrainingFeatures, labelled: Labelled) -> Shard:
    """A sample to cross-validate on. Labelled documents get at least half of it, if they can."""
    if (count := ALL_VIEWS.count_for(features)) == 1:
        return features, labelled
    parts = min(count, 2 * ALL_VIEWS.count_for(features, labelled.rows) - 1)
    chosen = labelled.rows[labelled.folds(parts, features.seed) == 0]
    unlabelled = np.setdiff1d(np.arange(len(features)), labelled.rows, assume_unique=True)
    drawn = np.random.default_rng(features.seed).permutation(unlabelled)[::count]
    return _shard(features, labelled, np.concatenate([chosen, drawn]))


def labelled_shards(
    features: TrainingFeatures, labelled: Labelled, size: ShardSize
) -> Iterator[Shard]:
    """Stratified shards that together have every labelled document, each with views of its own."""
    count = size.count_for(features, labelled.rows)
    folds = labelled.folds(count, features.seed, grouped=False)
    for fold in range(count):
        yield _shard(features, labelled, labelled.rows[folds == fold])


def graph_shards(features: TrainingFeatures, labelled: Labelled) -> Iterator[Shard]:
    """Random shards that together have every document."""
    if (count := ALL_VIEWS.count_for(features)) == 1:
        yield features, labelled
        return
    shuffled = np.random.default_rng(features.seed).permutation(len(features))
    for rows in np.array_split(shuffled, count):
        yield _shard(features, labelled, rows)


def _shard(features: TrainingFeatures, labelled: Labelled, rows: Indices) -> Shard:
    rows = np.sort(rows)
    return features.take(rows), labelled.within(rows)
