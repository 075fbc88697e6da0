"""Whether a table's own labels can stand for its pool of unlabelled texts, and with what weights.

People label as many of a rare class as of a common one, pick clear examples, and pass over the
texts that fit no class. The first is label shift, which weights undo. The others show only in that
the labelled texts are not like the pool's, and then no weights help.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.classification.metrics import Z_95, Weights
from textgraph_tui.utils.arrays import Floats, Indices

_SIMULATIONS = 2000
_SIGNIFICANCE = 0.01
_LEAST_DISTANCE = 0.08  # in total variation, beyond what chance gives
# A model that learnt equal classes understates a pool's skew, in log shares by up to this factor.
_EXPONENTS = np.linspace(0, 8, 33)
# The score goes by the most skewed shares within this many standard errors of the best fit. A
# class that may be absent from the pool is so not credited with a precision that it may not have.
_CAUTION = 0.75
_LEAST_WEIGHT = 0.02  # of a class, as a share of the heaviest's
_RECALL_PRIOR = 2  # documents
_MOST_UNSEEN = 3  # mistakes of a kind that the labels have none of, by the rule of three


@dataclass(frozen=True)
class ShiftWeights:
    """Weights for each class, under which the labelled documents have the pool's shares.

    Attributes:
        best: Those that the score uses.
        extremes: Those for the least and the most skewed pool that would explain its predictions.
    """

    best: Weights
    extremes: tuple[Weights, Weights]


def are_a_quota(class_sizes: Indices) -> bool:
    """Whether the classes' counts are too nearly equal to have been drawn at random."""
    sizes = class_sizes[class_sizes > 0]
    if len(sizes) < 2 or sizes.min() == sizes.max():
        return True
    equal = np.full(len(sizes), 1 / len(sizes))
    drawn = np.random.default_rng(0).multinomial(sizes.sum(), equal, _SIMULATIONS)
    return bool(np.mean(drawn.var(axis=1) <= sizes.var()) < _SIGNIFICANCE)


def shares_differ(predicted: Indices, pool_counts: Indices) -> bool:
    """Whether held-out predictions have other shares than the pool's, by a simulated G test."""
    shares = (pool_counts + 0.5) / (pool_counts + 0.5).sum()
    observed = np.bincount(predicted, minlength=len(shares))
    drawn = np.random.default_rng(0).multinomial(len(predicted), shares, _SIMULATIONS)
    counts = np.vstack([observed, drawn])
    g = (counts * np.log(np.maximum(counts, 1) / (len(predicted) * shares))).sum(axis=1)
    distances = np.abs(counts / len(predicted) - shares).sum(axis=1) / 2
    is_large = distances[0] - distances[1:].mean() >= _LEAST_DISTANCE
    return bool(is_large and np.mean(g[1:] >= g[0]) < _SIGNIFICANCE)


