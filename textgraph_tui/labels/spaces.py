"""One label for each document, or several: what that means for probabilities and losses.

Models get one label as a number for each document, and several as a row of booleans.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, softmax

from textgraph_tui.labels.metrics import cross_entropy
from textgraph_tui.utils.arrays import Floats

Chosen = NDArray[np.bool_]  # documents by classes
Labels = NDArray[Any]


class LabelSpace(ABC):
    is_multiple: bool

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def targets(self, labels: Labels, classes: int) -> Chosen: ...

    @abstractmethod
    def likeliest(self, probabilities: Floats) -> Chosen: ...

    @abstractmethod
    def likelihood(self, probabilities: Floats, chosen: Chosen) -> Floats:
        """The probability of each document's whole answer."""

    @abstractmethod
    def loss(self, probabilities: Floats, labels: Labels) -> float:
        """The mean over the documents."""

    @abstractmethod
    def total_loss(self, logits: Floats, targets: Floats) -> float:
        """For fitting: its gradient is the probabilities less the targets, which may be soft."""

    @abstractmethod
    def softened(self, targets: Chosen) -> Floats:
        """Platt's targets, which keep a fitted scale finite when every answer is right."""

    def accuracy(self, probabilities: Floats, labels: Labels) -> float:
        targets = self.targets(labels, probabilities.shape[1])
        return float((self.likeliest(probabilities) == targets).all(axis=1).mean())


class Multiclass(LabelSpace):
    is_multiple = False

    def probabilities(self, logits: Floats) -> Floats:
        return np.asarray(softmax(logits, axis=1), np.float32)

    def targets(self, labels: Labels, classes: int) -> Chosen:
        return np.asarray(labels[:, None] == np.arange(classes))

    def likeliest(self, probabilities: Floats) -> Chosen:
        return self.targets(probabilities.argmax(axis=1), probabilities.shape[1])

    def likelihood(self, probabilities: Floats, chosen: Chosen) -> Floats:
        return np.asarray(probabilities.sum(axis=1, where=chosen))

    def loss(self, probabilities: Floats, labels: Labels) -> float:
        return cross_entropy(probabilities, labels)

    def total_loss(self, logits: Floats, targets: Floats) -> float:
        return float(-np.sum(targets * log_softmax(logits, axis=1), dtype=np.float64))

    def softened(self, targets: Chosen) -> Floats:
        count, classes = targets.shape
        return np.asarray(np.where(targets, count + 1, 1 / (classes - 1)) / (count + 2), np.float32)


class Multilabel(LabelSpace):
    is_multiple = True

    def probabilities(self, logits: Floats) -> Floats:
        return np.asarray(expit(logits), np.float32)

    def targets(self, labels: Labels, classes: int) -> Chosen:
        return labels

    def likeliest(self, probabilities: Floats) -> Chosen:
        return probabilities > 0.5

    def likelihood(self, probabilities: Floats, chosen: Chosen) -> Floats:
        return np.asarray(np.where(chosen, probabilities, 1 - probabilities).prod(axis=1))

    def loss(self, probabilities: Floats, labels: Labels) -> float:
        given = np.where(labels, probabilities, 1 - probabilities)
        return float(-np.log(np.maximum(given, np.finfo(np.float32).eps)).sum() / len(labels))

    def total_loss(self, logits: Floats, targets: Floats) -> float:
        return float(np.sum(np.logaddexp(0, logits) - targets * logits, dtype=np.float64))

    def softened(self, targets: Chosen) -> Floats:
        held, lacked = targets.sum(), (~targets).sum()
        return np.asarray(np.where(targets, (held + 1) / (held + 2), 1 / (lacked + 2)), np.float32)


MULTICLASS, MULTILABEL = Multiclass(), Multilabel()
