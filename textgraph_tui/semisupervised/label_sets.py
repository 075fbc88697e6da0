"""Each label's probability for every document of a multi-label pool, from few labels and names.

    logit(document, label) = bias + Σ_k weight_k × evidence_k(document, label)

Most labels have too few examples to show which evidence to trust. So all share the weights, which
are fitted to out-of-fold evidence, and keep their usual values while there are no labels.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from textgraph_tui.classification.label_spaces import MULTICLASS, MULTILABEL, Decisions
from textgraph_tui.corpus.splits import assign_folds
from textgraph_tui.ops.dense import threaded_matmul
from textgraph_tui.ops.matrices import in_common, with_values
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.utils.arrays import Floats, Indices

FOLDS = 10


class Evidence(NamedTuple):
    """One value for each kind of evidence."""

    neighbors: float  # a ridge regression on the vectors, smoothed over the graph
    words: float  # a ridge regression on TF-IDF
    keywords: float  # the few words that all but decide a label
    frequency: float  # the label's log frequency
    name_meaning: float  # the cosine of the vectors of the text and the name, as a z-score
    name_spelling: float  # the cosine of their TF-IDF


# The Gaussian prior of the weights.
_MEANS = np.array(Evidence(4, 2.5, 3, 0.4, 0.4, 3))
_DEVIATIONS = np.array(Evidence(2, 2, 2, 0.3, 0.3, 2))
_NEIGHBORS_PENALTY, _WORDS_PENALTY = 0.5, 1.0
_KEYWORD_PRIOR = 0.02  # the chance that a word has to do with a label
_KEYWORD_NORM = 3  # so that a document's strongest keywords count for most
_USUAL_LABELS_PER_DOCUMENT = 1.2
_DOCUMENTS_FOR_BIAS = 5000


class LabelSetPredictions(NamedTuple):
    """Probabilities, documents by labels.

    Attributes:
        pool: Of every document. A labelled one has its labels.
        out_of_fold: Of the labelled documents, each predicted without its group's labels.
    """

    pool: Floats
    out_of_fold: Floats


class LabelSetClassifier:
    """Classifies a multi-label pool from any of its documents' labels.

    Args:
        graph: The documents.
        sparse: Their TF-IDF features.
        words: Documents by words. Only which entries are stored is read.
        names: Each label's name as one of the graph's vectors, or zeros.
        sparse_names: The names' TF-IDF features.
    """

    def __init__(
        self,
        graph: DocumentGraph,
        sparse: csr_array,
        words: csr_array,
        names: Floats,
        sparse_names: csr_array,
    ) -> None:
        self._graph, self._sparse, self._mean = graph, sparse, graph.smoothed.mean(axis=0)
        self._names, self._sparse_names = names, sparse_names
        self._has_word = with_values(words, np.ones_like(words.data))
        cosines = threaded_matmul(graph.vectors, names.T, graph.threads)
        self._by_meaning = (cosines - cosines.mean(axis=0)) / (cosines.std(axis=0) + 1e-6)
        self._by_spelling = np.sqrt((sparse @ sparse_names.T).toarray())

    def predict(
        self, nodes: Indices, targets: Decisions, groups: Indices | None = None, seed: int = 0
    ) -> LabelSetPredictions:
        """Learn from these documents and their indicator matrix, and classify the pool.

        `groups` has a number for each of them that its copies share.
        """
        evidence = self._evidence(nodes, targets, np.arange(len(self._graph)))
        folds = assign_folds(np.zeros(len(nodes), np.int64), groups, FOLDS, seed)
        for fold in np.unique(folds):
            held = folds == fold
            evidence[:, nodes[held]] = self._evidence(nodes[~held], targets[~held], nodes[held])
        logits = np.tensordot(_fit_weights(evidence[:, nodes], targets), evidence, 1)

        per_document = (targets.sum() + _USUAL_LABELS_PER_DOCUMENT) / (len(nodes) + 1)
        logits += _bias(logits[:: 1 + len(logits) // _DOCUMENTS_FOR_BIAS], per_document)
        pool = MULTILABEL.probabilities(logits)
        out_of_fold = pool[nodes]
        pool[nodes] = targets
        return LabelSetPredictions(pool, out_of_fold)

    def _evidence(self, nodes: Indices, targets: Decisions, asked: Indices) -> Floats:
        """What the labelled `nodes` and the names say: kinds of `Evidence` by `asked` by labels."""
        smoothed, threads = self._graph.smoothed, self._graph.threads
        shares = ((targets.sum(axis=0) + 0.5) / (len(nodes) + 1)).astype(np.float32)

        # The name of a label that no document has stands in for an example of it.
        named = np.flatnonzero(self._names.any(axis=1) & ~targets.any(axis=0))
        examples = np.vstack([targets, MULTICLASS.targets(named, len(shares))])
        residuals = examples - shares

        dense = np.vstack([smoothed[nodes], self._names[named]]) - self._mean
        by_vector = dense.T @ _ridge(dense @ dense.T, residuals, _NEIGHBORS_PENALTY)
        neighbors = threaded_matmul(smoothed[asked], by_vector, threads)
        neighbors += shares - self._mean @ by_vector

        sparse, asked_sparse = in_common(
            vstack([self._sparse[nodes], self._sparse_names[named]]), self._sparse[asked]
        )
        by_feature = sparse.T @ _ridge((sparse @ sparse.T).toarray(), residuals, _WORDS_PENALTY)

        has_word, asked_has_word = in_common(self._has_word[nodes], self._has_word[asked])
        by_word = _keyword_lifts(has_word, targets, shares) ** _KEYWORD_NORM
        kinds = [
            neighbors,
            SpMM(asked_sparse, threads) @ by_feature + shares,
            (SpMM(asked_has_word, threads) @ by_word) ** (1 / _KEYWORD_NORM),
            np.broadcast_to(np.log(shares), neighbors.shape),
            self._by_meaning[asked],
            self._by_spelling[asked],
        ]
        return np.stack(kinds, dtype=np.float32)


def _ridge(gram: Floats, residuals: Floats, penalty: float) -> Floats:
    """The dual coefficients of ridge regression. The penalty is relative to the rows' length."""
    scale = max(float(gram.trace()) / max(len(gram), 1), 1e-3)
    return np.linalg.solve(gram + penalty * scale * np.eye(len(gram)), residuals).astype(np.float32)


