"""Label spaces: multiclass (one label a document) and multi-label (any number).

A label space gives the link function, the loss, the decision rule and the accuracy, so that a model
never tests which kind it has. `nn.criterion` has the same losses for torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.metrics import cross_entropy
from textgraph_tui.utils.arrays import Floats, Indices

Decisions = NDArray[np.bool_]  # an indicator matrix: documents by classes
# A class index for each document if multiclass, and an indicator matrix if multi-label.
Labels = NDArray[Any]
# From class indices and the number of classes, to coefficients (features by classes) and biases.
FitMulticlass = Callable[[Indices, int], tuple[Floats, Floats]]


class LabelSpace(ABC):
    """Logits, probabilities and targets are all documents by classes."""

    is_multilabel: bool

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats:
        """The softmax, or each label's sigmoid."""

    @abstractmethod
    def decide(self, probabilities: Floats) -> Decisions:
        """The most probable class, or each label whose probability is above a half."""

    @abstractmethod
    def targets(self, labels: Labels, classes: int) -> Decisions:
        """The labels as an indicator matrix."""

    @abstractmethod
    def smoothed(self, targets: Decisions) -> Floats:
        """Platt's smoothed targets, which keep a fitted scale finite on separable data."""

    @abstractmethod
    def likelihood(self, probabilities: Floats, chosen: Decisions) -> Floats:
        """The probability of each document's chosen class, or of its whole set of labels."""

    @abstractmethod
    def loss(self, probabilities: Floats, labels: Labels) -> float:
        """The mean cross-entropy of a document."""

    @abstractmethod
    def total_loss(self, logits: Floats, targets: Floats) -> float:
        """The summed cross-entropy, whose gradient is `probabilities(logits) - targets`."""

    @abstractmethod
    def prior_logits(self, labels: Labels, classes: int) -> Floats:
        """The output bias that a network trained on these labels starts from, for each class."""

    @abstractmethod
    def centered(self, logits: Floats) -> Floats:
        """The logits, less any shift that the probabilities do not depend on."""

    @abstractmethod
    def fit_linear(self, fit: FitMulticlass, labels: Labels, classes: int) -> tuple[Floats, Floats]:
        """The coefficients and biases of a linear model, from a solver for multiclass problems."""

    def accuracy(self, probabilities: Floats, labels: Labels) -> float:
        """The accuracy, which for several labels is the subset accuracy."""
        targets = self.targets(labels, probabilities.shape[1])
        return float((self.decide(probabilities) == targets).all(axis=1).mean())


class Multiclass(LabelSpace):
    is_multilabel = False

    def probabilities(self, logits: Floats) -> Floats:
        return np.asarray(_softmax(logits), np.float32)

    def decide(self, probabilities: Floats) -> Decisions:
        return self.targets(probabilities.argmax(axis=1), probabilities.shape[1])

    def targets(self, labels: Labels, classes: int) -> Decisions:
        return np.asarray(labels[:, None] == np.arange(classes))

    def smoothed(self, targets: Decisions) -> Floats:
        count, classes = targets.shape
        return np.asarray(np.where(targets, count + 1, 1 / (classes - 1)) / (count + 2), np.float32)

    def likelihood(self, probabilities: Floats, chosen: Decisions) -> Floats:
        return np.asarray(probabilities.sum(axis=1, where=chosen))

    def loss(self, probabilities: Floats, labels: Labels) -> float:
        return cross_entropy(probabilities, labels)

    def total_loss(self, logits: Floats, targets: Floats) -> float:
        from scipy.special import log_softmax

        return float(-np.sum(targets * log_softmax(logits, axis=1), dtype=np.float64))

    def prior_logits(self, labels: Labels, classes: int) -> Floats:
        """Zeros, as in the papers."""
        return np.zeros(classes, np.float32)

    def centered(self, logits: Floats) -> Floats:
        return np.asarray(logits - logits.mean(axis=1, keepdims=True))

    def fit_linear(self, fit: FitMulticlass, labels: Labels, classes: int) -> tuple[Floats, Floats]:
        return fit(labels, classes)


class Multilabel(LabelSpace):
    is_multilabel = True

    def probabilities(self, logits: Floats) -> Floats:
        return np.asarray(_sigmoid(logits), np.float32)

    def decide(self, probabilities: Floats) -> Decisions:
        return probabilities > 0.5

    def targets(self, labels: Labels, classes: int) -> Decisions:
        return labels

    def smoothed(self, targets: Decisions) -> Floats:
        positives, negatives = targets.sum(), (~targets).sum()
        soft = np.where(targets, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        return np.asarray(soft, np.float32)

    def likelihood(self, probabilities: Floats, chosen: Decisions) -> Floats:
        return np.asarray(np.where(chosen, probabilities, 1 - probabilities).prod(axis=1))

    def loss(self, probabilities: Floats, labels: Labels) -> float:
        given = np.where(labels, probabilities, 1 - probabilities)
        return float(-np.log(np.maximum(given, np.finfo(np.float32).eps)).sum() / len(labels))

    def total_loss(self, logits: Floats, targets: Floats) -> float:
        return float(np.sum(np.logaddexp(0, logits) - targets * logits, dtype=np.float64))

    def prior_logits(self, labels: Labels, classes: int) -> Floats:
        """Each label's log odds, so that the hidden layers need not learn that most are rare."""
        positives = labels.sum(axis=0)
        return np.asarray(np.log((positives + 0.5) / (len(labels) - positives + 0.5)), np.float32)

    def centered(self, logits: Floats) -> Floats:
        return logits

    def fit_linear(self, fit: FitMulticlass, labels: Labels, classes: int) -> tuple[Floats, Floats]:
        """Binary relevance: each label's logit is the log odds of its own two-class problem."""
        problems = (fit(column.astype(np.int64), 2) for column in labels.T)
        coefficients, biases = zip(*(map(np.diff, each) for each in problems), strict=True)
        return np.hstack(coefficients), np.hstack(biases)


# Importing scipy.special for these would slow the start of `predict`.
def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def _sigmoid(logits: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-logits)))


MULTICLASS, MULTILABEL = Multiclass(), Multilabel()
