"""Accuracy estimated on a random sample, because actively chosen labels are not one.

The texts are put in a random order, by their hashes. Every fifth question is the first one in that
order that has no answer. The answered start of the order is then a uniform sample of the corpus,
however its labels came about, and it stays the same when the table is sorted.

The sample is held out of the model that is scored, and of the choice of the other questions. Those
would otherwise keep away from each sampled text, and leave a gap that a new text would not meet.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.labels.metrics import accuracy_interval
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted, percent

QUESTIONS_PER_RANDOM_TEXT = 5
MIN_SAMPLE = 5
# A corpus that is nearly all labelled would otherwise be all sample, with nothing to learn from.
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


def held_out(sample: Indices, origins: Indices) -> NDArray[np.bool_]:
    """The sample, and the texts that were labelled in a group with one of it for being like it.

    Args:
        sample: Labelled texts that were drawn at random.
        origins: The answer that gave each text its label, or -1.
    """
    mask = np.isin(origins, origins[sample]) & (origins >= 0)
    mask[sample] = True
    return mask


def estimate_accuracy(correct: NDArray[np.bool_], labels: int) -> Estimate | None:
    """From whether each sampled text was predicted correctly. None while they are too few."""
    if len(correct) < MIN_SAMPLE:
        return None
    return Estimate(labels, len(correct), float(correct.mean()), accuracy_interval(correct))
