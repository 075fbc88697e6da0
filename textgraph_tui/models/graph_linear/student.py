"""The linear model that is distilled from a pool's pseudo-labels, and needs no graph."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import MULTICLASS, LabelSpace
from textgraph_tui.config import size_limits
from textgraph_tui.events import Listener, Progress
from textgraph_tui.features.document_vectors import PAIR_SCALE, SUBWORD_SCALE, WORD_SCALE
from textgraph_tui.features.views import LINKED
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.semisupervised.pool_classifier import PoolClassifier
from textgraph_tui.semisupervised.softmax_regression import SoftmaxRegression
from textgraph_tui.utils.arrays import Floats, Indices

# Each class's documents together, so that a large pool does not wear the regularisation away, and
# a small class is not regularised out of existence.
_COST_PER_CLASS = 1000.0
_COST_PER_LABEL, _LABEL_SIZE_POWER = 500.0, 0.7  # the same, where each label has its own sigmoid
_LABELLED_WEIGHT = 4.0
_ITERATIONS = 40
_MOST_OVER_SIZE, _SPARE_ROWS = 1.2, 5
# The scales of the features beside an encoder's embeddings, and with no encoder.
_SPARSE_BESIDE_ENCODER = 0.7
_WORD_VECTORS = 0.55
_CALIBRATION_DOCUMENTS = 500
_CALIBRATION_FOLDS = 5


class Student:
    """A logistic regression on the texts' own features, fitted to pseudo-labels.

    Args:
        pool: The documents.
        targets: Their pseudo-labels, documents by classes.
        weights: Their sample weights.
        labelled: The documents whose targets are true labels.
        seed: Seeds the sample of a large pool, and the folds.
        report: Receives progress.
        label_space: Whether the targets are of one class or of several labels.
    """

    def __init__(
        self,
        pool: PoolClassifier,
        targets: Floats,
        weights: Floats,
        labelled: Indices,
        seed: int,
        report: Listener,
        label_space: LabelSpace = MULTICLASS,
    ) -> None:
        self._pool, self._targets, self._report = pool, targets, report
        self._label_space, self._labelled = label_space, labelled
        random = np.random.default_rng(seed)
        sample = random.permutation(len(targets))[: size_limits.CURRENT.student_documents]
        self._rows = random.permutation(np.union1d(sample, labelled))
        sizes = targets[self._rows].sum(axis=0)
        if label_space.is_multilabel:
            self._costs = np.outer(weights, _COST_PER_LABEL / (sizes + 1) ** _LABEL_SIZE_POWER)
        else:
            self._costs = weights * (targets @ (_COST_PER_CLASS / (sizes + 1)))
            self._costs[labelled] *= _LABELLED_WEIGHT

        embeddings = pool.documents.embeddings
        self._has_encoder = bool(embeddings.size)
        if self._has_encoder:
            spread = np.sqrt(embeddings[self._rows].var(axis=0).sum())
            self._dense, self._dense_scale = embeddings, 1 / max(float(spread), 1e-3)
        else:
            self._dense, self._dense_scale = pool.documents.views.vectors("words"), _WORD_VECTORS
        self._sparse_scale = _SPARSE_BESIDE_ENCODER if self._has_encoder else 1.0

    def scorer(self) -> Scorer:
        """Fit the student on the whole pool."""
        return self._as_scorer(self._fit(self._rows))

    def scorer_and_held_out(self) -> tuple[Scorer, Indices, Floats]:
        """Fit the student, and get some documents' logits from a fit that did not see them.

        A large pool's student leaves those documents out itself, which saves a second fit.
        """
        unlabelled = self._rows[~np.isin(self._rows, self._labelled)]
        if len(unlabelled) >= size_limits.CURRENT.pool_to_hold_out:
            size = min(_CALIBRATION_DOCUMENTS, len(unlabelled) // _CALIBRATION_FOLDS)
            held_out = unlabelled[:size]
            fitted = self._fit(self._rows[~np.isin(self._rows, held_out)])
            return self._as_scorer(fitted), held_out, fitted.logits(*self._features(held_out))

        size = min(_CALIBRATION_DOCUMENTS, -(-len(self._rows) // _CALIBRATION_FOLDS))
        held_out = self._rows[:_CALIBRATION_DOCUMENTS]
        logits = [
            self._fit(np.setdiff1d(self._rows, fold)).logits(*self._features(fold))
            for fold in np.split(held_out, range(size, len(held_out), size))
        ]
        return self.scorer(), held_out, np.vstack(logits)

    def _as_scorer(self, fitted: SoftmaxRegression) -> Scorer:
        views = self._pool.documents.views
        bounds = np.cumsum([views["words"].shape[1], views["pairs"].shape[1]])
        words, pairs, subwords = np.split(self._sparse_scale * fitted.sparse_weights, bounds)
        of_subwords = SpMM(self._pool.subwords, views.threads) @ subwords
        coefficients = {
            "words": WORD_SCALE * words + SUBWORD_SCALE * of_subwords,
            "pairs": PAIR_SCALE * pairs,
        }
        dense = self._dense_scale * fitted.dense_weights
        if self._has_encoder:
            coefficients[ENCODER] = dense
        else:
            coefficients[LINKED + "words"] = views.extractor.word_vectors @ dense
        return Scorer(fitted.bias, {name: each for name, each in coefficients.items() if len(each)})

    def _features(self, rows: Indices) -> tuple[Floats, csr_array]:
        return self._dense_scale * self._dense[rows], self._sparse_scale * self._pool.sparse[rows]

    def _fit(self, rows: Indices) -> SoftmaxRegression:
        tick = partial(self._report, Progress("Fitting to the pseudo-labels"))
        features, threads = self._features(rows), self._pool.graph.threads
        targets, costs = self._targets[rows], self._costs[rows]
        fitted = SoftmaxRegression.fit(
            *features, targets, costs, _ITERATIONS, threads, tick, self._label_space
        )
        if self._label_space.is_multilabel:
            return fitted
        in_pool = ~np.isin(rows, self._labelled)
        excess = _excess(fitted.logits(*features)[in_pool], targets[in_pool].sum(axis=0))
        return replace(fitted, bias=fitted.bias - excess)


def _excess(logits: Floats, sizes: Floats) -> Floats:
    """What to take off each class's logit, so that it is not given far more rows than its size.

    Classes weigh the same in the fit, which spreads a small one where the features are weak.
    """
    excess = np.zeros(logits.shape[1], np.float32)
    allowed = (_MOST_OVER_SIZE * sizes + _SPARE_ROWS).astype(int)
    given = np.bincount(logits.argmax(axis=1), minlength=len(sizes))
    for at in np.flatnonzero(given > allowed):
        margins = logits[:, at] - np.delete(logits, at, axis=1).max(axis=1)
        excess[at] = np.sort(margins)[-allowed[at] - 1]
    return excess
