"""Accuracy, F1 and cross-entropy, and their confidence intervals.

Importing scikit-learn for these would add over a second to every command that reads a run.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.classification.labels import Label, names_in
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import percent_range

Interval = tuple[float, float]
Weights = NDArray[np.float64]  # how much each document counts

_TAIL = 0.025  # on each side of a 95% interval
Z_95 = 1.959963984540054  # the normal distribution's quantile for that tail
_MANY_DEGREES = 50
_RESAMPLES, _MAX_BLOCKS = 1000, 500
_LEAST_POOLED = 5  # documents that are expected in a pool of classes
_PRIOR_DOCUMENTS = 2


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2%} ({percent_range(self.interval)})"

    @property
    def interval(self) -> Interval:
        return self.low, self.high


@dataclass(frozen=True)
class ClassCounts:
    """Each label's support, number of predictions, and true positives (`right`)."""

    actual: NDArray[Any]
    predicted: NDArray[Any]
    right: NDArray[Any]

    @classmethod
    def of(cls, actual: csr_array, predicted: csr_array, weights: Weights | None = None) -> Self:
        """Count them from two label indicator matrices of shape (documents, labels)."""
        counted = np.ones(actual.shape[0], np.int64) if weights is None else weights
        return cls(*(counted @ each for each in (actual, predicted, actual.multiply(predicted))))

    @property
    def present(self) -> Indices:
        """The labels that occur as a true or a predicted label."""
        return np.flatnonzero(self.actual + self.predicted)

    @property
    def precision(self) -> NDArray[np.float64]:
        return _ratio(self.right, self.predicted)

    @property
    def recall(self) -> NDArray[np.float64]:
        return _ratio(self.right, self.actual)

    @property
    def f1(self) -> NDArray[np.float64]:
        return _ratio(2 * self.right, self.actual + self.predicted)

    @property
    def micro_f1(self) -> float:
        """Micro-averaged F1, which is the accuracy when each document has one label."""
        return float(_ratio(2 * self.right.sum(), self.actual.sum() + self.predicted.sum()))

    @property
    def macro_f1(self) -> float:
        return float(self.f1.sum() / max(len(self.present), 1))


def membership(labels: Sequence[Label], names: list[str]) -> csr_array:
    """The indicator matrix of these labels, of shape (labels, names)."""
    numbers = {name: number for number, name in enumerate(names)}
    columns = [numbers[name] for label in labels for name in names_in(label)]
    offsets = np.cumsum([0, *(len(names_in(label)) for label in labels)])
    shape = len(labels), len(names)
    return csr_array((np.ones(len(columns), np.int64), columns, offsets), shape).sorted_indices()


def cross_entropy(probabilities: NDArray[np.float32], labels: Indices) -> float:
    """Mean negative log-likelihood, over the documents whose label is one of the model's."""
    known = np.flatnonzero(labels < probabilities.shape[1])
    given = np.maximum(probabilities[known, labels[known]], np.finfo(np.float32).tiny)
    return float(-np.log(given).sum() / max(len(known), 1))


def proportion_interval(successes: float, trials: float) -> Interval:
    """The 95% Wilson score interval of a binomial proportion.

    Args:
        successes: How many trials succeeded. It need not be a whole number.
        trials: How many independent trials there were, or their effective number.

    Returns:
        The lower and upper limits. With no trials they are 0 and 1.
    """
    if not trials:
        return 0.0, 1.0
    failures, size = max(trials - successes, 0), trials + Z_95**2
    centre = (successes + Z_95**2 / 2) / size
    margin = Z_95 * math.sqrt(successes * failures / trials + Z_95**2 / 4) / size
    return float(centre - margin) if successes else 0.0, float(centre + margin) if failures else 1.0


def wilson_lower(
    shares: NDArray[np.float64], trials: NDArray[np.float64] | float, z: float = Z_95
) -> NDArray[np.float64]:
    """The lower limits of Wilson's intervals for many proportions."""
    margins = z * np.sqrt(trials * shares * (1 - shares) + z**2 / 4)
    return np.asarray((trials * shares + z**2 / 2 - margins) / (trials + z**2))


def accuracy_interval(
    correct: NDArray[np.bool_], groups: Indices | None = None, weights: Weights | None = None
) -> Interval:
    """The 95% confidence interval of an accuracy.

    Args:
        correct: Whether each document was predicted correctly.
        groups: Each document's group. Documents of one group, such as the copies of a text or
            one customer's tickets, are not independent, so the interval is Wilson's at the
            effective sample size.
        weights: Unequal ones make that size smaller still, by Kish's design effect.

    Returns:
        The lower and upper limits.
    """
    if not len(correct):
        return proportion_interval(0, 0)
    size = len(correct) if groups is None else effective_sample_size(correct, groups)
    if weights is not None:
        size *= float(weights.mean() ** 2 / np.square(weights).mean())
    return proportion_interval(float(np.average(correct, weights=weights)) * size, size)


