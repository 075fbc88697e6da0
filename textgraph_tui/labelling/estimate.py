"""Accuracy estimated on a random sample, because actively chosen labels are not one.

The texts are put in a random order, by their hashes. Every fifth question is the first one in that
order that has no answer. The answered start of the order is then a uniform sample of the corpus,
however its labels came about, and it stays the same when the table is sorted. Its one bias is that
it lacks the unanswered text at which it stops: one text, whatever its size.

The sample is cross-validated: each fold is predicted by a model that has all the other labels. A
model without the whole sample would lack a fifth of the labels, and be worse than the one in use.

The sample is held out of the choice of the other questions. Those would otherwise keep away from
each sampled text, and leave a gap that a new text would not meet.
"""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.metrics import accuracy_interval
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted, percent

QUESTIONS_PER_RANDOM_TEXT = 5
MIN_SAMPLE, MAX_SAMPLE = 5, 1_000
_FOLDS = 5
# A corpus that is nearly all labelled would otherwise be all sample, with none to guide the choice.
_MAX_SHARE_OF_LABELS = 0.5


@dataclass(frozen=True)
class AccuracyEstimate:
    """The model's accuracy on texts that it has no label for."""

    labels: int  # how many texts were labelled
    sample: int  # how many random texts it was measured on
    accuracy: float
    interval: tuple[float, float]  # 95%

    def __str__(self) -> str:
        low, high = (percent(each, 0) for each in self.interval)
        sample = counted(self.sample, "random text")
        return f"{percent(self.accuracy, 0)} ({low[:-1]}–{high}, on {sample})"


def random_order(texts: Sequence[str], seed: int = 0) -> Indices:
    """A shuffle in which two texts keep their order whatever other texts there are."""
    salt = seed.to_bytes(8)
    digests = [hashlib.blake2b(text.encode(), digest_size=8, salt=salt).digest() for text in texts]
    return np.argsort(np.frombuffer(b"".join(digests), ">u8"))


def answered_prefix(order: Indices, seen: NDArray[np.bool_]) -> Indices:
    """The start of `order`, up to the first text that has not been seen."""
    return order[: np.append(seen[order], False).argmin()]


def capped(sample: Indices, labels: int) -> Indices:
    """The start of the sample: as much as can be kept out of the choice of texts."""
    return sample[: min(MAX_SAMPLE, math.ceil(labels * _MAX_SHARE_OF_LABELS))]


def held_out(sample: Indices, groups: Indices) -> NDArray[np.bool_]:
    """A mask of the sample, and of the texts that were labelled in a group with one of it.

    Args:
        sample: Labelled texts that were drawn at random.
        groups: A number that texts labelled together share, or -1.
    """
    mask = np.isin(groups, groups[sample]) & (groups >= 0)
    mask[sample] = True
    return mask


def cross_validate(
    sample: Indices,
    labels: int,
    groups: Indices,
    is_right: Callable[[Indices, NDArray[np.bool_]], NDArray[np.bool_]],
) -> Iterator[AccuracyEstimate | None]:
    """Fit one fold at each step, so that other work can come between. The last gives the estimate.

    Args:
        sample: At least MIN_SAMPLE labelled texts that were drawn at random.
        labels: How many texts are labelled.
        groups: As for `held_out`.
        is_right: Whether some texts get their labels from a model without the masked texts' ones.
    """
    correct = np.zeros(len(sample), bool)
    for fold in range(_FOLDS):
        if fold:
            yield None
        texts = sample[fold::_FOLDS]
        correct[fold::_FOLDS] = is_right(texts, held_out(texts, groups))
    yield AccuracyEstimate(labels, len(sample), float(correct.mean()), accuracy_interval(correct))
