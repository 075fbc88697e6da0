"""A tokenised corpus: flat word ids, and where each document begins."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Tokens:
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]  # document d is ids[offsets[d]:offsets[d + 1]]
    vocabulary_size: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def select(self, documents: Indices) -> Self:
        starts = self.offsets[documents]
        lengths = self.offsets[documents + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
        return type(self)(self.ids[positions], offsets, self.vocabulary_size)

    def where(self, kept: NDArray[np.bool_]) -> Self:
        """The same documents, with only the tokens at the kept positions."""
        positions = np.flatnonzero(kept)
        offsets = np.searchsorted(positions, self.offsets)
        return type(self)(self.ids[positions], offsets, self.vocabulary_size)
