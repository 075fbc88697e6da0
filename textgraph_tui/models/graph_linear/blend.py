"""The meta-learner of stacking: non-negative weights for base learners' out-of-fold scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.label_spaces import Decisions, LabelSpace
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.utils.arrays import Floats

# Precision of the Gaussian prior on the weights: about as strong as a few dozen documents.
_PRIOR = 8.0
# A learner that moves the logits by less than this is not worth fitting.
_NEGLIGIBLE = 0.02
_MAX_ITERATIONS = 30
_TOLERANCE = 0.05  # in the total loss

Point = NDArray[np.float64]


@dataclass(frozen=True)
class Blend:
    """logits = offset + Σ weights[name] × scores[name]."""

    weights: dict[str, float]  # of the learners that help
    offset: float  # added to every logit, which matters to a sigmoid

    def __call__(self, scores: dict[str, Floats]) -> Floats:
        total = sum(weight * scores[name] for name, weight in self.weights.items())
        return np.asarray(total + self.offset, np.float32)

    def combine(self, scorers: dict[str, Scorer]) -> Scorer:
        """The one scorer that gives these logits. Learners that `scorers` lacks add nothing."""
        bias = np.full_like(next(iter(scorers.values())).bias, self.offset)
        terms = [
            (weight, scorers[name]) for name, weight in self.weights.items() if name in scorers
        ]
        return Scorer.weighted_sum(bias, terms)

    @classmethod
    def fit(
        cls,
        scores: dict[str, Floats],
        prior: dict[str, float],
        targets: Decisions,
        label_space: LabelSpace,
        deviations: dict[str, float],
        sample_weights: Floats | None = None,
        start: "Blend | None" = None,
    ) -> Self:
        """Minimise the cross-entropy over non-negative weights.

        Args:
            scores: Each base learner's out-of-fold scores, documents by classes.
            prior: The prior mean of each weight, for standardised scores.
            targets: The same documents' labels.
            label_space: Gives the loss.
            deviations: The standard deviation of each learner's scores.
            sample_weights: Of the documents.
            start: A blend of some of these learners, to start the search from.
        """
        inputs = [each / np.float32(deviations[name]) for name, each in scores.items()]
        means = [prior[name] for name in scores]
        first = [start.weights.get(name, 0) * deviations[name] for name in scores] if start else []
        if label_space.is_multilabel:  # softmax would ignore an offset
            inputs.append(np.ones_like(inputs[0]))
            means.append(0.0)
            first.append(start.offset if start else 0.0)
        problem = _Problem(
            np.stack(inputs),
            label_space.smoothed(targets),
            np.ones(len(targets), np.float32) if sample_weights is None else sample_weights,
            np.array(means),
            np.arange(len(inputs)) < len(scores),
            label_space,
        )
        # Newton's method overshoots from logits that are too confident.
        point = np.array(first) if start else problem.prior / max(1.0, problem.prior.sum())
        weights = problem.solve(point).tolist()
        offset = weights.pop() if label_space.is_multilabel else 0.0
        least = min(_NEGLIGIBLE, max(weights))
        kept = {name: each for name, each in zip(scores, weights, strict=True) if each >= least}
        return cls({name: weight / deviations[name] for name, weight in kept.items()}, offset)


@dataclass(frozen=True)
class _Problem:
    """Logistic regression on a handful of inputs, by projected Newton steps.

    L-BFGS-B takes ten times as many passes over the scores, and importing scipy.optimize takes
    longer than either.
    """

    inputs: Floats  # inputs by documents by classes
    targets: Floats
    sample_weights: Floats
    prior: Point
    is_learner: NDArray[np.bool_]  # and so is non-negative, with a prior
    label_space: LabelSpace

    def solve(self, point: Point) -> Point:
        loss, probabilities = self._evaluate(point)
        for _ in range(_MAX_ITERATIONS):
            gradient, hessian = self._derivatives(point, probabilities)
            step = self._feasible_step(point, gradient, hessian)
            if -gradient @ step < _TOLERANCE:
                break
            for halvings in range(_MAX_ITERATIONS):
                candidate = point + step / 2**halvings
                candidate_loss, probabilities = self._evaluate(candidate)
                if candidate_loss < loss:
                    break
            else:
                break
            point, loss = candidate, candidate_loss
        return point

    def _evaluate(self, point: Point) -> tuple[float, Floats]:
        logits = np.tensordot(point.astype(np.float32), self.inputs, 1)
        probabilities = self.label_space.probabilities(logits)
        if self.label_space.is_multilabel:
            losses = (np.logaddexp(0, logits) - self.targets * logits).sum(axis=1)
        else:
            normalisers = logits.max(axis=1) - np.log(probabilities.max(axis=1))
            losses = normalisers - np.einsum("ij,ij->i", self.targets, logits)
        penalty = _PRIOR / 2 * np.sum(self.is_learner * (point - self.prior) ** 2)
        return float(np.sum(self.sample_weights * losses, dtype=float) + penalty), probabilities

    def _derivatives(self, point: Point, probabilities: Floats) -> tuple[Point, Point]:
        flat, weights = self.inputs.reshape(len(point), -1), self.sample_weights[:, None]
        gradient = flat @ (weights * (probabilities - self.targets)).ravel()
        if self.label_space.is_multilabel:
            spread = self.inputs * np.sqrt(weights * probabilities * (1 - probabilities))
        else:
            spread = self.inputs - np.einsum("kij,ij->ki", self.inputs, probabilities)[..., None]
            spread *= np.sqrt(weights * probabilities)
        spread = spread.reshape(len(point), -1)
        precision = np.where(self.is_learner, _PRIOR, 0)
        hessian = spread @ spread.T + np.diag(precision + 1e-3)
        return gradient + precision * (point - self.prior), hessian

    def _feasible_step(self, point: Point, gradient: Point, hessian: Point) -> Point:
        """The Newton step, with any weight that it would make negative taken to zero instead."""
        is_free = ~self.is_learner | (point > 0) | (gradient < 0)
        step = np.zeros_like(point)
        while True:
            step[is_free] = 0
            pull = (gradient + hessian @ step)[is_free]
            step[is_free] = -np.linalg.solve(hessian[np.ix_(is_free, is_free)], pull)
            crossing = np.flatnonzero(is_free & self.is_learner & (point + step < 0))
            if not len(crossing):
                return step
            first = crossing[np.argmax(point[crossing] / step[crossing])]
            is_free[first], step[first] = False, -point[first]
