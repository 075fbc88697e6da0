"""Sampling minibatches."""

import math

import numpy as np
from numpy.typing import NDArray

_BATCHES_SORTED_TOGETHER = 16


def shuffled_batches(
    count: int, size: int, lengths: NDArray[np.int64] | None, random: np.random.Generator
) -> list[NDArray[np.int64]]:
    """One epoch's batches of `size` indices below `count`, bucketed by any `lengths`."""
    order, total = random.permutation(count), math.ceil(count / size)
    if lengths is not None and total >= _BATCHES_SORTED_TOGETHER:
        group = np.arange(count) // (size * _BATCHES_SORTED_TOGETHER)
        order = order[np.lexsort((lengths[order], group))]
    batches = np.split(order, range(size, count, size))
    return [batches[at] for at in random.permutation(total)]
