"""A document, and the parts that a corpus is split into."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from textgraph_tui.labels.names import Label, names_in


class Split(IntEnum):
    """Runs store these numbers."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    UNLABELLED = 3

    @property
    def title(self) -> str:
        return self.name.lower()


SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev", "development"], Split.VALIDATION),
    **dict.fromkeys(["test", "testing"], Split.TEST),
    **dict.fromkeys(["", "unlabelled", "unlabeled"], None),
}


def split_in_name(name: str) -> Split | None:
    """By its last word, as in 20news-bydate-train, or the one before, as in test_set."""
    words = re.split("[-_ ]", re.sub("[-_ ](set|data)$", "", name.strip().lower()))
    return SPLIT_NAMES.get(words[-1])


class Document(NamedTuple):
    id: str
    text: str
    label: Label | None = None
    split: Split | None = None  # as the source gives it

    def row(self) -> dict[str, Label | None]:
        """The document as the readers take it back."""
        return self._asdict() | {"split": None if self.split is None else self.split.title}

    def json_line(self) -> bytes:
        return json.dumps(self.row(), ensure_ascii=False).encode() + b"\n"


def is_multi_label(documents: Iterable[Document]) -> bool:
    return any(isinstance(each.label, tuple) for each in documents)


def with_uniform_labels(documents: list[Document]) -> list[Document]:
    """If one has a set of labels, a lone label is a set too."""
    if not is_multi_label(documents):
        return documents
    return [
        each._replace(label=(each.label,)) if isinstance(each.label, str) else each
        for each in documents
    ]


def label_counts(documents: Iterable[Document]) -> Counter[str]:
    return Counter(name for each in documents for name in names_in(each.label))
