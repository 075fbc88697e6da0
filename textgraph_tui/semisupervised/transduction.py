"""Class probabilities for every document of a graph, from a few labels and the class names.

    P = softmax regression on the smoothed vectors of the labelled documents and the names
    F = P, clamped to the labels, spread over the graph, and aligned with the estimated prior

A few rounds of self-training follow where classes have only a name, and where they are so large
that most of their documents are many edges away from any label. Its classifiers have only a mean
for each class, so they cannot memorise the pseudo-labels' mistakes.

docs/few-labels.md has the method, and docs/results.md its measurements.
"""

import numpy as np

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.ops.dense import shrunken_discriminant, threaded_matmul, unit_length, unit_sum
from textgraph_tui.semisupervised.class_prior import align, estimate_prior
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.softmax_regression import SoftmaxRegression
from textgraph_tui.utils.arrays import Floats, Indices

_COST = 1000.0
_ITERATIONS = 20
_CLASS_WEIGHT_POWER = 0.5
# How far labels spread. It falls as more of the pool is labelled, so a small pool does little harm.
ALPHA = 0.85
# The pull towards the prior, and the rounds of nearest centroids. Each goes from its first value,
# where every class has a label, to its second, where none has.
_ALIGNMENT = (0.4, 0.8)
_ROUNDS = (0, 3)
# The rounds of discriminant analysis also span `_ROUNDS`, between these mean sizes of a class.
_CLASS_SIZES = (150, 600)
# Each round keeps the rest of what it started from, so that classes do not drift.
_CENTROID_SHARE, _DISCRIMINANT_SHARE = 0.8, 0.7
_CENTROID_LOGIT_SPREAD = 5.0
_SHRINKAGE = 0.7
# The Gaussian model is far too sure of itself.
_DISCRIMINANT_SCALE = 0.3


def transduce(
    graph: DocumentGraph, labels: Indices, names: Floats, weights: Floats | None = None
) -> Floats:
    """Pseudo-labels for the whole graph. They are sharper than calibrated probabilities.

    Args:
        graph: The documents.
        labels: Each document's class, or NO_LABEL.
        names: A vector for each class's name, or a row of zeros.
        weights: Each document's sample weight. Only those of the labelled are read.

    Returns:
        Documents by classes. A labelled document has its label. A class with neither a label nor
        a name has no probability, unless that is so of all.
    """
    is_known = examples_per_class(labels, names) > 0
    probabilities = np.tile(unit_sum(is_known[None].astype(np.float32)), (len(graph), 1))
    if is_known.sum() > 1:
        renumbered = np.where(labels == NO_LABEL, NO_LABEL, (is_known.cumsum() - 1)[labels])
        weights = np.ones(len(graph), np.float32) if weights is None else weights
        probabilities[:, is_known] = _transduce(graph, renumbered, names[is_known], weights)
    return probabilities


def examples_per_class(labels: Indices, names: Floats) -> Indices:
    """How many labels each class has to be learnt from. Its name counts as one."""
    counts = np.bincount(labels[labels != NO_LABEL], minlength=len(names))
    return np.asarray(counts + names.any(axis=1))


def _transduce(graph: DocumentGraph, labels: Indices, names: Floats, weights: Floats) -> Floats:
    labelled, classes = np.flatnonzero(labels != NO_LABEL), len(names)
    targets = MULTICLASS.targets(labels[labelled], classes)
    share_without_labels = 1 - targets.any(axis=0).mean()
    alignment = float(np.interp(share_without_labels, (0, 1), _ALIGNMENT))
    alpha = ALPHA * (1 - len(labelled) / len(graph))

    initial = _supervised(graph, labelled, labels[labelled], weights[labelled], names)

    def spread(probabilities: Floats, prior: Floats) -> Floats:
        probabilities[labelled] = targets
        aligned = align(graph.propagate(probabilities, alpha) ** 2, prior, alignment)
        aligned[labelled] = targets
        return aligned

    prior = estimate_prior(initial)
    probabilities = spread(initial, prior)
    for _ in range(round(np.interp(share_without_labels, (0, 1), _ROUNDS))):
        nearest = _nearest_centroid(graph, probabilities)
        probabilities = spread(_CENTROID_SHARE * nearest + (1 - _CENTROID_SHARE) * initial, prior)

    prior, kept = estimate_prior(probabilities), (1 - _DISCRIMINANT_SHARE) * probabilities
    for _ in range(round(np.interp(len(graph) / classes, _CLASS_SIZES, _ROUNDS))):
        discriminated = _discriminant_analysis(graph, probabilities)
        probabilities = spread(_DISCRIMINANT_SHARE * discriminated + kept, prior)
    return probabilities


def _supervised(
    graph: DocumentGraph, nodes: Indices, labels: Indices, weights: Floats, names: Floats
) -> Floats:
    """Every document's probabilities, by a regression on the labels. A name is one more label."""
    named = np.flatnonzero(names.any(axis=1))
    labels = np.concatenate([labels, named])
    sizes, weights = np.bincount(labels), np.concatenate([weights, np.ones(len(named))])
    regression = SoftmaxRegression.fit(
        np.vstack([graph.smoothed[nodes], names[named]]),
        None,
        MULTICLASS.targets(labels, len(names)).astype(np.float32),
        _COST * weights * (sizes.mean() / sizes[labels]) ** _CLASS_WEIGHT_POWER,
        _ITERATIONS,
        graph.threads,
    )
    return MULTICLASS.probabilities(regression.logits(graph.smoothed))


def _nearest_centroid(graph: DocumentGraph, pseudo_labels: Floats) -> Floats:
    """Class probabilities, by the cosine between smoothed vectors and the classes' means."""
    centroids = unit_length(threaded_matmul(pseudo_labels.T, graph.smoothed, graph.threads))
    similarities = threaded_matmul(graph.smoothed, centroids.T, graph.threads)
    similarities -= similarities.mean(axis=1, keepdims=True)
    scale = _CENTROID_LOGIT_SPREAD / max(float(similarities.std()), 1e-6)
    return MULTICLASS.probabilities(scale * similarities)


def _discriminant_analysis(graph: DocumentGraph, pseudo_labels: Floats) -> Floats:
    """Class probabilities, by linear discriminant analysis with a shrunken covariance.

    Unlike the nearest centroid, it does not split a large, diffuse class among its neighbours.
    """
    sizes = pseudo_labels.sum(axis=0)
    means = threaded_matmul(graph.vectors.T, pseudo_labels, graph.threads) / (sizes + 1)
    within = (graph.scatter - (means * sizes) @ means.T) / len(graph)
    weights, bias = shrunken_discriminant(means, within, _SHRINKAGE, floor=1e-6)
    logits = threaded_matmul(graph.vectors, weights, graph.threads) + bias
    return MULTICLASS.probabilities(_DISCRIMINANT_SCALE * logits)
