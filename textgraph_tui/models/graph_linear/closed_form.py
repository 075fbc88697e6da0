"""Base learners that are fitted in closed form.

Each takes a sparse label matrix, documents by classes. A row holds a document's labels, its
pseudo-labels, or zeros.
"""

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.features.views import EMBEDDED, Documents
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.tables import Table, compact, multiply, should_be_sparse
from textgraph_tui.models.graph_linear.training_data import TrainingFeatures, scatter_rows
from textgraph_tui.models.graph_linear.word_propagation import LabelPropagation
from textgraph_tui.ops.dense import shrunken_discriminant
from textgraph_tui.ops.matrices import rows_of, with_values
from textgraph_tui.utils.arrays import Floats, Indices

_BAYES_SMOOTHING = 0.1
_MIN_SHRINKAGE = 0.3
_ROUNDING = 1e-5  # of a pseudo-label's sum


def complement_bayes(features: TrainingFeatures, labels: csr_array) -> Scorer:
    """Complement naive Bayes (Rennie et al. 2003) on words and bigrams."""
    views = features.graph.views
    tables = {name: _complement_weights(_sums(views[name], labels)) for name in ("words", "pairs")}
    return Scorer(np.zeros(labels.shape[1], np.float32), tables)


def _complement_weights(counts: csr_array) -> Table:
    """-ln P(feature | any other class), centred over the classes."""
    features, classes = counts.shape
    totals = (counts.sum(axis=1, dtype=np.float64) + _BAYES_SMOOTHING)[rows_of(counts)]
    weights = with_values(counts, -np.log1p(-counts.data / totals).astype(np.float32))
    if should_be_sparse(features, classes):
        return weights  # so many classes have nearly the same complement, and normaliser
    sizes = counts.sum(axis=0, dtype=np.float64)
    normalisers = np.log(sizes.sum() - sizes + _BAYES_SMOOTHING * max(features, 1))
    table: Floats = weights.toarray()
    table -= (weights.sum(axis=1) / classes)[:, None]
    table += _centred(normalisers)
    return table


def discriminant_analysis(features: TrainingFeatures, labels: csr_array) -> Scorer:
    """Linear discriminant analysis of the documents' vectors, with a shrunken covariance."""
    graph, vectors = features.graph, features.graph.vectors
    sizes, width = labels.sum(axis=0, dtype=np.float64), vectors.shape[1]
    centres = multiply(labels.T.tocsr(), vectors, 1) / (sizes[:, None] + 1)
    scatter = _weighted_scatter(graph, vectors, labels.sum(axis=1))
    within = (scatter - (centres.T * (sizes + 2)) @ centres) / max(sizes.sum(), 1)
    shrinkage = max(_MIN_SHRINKAGE, width / (width + sizes.sum()))
    weights, bias = shrunken_discriminant(centres.T, within, shrinkage, floor=1e-3)
    bias += np.log(sizes + 0.1)
    of_graph, of_encoder = np.split(_centred(weights), [width - graph.embeddings.shape[1]])
    tables = {EMBEDDED + "words": of_graph, ENCODER: of_encoder}
    return Scorer(_centred(bias), {name: each for name, each in tables.items() if len(each)})


def _weighted_scatter(graph: Documents, vectors: Floats, weights: Floats) -> Floats:
    """Σ weight × vector vectorᵀ. Most weights are 1, so each fit corrects the one sum of all."""

    def of_rows(rows: Indices, factors: Floats) -> Floats:
        scaled = vectors[rows]
        scaled *= np.sqrt(factors[rows, None])
        return scaled.T @ scaled

    known = np.flatnonzero(weights)
    lighter, heavier = (np.flatnonzero(each > _ROUNDING) for each in (1 - weights, weights - 1))
    if len(known) <= len(lighter) + len(heavier):
        return of_rows(known, weights)
    return graph.scatter - of_rows(lighter, 1 - weights) + of_rows(heavier, weights - 1)


def label_propagation(view: str, features: TrainingFeatures, labels: csr_array) -> Scorer:
    """Label propagation over the bipartite graph of documents and one view's features."""
    edges = features.graph.views[view]
    propagation = LabelPropagation(
        scatter_rows(labels, features.graph.nodes, features.nodes_in_all),
        compact(_sums(edges, labels)),
        edges.sum(axis=0),
        labels.sum(axis=0) / np.float32(len(features)),
    )
    return Scorer(np.zeros(labels.shape[1], np.float32), propagations={view: propagation})


def _sums(view: csr_array, labels: csr_array) -> csr_array:
    """Features by classes: `view.T @ labels`, without transposing the large matrix."""
    return (labels.T.tocsr() @ view).T.tocsr()


def _centred(scores: Floats) -> Floats:
    """Subtract the mean over classes. Softmax ignores it, but a sigmoid would not."""
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True), np.float32)
