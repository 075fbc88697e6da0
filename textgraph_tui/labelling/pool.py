"""The pool of active learning: a corpus's distinct texts, and the labels that they have so far."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.errors import InputError
from textgraph_tui.labelling.answers import Answer
from textgraph_tui.labels.names import shown
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted

NONE = NO_LABEL  # also for no node and no answer


@dataclass(frozen=True)
class PoolLabels:
    """A snapshot of the labels, by node. It never changes, so a background thread may read it."""

    classes: list[str]
    labels: Indices  # an index into `classes`, or NONE
    origins: Indices  # the number of the answer that gave the label, or NONE
    skipped: list[int]  # the one that was skipped longest ago first
    unmatched: int  # answered texts that are not in the corpus

    @property
    def count(self) -> int:
        """How many nodes have a label."""
        return int(np.count_nonzero(self.labels != NONE))

    def __str__(self) -> str:
        classes = counted(len(self.classes), "class", "classes")
        return f"{self.count:,} of {len(self.labels):,} labelled · {classes}"

    def class_counts(self) -> dict[str, int]:
        """How many nodes each class has."""
        counts = np.bincount(self.labels[self.labels != NONE], minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def seen(self) -> NDArray[np.bool_]:
        """A new mask of the nodes that are labelled or skipped."""
        mask: NDArray[np.bool_] = self.labels != NONE
        mask[self.skipped] = True
        return mask


class Pool:
    """One node for each distinct text, so that copies are labelled once and count once.

    Texts that differ only in white space or Unicode normal form are copies. Blank texts have no
    node, and nor has the test split.

    Attributes:
        documents: The corpus.
        nodes: Each document's node, or NONE.
        texts: Each node's text.
        copies: How many documents each node stands for.
    """

    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = documents
        self.nodes = np.full(len(documents), NONE)
        self._by_key: dict[str, int] = {}
        self._by_text: dict[str, int] = {}
        self._first: list[Document] = []
        self._given: dict[int, str] = {}  # the corpus's own labels
        for position, document in enumerate(documents):
            if document.split is Split.TEST or not (key := _key(document.plain_text)):
                continue
            node = self.nodes[position] = self._by_key.setdefault(key, len(self._first))
            if node == len(self._first):
                self._first.append(document)
            if document.label is not None:
                self._given.setdefault(node, shown(document.label))
        self.texts = [each.plain_text for each in self._first]
        if not self.texts:
            raise InputError("Every text outside the test split is empty. Check --text-column.")
        self.copies = np.bincount(self.nodes[self.nodes != NONE]).astype(np.float32)

    def __len__(self) -> int:
        return len(self._first)

    def document(self, node: int) -> Document:
        """The first document that has the node's text."""
        return self._first[node]

    def node_of(self, text: str) -> int:
        """The text's node, or NONE."""
        if text not in self._by_text:
            self._by_text[text] = self._by_key.get(_key(text), NONE)
        return self._by_text[text]

    def given_label(self, node: int) -> str | None:
        """The label that the corpus itself gives the text."""
        return self._given.get(node)

    def labels(self, answers: Iterable[Answer] = (), listed: Iterable[str] = ()) -> PoolLabels:
        """Combine the corpus's labels with answers, which fill in only what it leaves empty.

        Args:
            answers: Newest first. The newest one for a text counts.
            listed: Classes that exist even if no text has them.
        """
        names: dict[int, str | None] = dict(self._given)
        origins, unmatched = np.full(len(self), NONE), set()
        for number, answer in enumerate(answers):
            for text in answer.texts:
                if (node := self.node_of(text)) == NONE:
                    unmatched.add(text)
                elif node not in names:
                    names[node], origins[node] = answer.label, number
        classes = sorted({*listed, *filter(None, names.values())})
        numbers = {None: NONE} | {name: number for number, name in enumerate(classes)}
        labels = np.full(len(self), NONE)
        labels[list(names)] = [numbers[name] for name in names.values()]
        skipped = [node for node in reversed(names) if names[node] is None]
        return PoolLabels(classes, labels, origins, skipped, len(unmatched))


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
