"""Logistic regression on soft targets, over dense and sparse features together.

scikit-learn's takes only hard labels, and either kind of feature but not both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import MULTICLASS, MULTILABEL, LabelSpace
from textgraph_tui.ops.dense import threaded_matmul
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats

# The constant feature behind the intercept, which is of a size with the others.
_INTERCEPT_SCALING = np.float32(0.3)


@dataclass(frozen=True)
class SoftmaxRegression:
    """logits = dense @ dense_weights + sparse @ sparse_weights + bias"""

    dense_weights: Floats
    sparse_weights: Floats
    bias: Floats

    def logits(self, dense: Floats, sparse: csr_array | None = None) -> Floats:
        """Rows by classes."""
        logits: Floats = dense @ self.dense_weights + self.bias
        return logits if sparse is None else logits + sparse @ self.sparse_weights

    @classmethod
    def fit(
        cls,
        dense: Floats,
        sparse: csr_array | None,
        targets: Floats,
        costs: Floats,
        iterations: int,
        threads: int = 1,
        tick: Callable[[], None] = lambda: None,
        label_space: LabelSpace = MULTICLASS,
    ) -> Self:
        """Minimise Σ cost × cross-entropy + ‖weights‖² / 2, for a fixed number of iterations.

        Args:
            dense: Rows by features.
            sparse: Rows by more features.
            targets: Rows by classes. If multiclass, each row sums to one.
            costs: scikit-learn's C times the sample weight, for each row, or if multi-label for
                each target.
            iterations: Of gradient descent.
            threads: Does not affect the result.
            tick: Called at each iteration, so that the caller can interrupt.
            label_space: Multi-label has a sigmoid for each class, in place of the softmax.
        """
        costs, (rows, width) = costs.astype(np.float32), dense.shape
        sparse = csr_array((rows, 0), dtype=np.float32) if sparse is None else sparse
        row_costs, cross_entropy = costs, _softmax_loss
        offset = np.zeros(targets.shape[1], np.float32)
        if label_space.is_multilabel:
            row_costs, cross_entropy = costs.mean(axis=1), _sigmoid_loss
            offset = MULTILABEL.prior_logits(targets, targets.shape[1])
        mean = row_costs @ dense / row_costs.sum()
        features = np.hstack([dense - mean, np.full((rows, 1), _INTERCEPT_SCALING)])
        forward, backward = SpMM(sparse, threads), SpMM(csr_array(sparse.T), threads)

        def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
            tick()
            logits = threaded_matmul(features, weights[: width + 1], threads)
            if sparse.nnz:
                logits += forward @ weights[width + 1 :]
            logits += offset
            loss, errors = cross_entropy(logits, targets, costs)
            gradient = weights.copy()
            gradient[: width + 1] += threaded_matmul(features.T, errors, threads)
            if sparse.nnz:
                gradient[width + 1 :] += backward @ errors
            return float(loss + np.vdot(weights, weights) / 2), gradient

        start = np.zeros((width + 1 + sparse.shape[1], targets.shape[1]), np.float32)
        weights = _minimize(
            loss_and_gradient, start, iterations, step=targets.shape[1] / costs.sum()
        )
        bias = offset + _INTERCEPT_SCALING * weights[width] - mean @ weights[:width]
        return cls(weights[:width], weights[width + 1 :], bias)


def _softmax_loss(logits: Floats, targets: Floats, costs: Floats) -> tuple[float, Floats]:
    """The weighted cross-entropy, and its gradient. The logits are overwritten."""
    logits -= logits.max(axis=1, keepdims=True)
    errors = np.exp(logits)
    totals = errors.sum(axis=1)
    loss = costs @ (np.log(totals) - np.einsum("ij,ij->i", targets, logits))
    errors /= totals[:, None]
    errors -= targets
    errors *= costs[:, None]
    return loss, errors


def _sigmoid_loss(logits: Floats, targets: Floats, costs: Floats) -> tuple[float, Floats]:
    """The weighted binary cross-entropy, and its gradient."""
    # np.logaddexp is several times slower.
    losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - targets * logits
    return np.vdot(costs, losses), costs * (MULTILABEL.probabilities(logits) - targets)


def _minimize(
    loss_and_gradient: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    iterations: int,
    step: float,
) -> Floats:
    """Gradient descent with Barzilai-Borwein steps. It is not monotone, so the best point is kept.

    SciPy's L-BFGS would hold twenty copies of millions of weights, in double precision.
    """
    lowest, gradient = loss_and_gradient(best := point)
    for _ in range(iterations):
        point = point - np.float32(step) * gradient
        previous, (loss, gradient) = gradient, loss_and_gradient(point)
        if loss < lowest:
            lowest, best = loss, point
        change = previous - gradient
        if (curvature := float(np.vdot(previous, change))) <= 0:
            break
        step *= curvature / float(np.vdot(change, change))
    return best
