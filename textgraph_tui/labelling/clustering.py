"""Clustering of the document graph: k-means in its diffusion embedding."""

import warnings

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.labelling.diffusion import diffusion_steps, membership_matrix
from textgraph_tui.utils.arrays import Floats, Indices

_COUNTS_TO_TRY = (*range(2, 13), 14, 16, 18, 20, 24, 28, 32, 40, 50, 64, 80, 100)
_PATIENCE = 5  # counts tried after the best so far
_MIN_MEAN_SIZE = 2
_MAX_MARKOV_TIME = 8
# k-means is fitted on a sample of at most this many documents.
_SAMPLE_FOR_COUNT, _SAMPLE_FOR_CLUSTERS = 3_000, 20_000
_RESTARTS = 4


def cluster(
    embedding: Floats,
    transition: csr_array,
    count: int | None,
    seed: int,
    report: Listener = silent,
) -> Indices:
    """Assign each document to a cluster, numbered from 0 with no gaps.

    Args:
        embedding: The diffusion embedding, documents by dimensions.
        transition: The row-normalised document graph.
        count: How many clusters. Default: the number with the highest Markov stability. There are
            fewer if there are fewer distinct vectors.
        seed: Seeds k-means.
        report: Receives progress.
    """
    count = count or _most_stable_count(embedding, transition, seed, report)
    report(Progress("Finding topics"))
    return _k_means(embedding, count, seed, _SAMPLE_FOR_CLUSTERS, _RESTARTS)


def markov_stability(transition: csr_array, clusters: Indices, time: int) -> float:
    """The probability that a walk of `time` steps ends in its first cluster, less chance.

    At time 1 this is modularity, with walks that start uniformly. A longer time favours fewer
    clusters.
    """
    indicators = membership_matrix(clusters, clusters.max() + 1).T.toarray()
    reached = indicators
    for _ in range(time):
        reached = transition @ reached
    chance = indicators.mean(axis=0) @ reached.mean(axis=0)
    return float(reached[np.arange(len(clusters)), clusters].mean() - chance)


def _most_stable_count(
    embedding: Floats, transition: csr_array, seed: int, report: Listener
) -> int:
    time = min(4 * diffusion_steps(len(embedding)), _MAX_MARKOV_TIME)
    best, best_stability, since_best = 1, 0.0, 0
    for count in _COUNTS_TO_TRY:
        if count * _MIN_MEAN_SIZE > len(embedding) or since_best == _PATIENCE:
            break
        report(Progress(f"Trying {count} topics"))
        clusters = _k_means(embedding, count, seed, _SAMPLE_FOR_COUNT, restarts=2)
        since_best += 1
        if (stability := markov_stability(transition, clusters, time)) > best_stability:
            best, best_stability, since_best = count, stability, 0
    return best


def _k_means(embedding: Floats, count: int, seed: int, sample_size: int, restarts: int) -> Indices:
    # Importing these takes a second, which the labelling screen should not wait for.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    sample = np.random.default_rng(seed).permutation(len(embedding))[: max(sample_size, count)]
    model = KMeans(min(count, len(sample)), n_init=restarts, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than clusters
        model.fit(embedding[sample])
    clusters: Indices = np.unique(model.predict(embedding), return_inverse=True)[1]
    return clusters
