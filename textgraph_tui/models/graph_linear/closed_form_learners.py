"""The parts that are fitted by counting, with no search.

Each takes an opinion of every document in the graph: its labels, a guess at them, or zeros.
"""

import numpy as np

from textgraph_tui.models.graph_linear.scorer import ENCODER, LabelPropagation, Scorer
from textgraph_tui.models.graph_linear.svm_learners import TrainingFeatures
from textgraph_tui.utils.arrays import Floats

_BAYES_SMOOTHING = 0.1
_LEAST_SHRINKAGE = 0.3


def complement_bayes(material: TrainingFeatures, opinions: Floats) -> Scorer:
    """Rennie et al. 2003: a word speaks for a class by being rare in all the others."""
    tables = {}
    for name in ("words", "pairs"):
        counts = material.graph.views[name].T @ opinions
        others = counts.sum(axis=1, keepdims=True) - counts + _BAYES_SMOOTHING
        tables[name] = _centred(-np.log(others / others.sum(axis=0)))
    return Scorer(np.zeros(opinions.shape[1], np.float32), tables)


def class_centres(material: TrainingFeatures, opinions: Floats) -> Scorer:
    """Linear discriminant analysis of the documents' vectors, with a shrunken covariance."""
    graph, known = material.graph, np.flatnonzero(opinions.any(axis=1))
    vectors = np.hstack([graph.views.vectors("words")[known], graph.embeddings[known]])
    opinions, width = opinions[known], vectors.shape[1]
    sizes = opinions.sum(axis=0, dtype=np.float64)
    centres = opinions.T @ vectors / (sizes[:, None] + 1)
    vectors *= np.sqrt(opinions.sum(axis=1, keepdims=True))
    within = (vectors.T @ vectors - (centres.T * (sizes + 2)) @ centres) / max(sizes.sum(), 1)
    shrinkage = max(_LEAST_SHRINKAGE, width / (width + sizes.sum()))
    sphere = np.eye(width) * (np.trace(within) + 1e-3) / width
    weights = np.linalg.solve((1 - shrinkage) * within + shrinkage * sphere, centres.T)
    bias = np.log(sizes + 0.1) - (centres.T * weights).sum(axis=0) / 2
    of_graph, of_encoder = np.split(_centred(weights), [material.word_vectors.shape[1]])
    tables = {"linked_words": material.word_vectors @ of_graph, ENCODER: of_encoder}
    return Scorer(_centred(bias), {name: each for name, each in tables.items() if len(each)})


def poll(view: str, material: TrainingFeatures, opinions: Floats) -> Scorer:
    """Two steps over the graph: from documents to their words, and back."""
    edges, leanings = material.graph.views[view], opinions - opinions.mean(axis=0)
    polled = LabelPropagation(leanings, edges.T @ leanings, edges.sum(axis=0))
    return Scorer(np.zeros(opinions.shape[1], np.float32), polls={view: polled})


def _centred(scores: Floats) -> Floats:
    """Only the gaps between classes mean anything, which a sigmoid would not know."""
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True), np.float32)
