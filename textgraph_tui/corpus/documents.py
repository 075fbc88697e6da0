"""A document, and the parts that a corpus is split into."""

import json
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

    def row(self) -> dict[str, str | None]:
        """The document as the readers take it back."""
        return self._asdict() | {"split": None if self.split is None else self.split.title}

    def json_line(self) -> bytes:
        return json.dumps(self.row(), ensure_ascii=False).encode() + b"\n"
