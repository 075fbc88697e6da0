"""Distilling a pool's pseudo-labels into a `Scorer`, which labels new text without the pool.

The student is a softmax regression on a text's own features, so its explanations are exact.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.events import Listener, Progress
from textgraph_tui.models.graph_linear.document_vectors import PAIRS, SUBWORDS, WORDS
from textgraph_tui.models.graph_linear.pool import PoolClassifier
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.semisupervised.softmax_regression import SoftmaxRegression
from textgraph_tui.utils.arrays import Floats, Indices

# Each class's documents together, so that a large pool does not wear the regularisation away, and
# a small class is not regularised out of existence.
_COST_PER_CLASS = 1000.0
_LABELLED_WEIGHT = 4.0
_ITERATIONS = 40
# The scales of the features beside an encoder's embeddings, and with no encoder.
_SPARSE_BESIDE_ENCODER = 0.7
_WORD_VECTORS = 0.55
_MAX_DOCUMENTS = 50_000
_CALIBRATION_DOCUMENTS = 500
_CALIBRATION_FOLDS = 5


class Student:
    """Fits a softmax regression to pseudo-labels.

    Args:
        pool: The documents.
        targets: Their pseudo-labels, documents by classes.
        weights: Their sample weights.
        labelled: The documents whose targets are true labels.
        seed: Seeds the sample of a large pool, and the folds.
        report: Receives progress.
    """

    def __init__(
        self,
        pool: PoolClassifier,
        targets: Floats,
        weights: Floats,
        labelled: Indices,
        seed: int,
        report: Listener,
    ) -> None:
        self._pool, self._targets, self._report = pool, targets, report
        random = np.random.default_rng(seed)
        sample = random.permutation(len(targets))[:_MAX_DOCUMENTS]
        self._rows = random.permutation(np.union1d(sample, labelled))
        sizes = targets[self._rows].sum(axis=0)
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

    def scorer(self, word_vectors: Floats) -> Scorer:
        """The student, fitted on the whole pool. `word_vectors` are the feature extractor's."""
        fitted, views = self._fit(self._rows), self._pool.documents.views
        bounds = np.cumsum([views["words"].shape[1], views["pairs"].shape[1]])
        words, pairs, subwords = np.split(self._sparse_scale * fitted.sparse_weights, bounds)
        of_subwords = SpMM(self._pool.subwords, views.threads) @ subwords
        coefficients = {"words": WORDS * words + SUBWORDS * of_subwords, "pairs": PAIRS * pairs}
        dense = self._dense_scale * fitted.dense_weights
        coefficients |= (
            {ENCODER: dense} if self._has_encoder else {"linked_words": word_vectors @ dense}
        )
        return Scorer(fitted.bias, {name: each for name, each in coefficients.items() if len(each)})

    def held_out_logits(self) -> tuple[Indices, Floats]:
        """Some documents, and the logits of students that were not fitted on them."""
        size = min(_CALIBRATION_DOCUMENTS, -(-len(self._rows) // _CALIBRATION_FOLDS))
        held_out = self._rows[:_CALIBRATION_DOCUMENTS]
        logits = []
        for fold in np.split(held_out, range(size, len(held_out), size)):
            fitted = self._fit(np.setdiff1d(self._rows, fold))
            logits.append(fitted.logits(*self._features(fold)))
        return held_out, np.vstack(logits)

    def _features(self, rows: Indices) -> tuple[Floats, csr_array]:
        return self._dense_scale * self._dense[rows], self._sparse_scale * self._pool.sparse[rows]

    def _fit(self, rows: Indices) -> SoftmaxRegression:
        tick = partial(self._report, Progress("Fitting to the pseudo-labels"))
        features, threads = self._features(rows), self._pool.graph.threads
        return SoftmaxRegression.fit(
            *features, self._targets[rows], self._costs[rows], _ITERATIONS, threads, tick
        )


def scale_for_confidence(
    logits: Floats, confidence: float, summary: Callable[[Floats], Any] = np.mean
) -> float:
    """The inverse temperature at which the top probability has this mean, or other `summary`."""
    from scipy.optimize import minimize_scalar

    def gap(log_scale: float) -> float:
        probabilities = MULTICLASS.probabilities(np.float32(np.exp(log_scale)) * logits)
        return abs(float(summary(probabilities.max(axis=1))) - confidence)

    return float(np.exp(minimize_scalar(gap, bounds=(-4, 2)).x))