def _keyword_lifts(has_word: csr_array, targets: Decisions, shares: Floats) -> Floats:
    """How far each word raises each label's probability: words by labels.

    The rise is shrunk by the posterior of a spike-and-slab prior, by which a label's rate beside a
    word is either its usual one or any other.
    """
    from scipy.special import betaln, expit, logit

    together = csr_array(has_word.T @ csr_array(targets, dtype=np.float32)).tocoo()
    hits, share = together.data, shares[together.col]
    misses = has_word.sum(axis=0)[together.row] - hits
    log_odds = betaln(hits + 1, misses + 1) - hits * np.log(share) - misses * np.log1p(-share)
    rise = np.maximum((hits + 1) / (hits + misses + 2) - share, 0)
    lifts = np.zeros(together.shape, np.float32)
    is_repeated = hits + misses > 1
    lifts[together.coords] = is_repeated * rise * expit(log_odds + logit(_KEYWORD_PRIOR))
    return lifts


def _fit_weights(evidence: Floats, targets: Decisions) -> Floats:
    """The most probable non-negative weights, by logistic regression with a free bias."""
    from scipy.optimize import minimize
    from scipy.special import expit, logit

    if targets.all() or not targets.any():
        return _MEANS.astype(np.float32)
    inputs, wanted = evidence.reshape(len(evidence), -1), targets.ravel().astype(np.float32)
    inputs = inputs - inputs.mean(axis=1, keepdims=True)

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        logits, distances = point[1:] @ inputs + point[0], (point[1:] - _MEANS) / _DEVIATIONS
        errors = expit(logits) - wanted
        loss = MULTILABEL.total_loss(logits, wanted) + distances @ distances / 2
        return loss, np.append(errors.sum(), inputs @ errors + distances / _DEVIATIONS)

    start = np.append(logit(wanted.mean()), _MEANS)
    bounds = [(None, None)] + [(0, None)] * len(_MEANS)
    return np.asarray(minimize(loss_and_gradient, start, jac=True, bounds=bounds).x[1:], np.float32)


def _bias(logits: Floats, per_document: float) -> float:
    """The bias with which a document has so many labels, on average."""
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    wanted = min(per_document / logits.shape[1], 0.9)
    ends = logit(wanted) - logits.max() - 1, logit(wanted) - logits.min() + 1
    return float(brentq(lambda bias: expit(logits + bias).mean() - wanted, *ends, xtol=1e-3))
