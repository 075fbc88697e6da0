"""Clustering texts by their place in the document graph and by their content words."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.text.ngrams import tf_idf
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.graphs.builder import document_frequency, smoothed_idf, term_counts
from textgraph_tui.labelling.diffusion import diffusion_steps, membership_matrix
from textgraph_tui.ops.dense import unit_length
from textgraph_tui.ops.k_means import k_means
from textgraph_tui.ops.matrices import rows_of, scaled_rows
from textgraph_tui.ops.svd import right_singular_vectors
from textgraph_tui.utils.arrays import Floats, Indices

_COUNTS_TO_TRY = (*range(2, 13), 14, 16, 18, 20, 24, 28, 32, 40, 50, 64, 80, 100)
_PATIENCE = 5  # counts tried after the best so far
_MIN_MEAN_SIZE = 2
_MAX_MARKOV_TIME = 8
# k-means and LSA are fitted on a sample of at most this many documents.
_SAMPLE_FOR_COUNT, _SAMPLE_FOR_CLUSTERS = 3_000, 20_000
_RESTARTS = 4

_LSA_WIDTH, _LSA_AXES_PER_TOPIC = 128, 2
_ROUNDS = 8
_NEIGHBOR_WEIGHT = 0.5  # in nats, of all a document's edges together
_UNSEEN_SHARE = 0.3  # of the pseudo-counts that weigh on a cluster's size


class Fit(NamedTuple):
    clusters: Indices
    score: float  # the mean of what `reassigned` maximises for each document


class Clusterer:
    """Clusters documents, into any number of clusters.

    Args:
        embedding: The diffusion embedding, documents by dimensions.
        transition: The row-normalised document graph.
        words: Each document's content words, or None to go by the graph alone. A graph that was
            built from words joins texts that merely share a phrasing, which these correct.
        seed: Seeds k-means and LSA.
    """

    def __init__(
        self, embedding: Floats, transition: csr_array, words: Tokens | None, seed: int
    ) -> None:
        self._embedding, self._transition, self._seed = embedding, transition, seed
        self._order = np.random.default_rng(seed).permutation(len(embedding))
        self._counts: csr_array | None = None
        self._lsa = np.empty((len(embedding), 0), np.float32)
        if words is not None:
            frequency = document_frequency(words)
            shared = words.where(frequency[words.ids] > 1)
            if len(shared.ids):
                used = np.flatnonzero(frequency > 1)
                tfidf = tf_idf(shared, smoothed_idf(len(words), frequency), 1)[:, used]
                sample = tfidf[self._order[:_SAMPLE_FOR_CLUSTERS]]
                self._lsa = tfidf @ right_singular_vectors(sample, _LSA_WIDTH, 1, seed)
                self._counts = term_counts(shared)[:, used]

    def clusters(self, count: int | None, report: Listener = silent) -> Indices:
        """Assign each document to a cluster, numbered from 0 with no gaps.

        Args:
            count: How many clusters. Default: the number with the highest Markov stability. There
                are fewer if there are fewer distinct vectors.
            report: Receives progress.
        """
        count = count or self._most_stable_count(report)
        report(Progress("Finding topics"))
        vectors = self._vectors(count)
        joined = self._k_means(vectors, count, _SAMPLE_FOR_CLUSTERS, _RESTARTS)
        if self._counts is None:
            return joined
        # Where texts follow a few templates, the graph outweighs the words, and misleads.
        words = vectors[:, self._embedding.shape[1] :]
        starts = joined, self._k_means(words, count, _SAMPLE_FOR_CLUSTERS, restarts=1)
        fits = [reassigned(each, self._counts, self._transition) for each in starts]
        return max(fits, key=lambda fit: (fit.clusters.max(), fit.score)).clusters

    def _most_stable_count(self, report: Listener) -> int:
        size = len(self._embedding)
        time = min(4 * diffusion_steps(size), _MAX_MARKOV_TIME)
        best, best_stability, since_best = 1, 0.0, 0
        for count in _COUNTS_TO_TRY:
            if count * _MIN_MEAN_SIZE > size or since_best == _PATIENCE:
                break
            report(Progress(f"Trying {count} topics"))
            clusters = self._k_means(self._vectors(count), count, _SAMPLE_FOR_COUNT, restarts=2)
            since_best += 1
            if (stability := markov_stability(self._transition, clusters, time)) > best_stability:
                best, best_stability, since_best = count, stability, 0
        return best

    def _vectors(self, count: int) -> Floats:
        """The embedding beside as many axes of LSA as suit this many clusters."""
        leading = unit_length(self._lsa[:, : _LSA_AXES_PER_TOPIC * count])
        return np.hstack([self._embedding, leading])

    def _k_means(self, vectors: Floats, count: int, sample_size: int, restarts: int) -> Indices:
        sample = self._order[: max(sample_size, count)]
        return k_means(vectors, sample, count, self._seed, restarts)


def reassigned(clusters: Indices, counts: csr_array, transition: csr_array) -> Fit:
    """Move each document to the cluster that best predicts its words and has its neighbours.

    This is hard EM for a mixture of multinomials, in which every document weighs the same, and is
    left out of its own cluster's counts. No cluster is emptied.
    """
    shares = scaled_rows(counts, 1 / np.maximum(counts.sum(axis=1), 1))
    owners, weights, size = rows_of(shares), shares.sum(axis=1), len(clusters)
    count, prior = int(clusters.max()) + 1, shares.data.mean()
    for _ in range(_ROUNDS):
        membership = membership_matrix(clusters, count)
        totals = (membership @ shares).T.toarray() + prior  # words by clusters
        scores = shares @ np.log(totals)
        own = np.maximum(totals[shares.indices, clusters[owners]] - shares.data, prior)
        scores[np.arange(size), clusters] = np.bincount(owners, shares.data * np.log(own), size)
        sizes = membership @ weights + _UNSEEN_SHARE * prior * shares.shape[1]
        scores -= np.outer(weights, np.log(sizes))
        scores += _NEIGHBOR_WEIGHT * (transition @ membership.T).toarray()
        stays = scores[np.arange(size), clusters] >= scores.max(axis=1)
        moved = np.where(stays, clusters, scores.argmax(axis=1))
        while len(emptied := np.setdiff1d(clusters, moved)):
            moved = np.where(np.isin(clusters, emptied), clusters, moved)
        clusters = moved
    return Fit(clusters, float(scores[np.arange(size), clusters].mean()))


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
