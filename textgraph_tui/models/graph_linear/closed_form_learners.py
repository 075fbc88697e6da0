"""Base learners that are fitted in closed form.

Each takes a label matrix, the graph's documents by classes. A row holds a document's labels, its
pseudo-labels, or zeros.
"""

import numpy as np

from textgraph_tui.models.graph_linear.scorer import ENCODER, LabelPropagation, Scorer
from textgraph_tui.models.graph_linear.svm_learners import TrainingFeatures
from textgraph_tui.utils.arrays import Floats

_BAYES_SMOOTHING = 0.1
_MIN_SHRINKAGE = 0.3


def complement_bayes(features: TrainingFeatures, labels: Floats) -> Scorer:
    """Complement naive Bayes (Rennie et al. 2003) on words and bigrams."""
    coefficients = {}
    for name in ("words", "pairs"):
        counts = features.graph.views[name].T @ labels
        others = counts.sum(axis=1, keepdims=True) - counts + _BAYES_SMOOTHING
        coefficients[name] = _centred(-np.log(others / others.sum(axis=0)))
    return Scorer(np.zeros(labels.shape[1], np.float32), coefficients)


def discriminant_analysis(features: TrainingFeatures, labels: Floats) -> Scorer:
    """Linear discriminant analysis of the documents' vectors, with a shrunken covariance."""
    graph, known = features.graph, np.flatnonzero(labels.any(axis=1))
    vectors = np.hstack([graph.views.vectors("words")[known], graph.embeddings[known]])
    labels, width = labels[known], vectors.shape[1]
    sizes = labels.sum(axis=0, dtype=np.float64)
    centres = labels.T @ vectors / (sizes[:, None] + 1)
    vectors *= np.sqrt(labels.sum(axis=1, keepdims=True))
    within = (vectors.T @ vectors - (centres.T * (sizes + 2)) @ centres) / max(sizes.sum(), 1)
    shrinkage = max(_MIN_SHRINKAGE, width / (width + sizes.sum()))
    sphere = np.eye(width) * (np.trace(within) + 1e-3) / width
    weights = np.linalg.solve((1 - shrinkage) * within + shrinkage * sphere, centres.T)
    bias = np.log(sizes + 0.1) - (centres.T * weights).sum(axis=0) / 2
    of_graph, of_encoder = np.split(_centred(weights), [features.word_vectors.shape[1]])
    coefficients = {"linked_words": features.word_vectors @ of_graph, ENCODER: of_encoder}
    return Scorer(_centred(bias), {name: each for name, each in coefficients.items() if len(each)})


def label_propagation(view: str, features: TrainingFeatures, labels: Floats) -> Scorer:
    """Label propagation over the bipartite graph of documents and one view's features."""
    edges, centred = features.graph.views[view], labels - labels.mean(axis=0)
    propagation = LabelPropagation(centred, edges.T @ centred, edges.sum(axis=0))
    return Scorer(np.zeros(labels.shape[1], np.float32), propagations={view: propagation})


def _centred(scores: Floats) -> Floats:
    """Subtract the mean over classes. Softmax ignores it, but a sigmoid would not."""
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True), np.float32)
