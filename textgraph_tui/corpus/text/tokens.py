"""A tokenised corpus: flat word ids, and where each document begins."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.ops.conversions import concatenate_ranges
from textgraph_tui.utils.arrays import Indices


@dataclass(frozen=True)
class Tokens:
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]  # document d is ids[offsets[d]:offsets[d + 1]]
    vocabulary_size: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> NDArray[np.int64]:
        """The document that each token is in."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def position_ids(self) -> NDArray[np.int64]:
        """How far into its document each token is."""
        return np.arange(len(self.ids)) - np.repeat(self.offsets[:-1], self.lengths)

    def positions(self, documents: Indices) -> NDArray[np.int64]:
        """Where these documents' tokens are in `ids`."""
        starts = self.offsets[documents]
        lengths = self.offsets[documents + 1] - starts
        ends = np.cumsum(lengths)
        positions: NDArray[np.int64] = np.repeat(starts - ends + lengths, lengths)
        return positions + np.arange(len(positions))

    def select(self, documents: Indices) -> Self:
        if len(documents) == len(self) and np.array_equal(documents, np.arange(len(self))):
            return self  # a copy of a large corpus is worth avoiding
        starts = self.offsets[documents]
        lengths = self.offsets[documents + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        return type(self)(
            concatenate_ranges(self.ids, starts, lengths), offsets, self.vocabulary_size
        )

    def head(self, length: int) -> Self:
        """Each document's first tokens."""
        return self.where(self.position_ids < length)

    def chunks(self, size: int) -> Iterator[Self]:
        """This many documents at a time."""
        for start in range(0, len(self), size):
            yield self.select(np.arange(start, min(start + size, len(self))))

    def where(self, kept: NDArray[np.bool_]) -> Self:
        """The same documents, with only the tokens at the kept positions."""
        positions = np.flatnonzero(kept)
        offsets = np.searchsorted(positions, self.offsets)
        return type(self)(self.ids[positions], offsets, self.vocabulary_size)
