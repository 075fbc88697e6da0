"""Each label space's loss and mixture of probabilities, in torch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, logsigmoid

from textgraph_tui.classification.label_spaces import LabelSpace


class Loss(NamedTuple):
    value: Tensor  # the mean over the batch's documents
    correct: Tensor  # whether each document's prediction is its label, or its set of labels
    fraction: float = 1.0  # of the epoch that is done after this batch

    def detach(self) -> "Loss":
        return self._replace(value=self.value.detach())


class Criterion(ABC):
    @abstractmethod
    def __call__(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> Loss:
        """The loss of logits (documents by classes) against their `Labels`, with sample weights."""

    @abstractmethod
    def mix(self, logits: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
        """The logits of Σ_k weights[k] · probabilities(logits[k]). The weights sum to one."""


class CrossEntropy(Criterion):
    def __call__(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> Loss:
        if weights is None:
            mean = cross_entropy(logits, labels)
        else:
            mean = (cross_entropy(logits, labels, reduction="none") * weights).mean()
        return Loss(mean, logits.argmax(dim=1) == labels)

    def mix(self, logits: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
        return _log_mixture([each.log_softmax(dim=1) for each in logits], weights)


class BinaryCrossEntropy(Criterion):
    """The multi-label loss.

    It is summed over the labels, so its gradient is as large as a softmax's.
    """

    def __call__(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> Loss:
        by_row = None if weights is None else weights[:, None]
        total = binary_cross_entropy_with_logits(logits, labels.to(logits), by_row, reduction="sum")
        return Loss(total / len(labels), ((logits > 0) == labels).all(dim=1))

    def mix(self, logits: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
        positive = _log_mixture([logsigmoid(each) for each in logits], weights)
        negative = _log_mixture([logsigmoid(-each) for each in logits], weights)
        return positive - negative


def criterion_for(label_space: LabelSpace) -> Criterion:
    return BinaryCrossEntropy() if label_space.is_multilabel else CrossEntropy()


def _log_mixture(log_probabilities: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    log_weights = torch.tensor(weights, dtype=torch.float32).log().tolist()
    terms = [each + weight for each, weight in zip(log_probabilities, log_weights, strict=True)]
    return torch.stack(terms).logsumexp(dim=0)
