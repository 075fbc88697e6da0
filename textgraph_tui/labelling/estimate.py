"""Accuracy estimated on a random sample, because actively chosen labels are not one.

The texts are put in a random order, by their hashes. Every fifth question is the first one in that
order that has no answer. The answered start of the order is then a uniform sample of the corpus,
however its labels came about, and it stays the same when the table is sorted.

The sample must not count as coverage when the other questions are chosen. Otherwise they keep away
from each sampled text, and holding it out leaves a gap that a new text would not meet.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.labels.metrics import accuracy_interval
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted, percent

QUESTIONS_PER_RANDOM_TEXT = 5
MIN_SAMPLE = 5
_FOLDS = 3
# A corpus that is nearly all labelled would otherwise be all sample, and lose a third in each fold.
_MAX_SAMPLE, _MAX_SHARE_OF_LABELS = 1_000, 0.5


@dataclass(frozen=True)
class Estimate:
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


def labelled_sample(prefix: Indices, labels: Indices) -> Indices:
    """The texts of an `answered_prefix` on which accuracy is estimated: not the skipped ones."""
    size = min(_MAX_SAMPLE, math.ceil(np.count_nonzero(labels >= 0) * _MAX_SHARE_OF_LABELS))
    return prefix[labels[prefix] >= 0][:size]


def estimate_accuracy(
    sample: Indices,
    labels: Indices,
    origins: Indices,
    predict: Callable[[Indices], Indices],
) -> Estimate | None:
    """Cross-validate over the random sample. Other labels are only ever trained on.

    Args:
        sample: Labelled texts that were drawn at random.
        labels: Each text's class, or -1.
        origins: The answer that gave each label, or -1. Texts that were labelled as a group are
            held out together, since the others were chosen for being like the first.
        predict: Fits a model to some labels, and returns each text's predicted class.

    Returns:
        None while the sample is too small.
    """
    if len(sample) < MIN_SAMPLE:
        return None
    correct = []
    for fold in (sample[start::_FOLDS] for start in range(_FOLDS)):
        hidden = np.isin(origins, origins[fold]) & (origins >= 0)
        hidden[fold] = True
        correct.append(predict(np.where(hidden, -1, labels))[fold] == labels[fold])
    outcomes, count = np.concatenate(correct), int(np.count_nonzero(labels >= 0))
    return Estimate(count, len(sample), float(outcomes.mean()), accuracy_interval(outcomes))
