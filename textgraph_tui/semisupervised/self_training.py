"""The steps of self-training: spreading probabilities, and classifiers of the pseudo-labels.

The classifiers have only a mean for each class, so they cannot memorise mistakes.
"""

import numpy as np

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.ops.dense import shrunken_discriminant, threaded_matmul, unit_length, unit_sum
from textgraph_tui.semisupervised.class_prior import align
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.softmax_regression import SoftmaxRegression
from textgraph_tui.utils.arrays import Floats, Indices

# How far labels spread. It falls as more of the pool is labelled, so a small pool does little harm.
ALPHA = 0.75
_SHARPENING = 2
_COST, _ITERATIONS, _CLASS_WEIGHT_POWER = 1000.0, 20, 0.5
_SHRINKAGE = 0.7
# The Gaussian model is far too sure of itself.
_DISCRIMINANT_SCALE = 0.3


def first_regression(
    graph: DocumentGraph, labels: Indices, names: Floats, weights: Floats
) -> SoftmaxRegression:
    """A regression on the labelled documents' smoothed vectors. A name is one more label."""
    nodes, named = np.flatnonzero(labels != NO_LABEL), np.flatnonzero(names.any(axis=1))
    labels, weights = (
        np.append(labels[nodes], named),
        np.append(weights[nodes], np.ones(len(named))),
    )
    sizes = np.bincount(labels)
    return SoftmaxRegression.fit(
        np.vstack([graph.smoothed[nodes], names[named]]),
        None,
        MULTICLASS.targets(labels, len(names)).astype(np.float32),
        _COST * weights * (sizes.mean() / sizes[labels]) ** _CLASS_WEIGHT_POWER,
        _ITERATIONS,
        graph.threads,
    )


def spread(graph: DocumentGraph, probabilities: Floats, labels: Indices) -> Floats:
    """The probabilities, spread over the graph and sharpened. Labelled documents keep their own."""
    alpha = ALPHA * float(np.mean(labels == NO_LABEL))
    propagated = graph.propagate(clamped(probabilities, labels), alpha)
    return clamped(unit_sum(propagated**_SHARPENING), labels)


def align_unlabelled(
    probabilities: Floats, labels: Indices, prior: Floats, strength: float
) -> Floats:
    """The probabilities, with those of the unlabelled documents pulled towards these shares."""
    result, pool = probabilities.copy(), np.flatnonzero(labels == NO_LABEL)
    if len(pool):
        result[pool] = align(probabilities[pool], prior, strength)
    return result


def clamped(probabilities: Floats, labels: Indices) -> Floats:
    """The probabilities, with each labelled document certain of its label."""
    result, labelled = probabilities.copy(), np.flatnonzero(labels != NO_LABEL)
    result[labelled] = MULTICLASS.targets(labels[labelled], probabilities.shape[1])
    return result


def centroids(graph: DocumentGraph, pseudo_labels: Floats) -> Floats:
    """The direction of each class's smoothed vectors, classes by width."""
    return unit_length(threaded_matmul(pseudo_labels.T, graph.smoothed, graph.threads))


def centroid_scores(graph: DocumentGraph, pseudo_labels: Floats) -> Floats:
    """The `standardized` cosines between the smoothed vectors and the classes' centroids."""
    directions = centroids(graph, pseudo_labels)
    return standardized(threaded_matmul(graph.smoothed, directions.T, graph.threads))


def standardized(scores: Floats) -> Floats:
    """Scores whose rows sum to zero, with a standard deviation of one in all."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    return np.asarray(centred / max(float(centred.std()), 1e-6), np.float32)


def discriminant_logits(graph: DocumentGraph, pseudo_labels: Floats) -> Floats:
    """Linear discriminant analysis with a shrunken covariance, for classes of equal size.

    Unlike the nearest centroid, it does not split a large, diffuse class among its neighbours.
    """
    sizes = pseudo_labels.sum(axis=0)
    means = threaded_matmul(graph.vectors.T, pseudo_labels, graph.threads) / (sizes + 1)
    within = (graph.scatter - (means * sizes) @ means.T) / len(graph)
    weights, bias = shrunken_discriminant(means, within, _SHRINKAGE, floor=1e-6)
    return _DISCRIMINANT_SCALE * (threaded_matmul(graph.vectors, weights, graph.threads) + bias)
