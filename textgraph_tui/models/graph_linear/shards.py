"""Splitting a corpus whose features would not fit in memory at once."""

import math
from collections.abc import Iterator

import numpy as np

from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures
from textgraph_tui.utils.arrays import Indices

MAX_SHARD_DOCUMENTS = 400_000
MAX_SHARD_TOKENS = 40_000_000

Shard = tuple[TrainingFeatures, Labelled]


def shard_count(features: TrainingFeatures, rows: Indices | None = None) -> int:
    """How many shards these documents need, or else the whole graph."""
    lengths = features.graph.views.tokens.lengths[slice(None) if rows is None else rows]
    return math.ceil(max(len(lengths) / MAX_SHARD_DOCUMENTS, lengths.sum() / MAX_SHARD_TOKENS))


def sample_shard(features: TrainingFeatures, labelled: Labelled) -> Shard:
    """A sample to cross-validate on. Labelled documents get at least half of it, if they can."""
    if (count := shard_count(features)) == 1:
        return features, labelled
    parts = min(count, 2 * shard_count(features, labelled.rows) - 1)
    chosen = labelled.rows[labelled.folds(parts, features.seed) == 0]
    unlabelled = np.setdiff1d(np.arange(len(features)), labelled.rows)
    drawn = np.random.default_rng(features.seed).permutation(unlabelled)[::count]
    return _shard(features, labelled, np.concatenate([chosen, drawn]))


def labelled_shards(features: TrainingFeatures, labelled: Labelled) -> Iterator[Shard]:
    """Stratified shards that together have every labelled document."""
    if shard_count(features) == 1:
        yield features, labelled
        return
    count = shard_count(features, labelled.rows)
    folds = labelled.folds(count, features.seed, grouped=False)
    for fold in range(count):
        yield _shard(features, labelled, labelled.rows[folds == fold])


def graph_shards(features: TrainingFeatures, labelled: Labelled) -> Iterator[Shard]:
    """Random shards that together have every document."""
    if (count := shard_count(features)) == 1:
        yield features, labelled
        return
    shuffled = np.random.default_rng(features.seed).permutation(len(features))
    for rows in np.array_split(shuffled, count):
        yield _shard(features, labelled, rows)


def _shard(features: TrainingFeatures, labelled: Labelled, rows: Indices) -> Shard:
    rows = np.sort(rows)
    return features.take(rows), labelled.within(rows)
