"""Active learning: which documents to label next.

The objective is coverage, Σᵢ wᵢ · max over labelled j of cos(zᵢ, zⱼ), in the diffusion embedding.
It is a facility location function, so greedy selection is near optimal and orders the documents
by their gain. The weights w start equal, and move to the model's margin uncertainty as labels
accumulate.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.labelling.diffusion import membership_matrix, typicality
from textgraph_tui.ops.dense import unit_length
from textgraph_tui.utils.arrays import Floats, Indices

# Samples that bound the cost on a corpus of any size.
_REFINED_ON = 20_000
_GREEDY_ON = 3_000
_CHOSEN_AT_ONCE = _GREEDY_ON // 4
_LLOYD_ITERATIONS = 10
# The exponent of the uncertainty grows by 1 with each so many labels a class, up to the maximum.
_LABELS_PER_EXPONENT = 4
_MAX_EXPONENT = 2
_MIN_WEIGHT = 1e-4


def uncertainty_weights(probabilities: Floats, labels: int, *, multi_label: bool = False) -> Floats:
    """Each document's weight in the coverage: (1 - margin) to a power that grows with the labels.

    Args:
        probabilities: Documents by classes.
        labels: How many documents are labelled.
        multi_label: Whether each class is decided alone. The margin is then the closest decision's.
    """
    classes = np.count_nonzero(probabilities.any(axis=0))
    if classes < (1 if multi_label else 2):
        return np.ones(len(probabilities), np.float32)
    if multi_label:
        margins = np.abs(2 * probabilities - 1).min(axis=1)
    else:
        second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
        margins = first - second
    exponent = min(labels / classes / _LABELS_PER_EXPONENT, _MAX_EXPONENT)
    weights: Floats = np.maximum(1 - margins, 0) ** exponent + _MIN_WEIGHT
    return weights


def select(
    embedding: Floats,
    vectors: Floats,
    weights: Floats,
    seen: NDArray[np.bool_],
    covered: NDArray[np.bool_],
    count: int,
    random: np.random.Generator,
) -> list[int]:
    """Choose documents to label, most useful first.

    Args:
        embedding: The diffusion embedding, documents by dimensions.
        vectors: The documents' unit vectors, by which the medoid of a cluster is found.
        weights: How much it matters that each document is covered.
        seen: The documents that are labelled or skipped already, and are not chosen.
        covered: Those of them that cover their neighbours.
        count: How many to choose. There are fewer if the documents run out.
        random: Draws the samples.
    """
    seen, covered, chosen = seen.copy(), covered.copy(), list[int]()
    while len(chosen) < count and not seen.all():
        rows = random.permutation(np.flatnonzero(~seen))[:_REFINED_ON]
        points = embedding[rows]
        coverage = _coverage(points, embedding[covered])
        sample = slice(_GREEDY_ON)
        size = min(count - len(chosen), _CHOSEN_AT_ONCE, len(rows))
        seeds = _greedy(points[sample], weights[rows][sample], coverage[sample], size)
        batch = rows[_refined(seeds, points, vectors[rows], weights[rows], coverage)]
        chosen += batch.tolist()
        seen[batch] = covered[batch] = True
    return chosen


def _coverage(points: Floats, centres: Floats) -> Floats:
    """Each point's cosine with its nearest centre, and at least 0."""
    coverage = np.zeros(len(points), np.float32)
    for start in range(0, len(centres), _CHOSEN_AT_ONCE):
        similarities = points @ centres[start : start + _CHOSEN_AT_ONCE].T
        np.maximum(coverage, similarities.max(axis=1), out=coverage)
    return coverage


def _greedy(points: Floats, weights: Floats, coverage: Floats, count: int) -> Indices:
    """Lazy greedy facility location: a gain only falls, so a stale one is an upper bound."""
    similarities = points @ points.T
    gains = np.maximum(similarities - coverage, 0) @ weights
    heap = sorted(zip((-gains).tolist(), range(len(points)), strict=True))
    chosen: list[int] = []
    while len(chosen) < count:
        _, row = heapq.heappop(heap)
        gain = float(np.maximum(similarities[row] - coverage, 0) @ weights)
        if heap and gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, row))
        else:
            chosen.append(row)
            coverage = np.maximum(coverage, similarities[row])
    return np.array(chosen)


def _refined(
    seeds: Indices, points: Floats, vectors: Floats, weights: Floats, coverage: Floats
) -> Indices:
    """Spherical k-means from the seeds, then each cluster's medoid.

    A point that a labelled document covers better than any centre does is in no cluster.
    """
    centres = points[seeds]
    for _ in range(_LLOYD_ITERATIONS):
        similarities = points @ centres.T
        clusters = similarities.argmax(axis=1)
        is_member = similarities.max(axis=1) > coverage
        # A seed stays in its cluster, so that none is empty and no two have the same medoid.
        clusters[seeds], is_member[seeds] = np.arange(len(seeds)), True
        membership = membership_matrix(clusters, len(seeds), weights * is_member)
        centres = unit_length(membership @ points)
    scores = np.where(is_member, typicality(vectors, clusters, membership), -np.inf)
    ranked = np.lexsort((-scores, clusters))
    medoids: Indices = ranked[np.searchsorted(clusters[ranked], np.arange(len(seeds)))]
    return medoids
