"""Kernel ridge regression on landmarks: the Nyström method (Williams and Seeger 2001).

    fit = exp(2 (x · landmarks − 1)) @ weights + bias
    scores = scale × arsinh(fit / 0.1)

The fit estimates a probability, and arsinh is a logarithm that allows for negative estimates.
x is a vector less the training mean, at unit length. A landmark is the mean of three or more
distinct vectors, so no training vector is kept. There are at most
`size_limits.CURRENT.landmarks`, so time is linear in the rows, and memory is bounded.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config import size_limits
from textgraph_tui.ops.dense import unit_length
from textgraph_tui.ops.prototypes import ranks_within
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

_GAMMA = 2
_PENALTIES = (0.1, 0.3, 1.0, 3.0)
_ROWS_TO_CHOOSE_PENALTY = 1000
_LINEAR_BELOW = np.float32(0.1)
_JITTER = 1e-3
_GROUP = 3
_SAME_TEXT = 0.95  # a cosine above which two vectors count as one
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class KernelRidge:
    """A fitted regression. Call it with vectors for their scores, rows by classes."""

    mean: Floats
    landmarks: NDArray[np.float16]
    weights: Floats  # landmarks by classes
    bias: Floats
    scale: Floats  # of one value

    def __call__(self, vectors: Floats) -> Floats:
        features = _kernel(self.centred(vectors), self._single)
        return np.asarray(
            self.scale * np.arcsinh((features @ self.weights + self.bias) / _LINEAR_BELOW)
        )

    def centred(self, vectors: Floats) -> Floats:
        """The unit rows whose cosines the kernel is a function of."""
        return unit_length(vectors - self.mean)

    @cached_property
    def _single(self) -> Floats:
        return self.landmarks.astype(np.float32)

    @classmethod
    def fit(
        cls,
        vectors: Floats,
        targets: NDArray[np.bool_],
        sample_weights: Floats,
        seed: int,
        progress: Callable[[float], None],
    ) -> Self:
        """Minimise the weighted squared error, with the penalty that leave-one-out prefers.

        Args:
            vectors: Rows by features.
            targets: Rows by classes.
            sample_weights: Of the rows.
            seed: Chooses the rows that landmarks are made of.
            progress: Is called now and then, and may raise to cancel.
        """
        mean, order = vectors.mean(axis=0), np.random.default_rng(seed).permutation(len(vectors))

        def centred(rows: Indices) -> Floats:
            return unit_length(vectors[rows] - mean)

        # Rounded first, so that the weights are fitted to the landmarks as they are stored.
        landmarks = _landmarks(centred, targets, order).astype(np.float16)
        points, sample = landmarks.astype(np.float32), order[:_ROWS_TO_CHOOSE_PENALTY]
        penalty = _best_penalty(centred(sample), targets[sample])
        # Centred features need no intercept, and lose less to rounding.
        offsets = _kernel(centred(sample), points).mean(axis=0)
        shares = np.average(targets, axis=0, weights=sample_weights).astype(np.float32)

        system = penalty * _kernel(points, points).astype(np.float64)
        system[np.diag_indices_from(system)] += _JITTER
        moments = np.zeros((len(points), targets.shape[1]))
        for start in range(0, len(order), _ROWS_AT_ONCE):
            progress(start / len(order))
            rows = order[start : start + _ROWS_AT_ONCE]
            roots = np.sqrt(sample_weights[rows, None])
            features = roots * (_kernel(centred(rows), points) - offsets)
            system += features.T @ features
            moments += features.T @ (roots * (targets[rows] - shares))
        weights = np.linalg.solve(system, moments).astype(np.float32)
        return cls(mean, landmarks, weights, shares - offsets @ weights, np.ones(1, np.float32))

    def scaled(self, factor: float) -> Self:
        return replace(self, scale=np.float32(factor) * self.scale)

    def state_dict(self) -> Arrays:
        return {each.name: getattr(self, each.name) for each in fields(self)}


def leave_one_out(gram: Floats, targets: Floats, penalties: Sequence[float]) -> list[Floats]:
    """For each penalty, each row's prediction by exact kernel ridge regression on the others."""
    values, basis = np.linalg.eigh(gram)
    projected, squares, predictions = basis.T @ targets, np.square(basis), []
    for penalty in penalties:
        inverse = 1 / (values.clip(0) + penalty)
        duals = basis @ (inverse[:, None] * projected)
        predictions.append(targets - duals / (squares @ inverse)[:, None])
    return predictions


def _best_penalty(vectors: Floats, targets: NDArray[np.bool_]) -> float:
    centred = (targets - targets.mean(axis=0)).astype(np.float32)
    predictions = leave_one_out(_kernel(vectors, vectors), centred, _PENALTIES)
    return _PENALTIES[np.argmin([np.square(each - centred).sum() for each in predictions])]


def _kernel(vectors: Floats, landmarks: Floats) -> Floats:
    exponents = vectors @ landmarks.T
    exponents -= 1
    exponents *= _GAMMA
    return np.asarray(np.exp(exponents, out=exponents))


def _landmarks(
    vectors: Callable[[Indices], Floats], targets: NDArray[np.bool_], order: Indices
) -> Floats:
    """Means of near rows of one class. Where there would be too many, large classes give fewer."""
    by_rarity = np.argsort(targets.sum(axis=0), kind="stable")
    classes = np.where(targets.any(axis=1), targets[:, by_rarity].argmax(axis=1), len(by_rarity))
    classes[np.bincount(classes)[classes] < _GROUP] = len(by_rarity)  # these share landmarks
    ranks = ranks_within(classes[order])
    chosen = order[np.argsort(ranks, kind="stable")[: _GROUP * size_limits.CURRENT.landmarks]]
    means: list[Floats] = []
    for each in np.unique(classes[chosen]):
        distinct = _distinct(vectors(chosen[classes[chosen] == each]))
        for block in np.array_split(distinct, 1 + len(distinct) // _ROWS_AT_ONCE):
            means.extend(_group_means(block))
    return np.reshape(means, (len(means), distinct.shape[1]))


def _distinct(vectors: Floats) -> Floats:
    """The rows that are no copy of an earlier one."""
    is_copy = np.zeros(len(vectors), bool)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        is_near = vectors[start:end] @ vectors[:end].T > _SAME_TEXT
        is_copy[start:end] = np.tril(is_near, start - 1).any(axis=1)
    return vectors[~is_copy]


def _group_means(vectors: Floats) -> Iterator[Floats]:
    """Join each row, the loneliest first, with the nearest that are in no group yet."""
    similarities, is_free = vectors @ vectors.T, np.ones(len(vectors), bool)
    for row in np.argsort(similarities.sum(axis=1), kind="stable"):
        if is_free[row] and (free := np.flatnonzero(is_free)).size >= _GROUP:
            group = free[np.argpartition(similarities[row, free], -_GROUP)[-_GROUP:]]
            is_free[group] = False
            yield vectors[group].mean(axis=0)
