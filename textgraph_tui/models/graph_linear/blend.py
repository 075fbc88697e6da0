"""The meta-learner of stacking: non-negative weights for base learners' out-of-fold scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.labels.spaces import Chosen, LabelSpace
from textgraph_tui.utils.arrays import Floats

# Precision of the Gaussian prior on the weights: about as strong as a few dozen documents.
_PRIOR = 8.0
# A learner that moves the logits by less than this is not worth fitting.
_NEGLIGIBLE = 0.02
_MAX_SCORES = 1_000_000


@dataclass(frozen=True)
class Blend:
    """logits = offset + Σ weights[name] × scores[name]."""

    weights: dict[str, float]  # of the learners that help
    offset: float  # added to every logit, which matters to a sigmoid

    def __call__(self, scores: dict[str, Floats]) -> Floats:
        total = sum(weight * scores[name] for name, weight in self.weights.items())
        return np.asarray(total + self.offset, np.float32)

    @classmethod
    def fit(
        cls,
        scores: dict[str, Floats],
        prior: dict[str, float],
        targets: Chosen,
        label_space: LabelSpace,
        deviations: dict[str, float],
    ) -> Self:
        """Minimise the cross-entropy over non-negative weights.

        Args:
            scores: each base learner's out-of-fold scores, documents by classes.
            prior: the prior mean of each weight, for standardised scores.
            targets: the same documents' labels.
            label_space: gives the loss.
            deviations: the standard deviation of each learner's scores.
        """
        from scipy.optimize import minimize

        every = slice(None, None, 1 + targets.size // _MAX_SCORES)
        stacked = np.stack([each[every] / deviations[name] for name, each in scores.items()])
        soft, start = (
            label_space.softened(targets[every]),
            np.array([prior[name] for name in scores]),
        )

        def objective(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            weights, offset = point[:-1], float(point[-1])
            logits = np.tensordot(weights.astype(np.float32), stacked, 1) + offset
            errors = label_space.probabilities(logits) - soft
            loss = label_space.total_loss(logits, soft) + _PRIOR / 2 * np.sum(
                (weights - start) ** 2
            )
            gradient = np.tensordot(stacked, errors, 2) + _PRIOR * (weights - start)
            return loss, np.append(gradient, errors.sum() * label_space.is_multiple)

        bounds = [(0, None)] * len(start) + [(None, None)]
        *weights, offset = minimize(
            objective, np.append(start, 0), jac=True, bounds=bounds, options={"maxiter": 60}
        ).x.tolist()
        least = min(_NEGLIGIBLE, max(weights))
        kept = {name: each for name, each in zip(scores, weights, strict=True) if each >= least}
        return cls({name: weight / deviations[name] for name, weight in kept.items()}, offset)