def effective_sample_size(correct: NDArray[np.bool_], groups: Indices) -> float:
    """The number of independent documents that would give the accuracy the same variance."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    documents, count, accuracy = len(correct), len(sizes), correct.mean()
    # Kish's size is the worst case, in which the documents of a group always agree.
    least = float(documents**2 / np.square(sizes).sum())
    if count in (1, documents) or accuracy in (0, 1):
        return least
    residuals = np.bincount(members, correct - accuracy)
    variance = count / (count - 1) * np.square(residuals).sum() / documents**2
    size = accuracy * (1 - accuracy) / max(variance, accuracy * (1 - accuracy) / documents)
    # A variance estimated from few groups has few degrees of freedom.
    size *= (student_95(documents - 1) / student_95(count - 1)) ** 2
    return max(float(size), least)


def student_95(degrees: int) -> float:
    """`Z_95` for Student's t distribution with these degrees of freedom."""
    if degrees < _MANY_DEGREES:
        from scipy.special import stdtrit  # slow to import

        return float(stdtrit(degrees, 1 - _TAIL))
    # The Cornish-Fisher expansion, to the second order.
    z = Z_95
    return z + (z**3 + z) / (4 * degrees) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)


def class_pools(class_sizes: Indices, documents: int) -> Indices:
    """Join classes of like size into pools, each large enough to be met in so many documents.

    Returns:
        Each class's pool. A large class is a pool by itself.
    """
    pools, pool, expected = np.zeros(len(class_sizes), np.int64), 0, 0.0
    for label in np.argsort(class_sizes, kind="stable").tolist():
        own = documents * class_sizes[label] / class_sizes.sum()
        if expected >= _LEAST_POOLED or (own >= _LEAST_POOLED and expected >= 1):
            pool, expected = pool + 1, 0.0
        pools[label], expected = pool, expected + own
    return pools


def f1_scores(
    actual: csr_array,
    predicted: csr_array,
    groups: Indices | None = None,
    weights: Weights | None = None,
    pools: Indices | None = None,
) -> tuple[Estimate, Estimate]:
    """Macro-F1 and micro-F1, with their 95% percentile bootstrap intervals.

    Args:
        actual: The true label indicator matrix, of shape (documents, labels).
        predicted: The predicted one.
        groups: Each document's group. Groups are resampled whole.
        weights: How much each document counts.
        pools: From `class_pools`. Each label then takes its pool's F1 into the macro average,
            even if no document has it. Without pools, such a label is left out.
    """
    (documents, labels), random = actual.shape, np.random.default_rng(0)
    _, units = np.unique(np.arange(documents) if groups is None else groups, return_inverse=True)
    # Random blocks of groups are as independent as the groups, and far fewer to resample.
    count = min(units.max() + 1, _MAX_BLOCKS)
    blocks = random.permutation(units.max() + 1)[units] % count
    counted = np.ones(documents) if weights is None else weights
    summing = csr_array((counted, (blocks, np.arange(documents))))
    columns = np.arange(labels) if pools is None else pools
    pooling = csr_array((np.ones(labels), (np.arange(labels), columns)))
    draws = (
        random.integers(count, size=(_RESAMPLES, count)) + count * np.arange(_RESAMPLES)[:, None]
    )
    repeats = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    resamples = np.vstack([np.ones(count), repeats])
    right, totals = (
        resamples @ (summing @ each @ pooling).toarray()
        for each in (actual.multiply(predicted), actual + predicted)
    )
    pool_sizes = pooling.sum(axis=0)
    members = (totals > 0) * pool_sizes
    # A pool's few documents speak for many classes, so its F1 is drawn towards a half.
    prior = _PRIOR_DOCUMENTS * counted.mean() * (pool_sizes > 1)
    f1 = _ratio(2 * right + prior, totals + 2 * prior)
    macro_f1 = _ratio((f1 * members).sum(axis=1), members.sum(axis=1))
    micro_f1 = _ratio(2 * right.sum(axis=1), totals.sum(axis=1))
    macro, micro = (
        _bootstrapped(each[0], each[1:], units.max() + 1) for each in (macro_f1, micro_f1)
    )

    # Resampling cannot show a hit of a class that has none, nor a miss of one that is flawless.
    # By the rule of three, new text may have three of either in as many documents.
    unseen = 3 * counted.mean()
    change = _ratio(members[0], members[0].sum()) * np.minimum(2 * unseen / (totals[0] + unseen), 1)
    gain = change[right[0] == 0].max(initial=0)
    loss = change[2 * right[0] >= totals[0]].max(initial=0) / 2
    low, high = min(macro.low, macro.value - loss), max(macro.high, macro.value + gain)
    return Estimate(macro.value, float(max(low, 0)), float(min(high, 1))), micro


def _bootstrapped(point: float, resampled: NDArray[np.float64], units: int) -> Estimate:
    """The percentile interval, less its bias: resampling lowers the F1 of small classes."""
    point, centred = float(point), resampled - resampled.mean() + point
    low, high = np.quantile(centred, [_TAIL, 1 - _TAIL]).clip(0, 1).tolist()
    if math.isclose(low, high):  # resampling a flawless result, or one group, shows no uncertainty
        low, high = proportion_interval(point * units, units)
    return Estimate(point, min(low, point), max(high, point))


def _ratio(part: NDArray[Any], whole: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(part / np.where(whole > 0, whole, 1))
