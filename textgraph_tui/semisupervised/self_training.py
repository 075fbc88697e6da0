"""The classifiers of self-training, which are fitted to a whole graph's pseudo-labels.

Each has only a mean for each class, so it cannot memorise the pseudo-labels' mistakes.
"""

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.ops.dense import shrunken_discriminant, threaded_matmul, unit_length
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.utils.arrays import Floats

_CENTROID_LOGIT_SPREAD = 5.0
_SHRINKAGE = 0.7
# The Gaussian model is far too sure of itself.
_DISCRIMINANT_SCALE = 0.3


def nearest_centroid(graph: DocumentGraph, pseudo_labels: Floats) -> Floats:
    """Class probabilities, by the cosine between smoothed vectors and the classes' means."""
    centroids = unit_length(threaded_matmul(pseudo_labels.T, graph.smoothed, graph.threads))
    similarities = threaded_matmul(graph.smoothed, centroids.T, graph.threads)
    similarities -= similarities.mean(axis=1, keepdims=True)
    scale = _CENTROID_LOGIT_SPREAD / max(float(similarities.std()), 1e-6)
    return MULTICLASS.probabilities(scale * similarities)


def discriminant_analysis(graph: DocumentGraph, pseudo_labels: Floats) -> Floats:
    """Class probabilities, by linear discriminant analysis with a shrunken covariance.

    Unlike the nearest centroid, it does not split a large, diffuse class among its neighbours.
    """
    sizes = pseudo_labels.sum(axis=0)
    means = threaded_matmul(graph.vectors.T, pseudo_labels, graph.threads) / (sizes + 1)
    within = (graph.scatter - (means * sizes) @ means.T) / len(graph)
    weights, bias = shrunken_discriminant(means, within, _SHRINKAGE, floor=1e-6)
    logits = threaded_matmul(graph.vectors, weights, graph.threads) + bias
    return MULTICLASS.probabilities(_DISCRIMINANT_SCALE * logits)