def shift_weights(labels: Indices, predicted: Indices, pool_counts: Indices) -> ShiftWeights:
    """Estimate the pool's class shares from how often each class is predicted there.

    This is the adjusted count (Forman 2008) with one parameter, since a few labels cannot fill a
    confusion matrix: shares = labels' shares × (predicted shares / labels' shares) ^ exponent. An
    exponent is plausible if, at the held-out rates of confusion, such a pool would be predicted as
    this one is.

    Args:
        labels, predicted: The held-out documents' true and predicted classes.
        pool_counts: How many of the pool's documents are predicted to be of each class.
    """
    classes = len(pool_counts)
    sizes = np.bincount(labels, minlength=classes)
    in_pool, in_labels = ((each + 0.5) / (each + 0.5).sum() for each in (pool_counts, sizes))
    direction = np.log(in_pool / in_labels)
    logits = _EXPONENTS[:, None] * (direction - direction[sizes > 0].max())
    weights = np.clip(np.exp(np.minimum(logits, 0)), _LEAST_WEIGHT, 1)
    shares = weights * sizes / (weights @ sizes)[:, None]

    # Each class gets one more document, of no class, so that a flawless few still leave doubt.
    values, usual = direction[predicted], in_labels @ direction
    means = (np.bincount(labels, values, classes) + usual) / (sizes + 1)
    squares = (np.bincount(labels, values**2, classes) + in_labels @ direction**2) / (sizes + 1)
    errors = np.sqrt(shares**2 @ ((squares - means**2) / (sizes + 1)) + 1e-12)
    z = (shares @ means - in_pool @ direction) / errors

    # Nor can a class that grows with the exponent be right more often than it is predicted.
    right = np.bincount(labels, labels == predicted, classes)
    recall = (right + _RECALL_PRIOR * np.mean(labels == predicted)) / (sizes + _RECALL_PRIOR)
    recall_errors = np.sqrt(recall * (1 - recall) / (sizes + _RECALL_PRIOR)) + 1e-3
    excess = (recall - in_pool / np.maximum(shares, 1e-12)) / recall_errors
    excess = excess[:, (sizes > 0) & (direction >= min(0, direction[sizes > 0].max()))]
    # The largest of many errors is larger than one.
    z = np.maximum(z, excess.max(axis=1) - np.sqrt(2 * np.log(excess.shape[1])))

    def last_below(limit: float, most: float = np.inf) -> Weights:
        is_plausible = (z <= limit) & (most >= _EXPONENTS)
        return np.asarray(weights[max(0, np.append(is_plausible, False).argmin() - 1)])

    # One class may well be all but absent from a pool. That several are is unlikely.
    most = 1 + (_EXPONENTS[-1] - 1) / max(np.count_nonzero(sizes) - 1, 1)
    return ShiftWeights(last_below(_CAUTION, most), (last_below(-Z_95), last_below(Z_95)))


def unseen_false_alarms(
    labels: Indices, predicted: Indices, weights: Weights, pool_counts: Indices
) -> Weights:
    """For each class, the weight of false alarms that the pool shows and the held-out labels lack.

    Sixty labels of a large class can miss a rate of false alarms that swamps a rare one, which then
    looks flawless. But the pool shows how often it is predicted, and what its own documents cannot
    account for is false.
    """
    classes = len(pool_counts)
    given = np.bincount(predicted, weights, classes)
    is_flawless = np.bincount(predicted, labels != predicted, classes) == 0
    in_pool = pool_counts / pool_counts.sum() * weights.sum()
    # Jeffreys's prior expects half a mistake even so, if the pool has room for it.
    missing = np.maximum(in_pool - given, np.minimum(weights.max() / (classes - 1), in_pool) / 2)
    # Among classes of equal weight, what is missing is only chance.
    lightness = np.zeros(classes)
    lightness[labels] = 1 - weights / weights.max()
    return np.asarray(is_flawless * lightness * np.minimum(missing, _MOST_UNSEEN * weights.max()))


def typicality(
    vectors: Floats | csr_array, labels: Indices, folds: Indices, pool: Floats | csr_array
) -> NDArray[np.float64]:
    """For each labelled document, the share of the pool that is a less clear example than it.

    A document is compared with those of the pool that have the same nearest class centroid, by the
    cosine to that. The centroids leave out its own fold. If the labelled documents are drawn from
    the pool, these shares are uniform.
    """
    shares = np.full(len(labels), 0.5)
    for fold in np.unique(folds):
        known, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if not len(known):
            continue
        classes = np.unique(labels[known], return_inverse=True)[1]
        shape = classes.max() + 1, len(labels)
        centroids = csr_array((np.ones(len(known), np.float32), (classes, known)), shape) @ vectors
        own, others = _cosines(vectors[held_out], centroids), _cosines(pool, centroids)
        nearest, nearness = others.argmax(axis=1), others.max(axis=1)
        for at, row in zip(held_out, own, strict=True):
            alike = nearness[nearest == row.argmax()]
            below = np.sum(alike < row.max()) + np.sum(alike == row.max()) / 2
            shares[at] = (below + 0.5) / (len(alike) + 1)
    return shares


def _cosines(rows: Floats | csr_array, centroids: Floats | csr_array) -> Floats:
    lengths = [np.sqrt((each * each).sum(axis=1)) + 1e-12 for each in (rows, centroids)]
    products = rows @ centroids.T
    products = products if isinstance(products, np.ndarray) else products.toarray()
    return np.asarray(products / lengths[1] / lengths[0][:, None])
