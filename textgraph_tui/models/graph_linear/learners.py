"""The base learners. Stored runs refer to them by the names in `LEARNERS`.

An SVM is described by an `SvmSpec`. Most other learners are functions of a sparse label matrix,
documents by classes, whose rows hold a document's labels, its pseudo-labels, or zeros.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.events import OnProgress
from textgraph_tui.features.views import CHARACTERS, EMBEDDED, Documents
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.svm import SUBWORDS, SvmSpec
from textgraph_tui.models.graph_linear.tables import Table, compact, multiply, should_be_sparse
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures, scatter_rows
from textgraph_tui.models.graph_linear.word_propagation import LabelPropagation
from textgraph_tui.ops.dense import shrunken_discriminant
from textgraph_tui.ops.kernel_ridge import KernelRidge
from textgraph_tui.ops.matrices import rows_of, with_values
from textgraph_tui.utils.arrays import Floats, Indices

KERNEL = "encoder kernel"
_WORDS, _OPENING = EMBEDDED + "words", EMBEDDED + "opening"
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


def word_centres(features: TrainingFeatures, labels: csr_array) -> Scorer:
    """Linear discriminant analysis of the sums of the words' vectors."""
    vectors = features.graph.views.vectors("words")
    scatter = _weighted_scatter(vectors, labels.sum(axis=1), lambda: features.word_scatter)
    return _discriminant(_WORDS, vectors, scatter, labels)


def encoder_centres(features: TrainingFeatures, labels: csr_array) -> Scorer:
    """Linear discriminant analysis of the embeddings."""
    vectors = features.graph.embeddings
    mean = vectors.mean(axis=0)
    scaled = (vectors - mean) * np.sqrt(labels.sum(axis=1))[:, None]
    scorer = _discriminant(ENCODER, vectors - mean, scaled.T @ scaled, labels)
    return replace(scorer, bias=scorer.bias - mean @ scorer.coefficients[ENCODER])


def _discriminant(view: str, vectors: Floats, scatter: Floats, labels: csr_array) -> Scorer:
    """Linear discriminant analysis, with a shrunken covariance."""
    sizes, width = labels.sum(axis=0, dtype=np.float64), vectors.shape[1]
    centres = multiply(labels.T.tocsr(), vectors, 1) / (sizes[:, None] + 1)
    within = (scatter - (centres.T * (sizes + 2)) @ centres) / max(sizes.sum(), 1)
    shrinkage = max(_MIN_SHRINKAGE, width / (width + sizes.sum()))
    weights, bias = shrunken_discriminant(centres.T, within, shrinkage, floor=1e-3)
    return Scorer(_centred(bias + np.log(sizes + 0.1)), {view: _centred(weights)})


def _weighted_scatter(vectors: Floats, weights: Floats, unweighted: Callable[[], Floats]) -> Floats:
    """The scatter Σ weight × vector vectorᵀ. Most weights are 1, so it corrects the unweighted."""

    def of_rows(rows: Indices, factors: Floats) -> Floats:
        scaled = vectors[rows]
        scaled *= np.sqrt(factors[rows, None])
        return scaled.T @ scaled

    known = np.flatnonzero(weights)
    lighter, heavier = (np.flatnonzero(each > _ROUNDING) for each in (1 - weights, weights - 1))
    if len(known) <= len(lighter) + len(heavier):
        return of_rows(known, weights)
    return unweighted() - of_rows(lighter, 1 - weights) + of_rows(heavier, weights - 1)


def encoder_kernel(features: TrainingFeatures, labelled: Labelled, progress: OnProgress) -> Scorer:
    """Kernel ridge regression on the embeddings."""
    vectors = features.graph.embeddings[labelled.rows]
    kernel = KernelRidge.fit(vectors, labelled.targets, labelled.weights, features.seed, progress)
    return Scorer(np.zeros(labelled.classes, np.float32), kernel=kernel)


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


class FromLabels(NamedTuple):
    """A method that takes the labelled rows, where a label matrix cannot show an empty set."""

    fit: Callable[[TrainingFeatures, Labelled, OnProgress], Scorer]


