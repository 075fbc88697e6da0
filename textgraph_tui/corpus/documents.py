"""A document, and the parts that a corpus is split into."""

from enum import IntEnum
from typing import NamedTuple


class Split(IntEnum):
    """Runs store these numbers."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    UNLABELLED = 3

    @property
    def title(self) -> str:
        return self.name.lower()


class Document(NamedTuple):
    id: str
    text: str
    label: str | None = None
    split: Split | None = None  # as the source gives it