class BaseLearner(NamedTuple):
    method: SvmSpec | FromLabels | Callable[[TrainingFeatures, csr_array], Scorer]
    prior_weight: float  # the prior mean of its stacking weight
    # It also learns from the supervised learners' pseudo-labels for the graph's other documents.
    is_semi_supervised: bool = False
    # It needs hundreds of features for even a short text, so a large corpus is fitted in shards.
    is_bulky: bool = False
    reads_encoder: bool = False
    most_shards: int | None = None  # beyond which more documents teach it little


_ALL_VECTORS = {_WORDS: 1.5, _OPENING: 1.5}
LEARNERS = {
    "word vectors": BaseLearner(
        SvmSpec(("words",), _ALL_VECTORS, 0.4, ratio_power=0), 2.0, is_bulky=True
    ),
    "word pairs": BaseLearner(SvmSpec(("words", "pairs"), {_WORDS: 0.5}, 0.2, ratio_power=2), 0.2),
    "word pieces": BaseLearner(SvmSpec((SUBWORDS,), {}, 1, ratio_power=1), 0.2),
    "character n-grams": BaseLearner(
        SvmSpec((CHARACTERS,), {}, 0.2, ratio_power=2), 0.5, is_bulky=True
    ),
    "opening words": BaseLearner(SvmSpec(("opening",), {_OPENING: 0.5}, 1, ratio_power=1), 0.3),
    "naive Bayes": BaseLearner(complement_bayes, 0.1),
    "class centres": BaseLearner(word_centres, 0.3, is_bulky=True, most_shards=2),
    KERNEL: BaseLearner(
        FromLabels(encoder_kernel), 2.0, is_bulky=True, reads_encoder=True, most_shards=1
    ),
    "self-trained centres": BaseLearner(word_centres, 1.5, True, is_bulky=True, most_shards=2),
    "encoder centres": BaseLearner(
        encoder_centres, 1.5, True, is_bulky=True, reads_encoder=True, most_shards=2
    ),
    "neighbours by words": BaseLearner(partial(label_propagation, "words"), 0.3, True),
    "neighbours by rare pairs": BaseLearner(partial(label_propagation, "rare_pairs"), 0.1, True),
}


def usable_learners(graph: Documents, settings: GraphLinearSettings) -> dict[str, str]:
    """The learners whose features these documents have, each with the title to show for it."""
    extractor = graph.views.extractor
    has_vectors = bool(extractor.word_vectors.size)
    needs = {
        "character n-grams": len(extractor.characters.keys) > 0,
        "class centres": has_vectors,
        "self-trained centres": has_vectors and settings.graph,
        KERNEL: bool(graph.embeddings.size),
        "encoder centres": bool(graph.embeddings.size) and settings.graph,
        "neighbours by words": settings.graph,
        "neighbours by rare pairs": settings.graph and bool(extractor.rare_pair_idf.any()),
    }
    titles = {name: name for name in LEARNERS if needs.get(name, True)}
    # Without what they are named for, these two still read the words.
    if not has_vectors:
        titles["word vectors"] = "words"
    if not len(extractor.pairs.keys):
        titles["word pairs"] = "words by class ratio"
    return titles


def fit_closed_form(name: str, features: TrainingFeatures, labels: csr_array) -> Scorer:
    """Fit a learner that takes a label matrix."""
    method = LEARNERS[name].method
    assert not isinstance(method, SvmSpec | FromLabels)
    return method(features, labels)


def fit_to_labels(
    name: str, features: TrainingFeatures, labelled: Labelled, progress: OnProgress
) -> Scorer:
    """Fit a supervised learner that is no SVM."""
    if isinstance(method := LEARNERS[name].method, FromLabels):
        return method.fit(features, labelled, progress)
    return fit_closed_form(name, features, labelled.matrix(len(features)))


def by_supervision(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The supervised ones of these learners, and the semi-supervised ones."""
    supervised: list[str] = []
    semi_supervised: list[str] = []
    for name in names:
        (semi_supervised if LEARNERS[name].is_semi_supervised else supervised).append(name)
    return supervised, semi_supervised
