"""A run's predictions beside its labels: where every analysis starts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.rewriting import rewritten
from textgraph_tui.corpus.tokens import Indices, Tokens
from textgraph_tui.display import listing, quoted
from textgraph_tui.errors import InputError
from textgraph_tui.runs.run import Run
from textgraph_tui.runs.stored_corpus import NO_LABEL
from textgraph_tui.runs.synonyms import load_synonyms


@dataclass(frozen=True)
class Verdict:
    id: str
    split: str
    label: str | None
    predicted: str
    probability: float  # of the predicted label

    @property
    def is_mistake(self) -> bool:
        return self.label is not None and self.label != self.predicted


class Review:
    """Each array has a value for each document."""

    def __init__(self, run: str | Path) -> None:
        self.run = Run(run)
        self.corpus = corpus = self.run.corpus
        self.predicted = self.run.probabilities.argmax(axis=1)
        self.confidence = self.run.probabilities.max(axis=1)
        self.lengths = corpus.tokens.lengths + corpus.unknown
        self.labels = corpus.labels.copy()
        if self.run.record.request.protocol.no_test:
            # Showing them would let the test split steer the choices that --no-test is for.
            self.labels[corpus.splits == Split.TEST] = NO_LABEL

    @property
    def scored_splits(self) -> list[str]:
        """Those with labels to judge by, the most telling first."""
        return [*reversed(self.run.record.scores), Split.TRAIN.title]

    def labelled(self, split: str | None = None) -> Indices:
        """The documents behind a split's score. By default, the most telling split's."""
        split = split or self.scored_splits[0]
        if split not in self.scored_splits:
            raise InputError(
                f"The run has no score for the split {quoted(split)}. "
                f"Choose from: {', '.join(self.scored_splits)}."
            )
        return self.corpus.members(Split[split.upper()])

    def mistakes(self, split: str | None = None) -> Indices:
        """The most confident first."""
        members = self.labelled(split)
        wrong: Indices = members[self.labels[members] != self.predicted[members]]
        return wrong[np.argsort(-self.confidence[wrong], kind="stable")]

    def label_of(self, position: int) -> str | None:
        label = int(self.labels[position])
        return None if label == NO_LABEL else self.corpus.label_names[label]

    def label_number(self, name: str) -> int:
        names = self.corpus.label_names
        if name not in names:
            raise InputError(f"The run has no label {quoted(name)}. It has: {listing(names)}.")
        return names.index(name)

    def verdict(self, position: int) -> Verdict:
        return Verdict(
            self.corpus.ids[position],
            Split(self.corpus.splits[position]).title,
            self.label_of(position),
            self.corpus.label_names[self.predicted[position]],
            float(self.confidence[position]),
        )

    def tokens(self, position: int) -> Tokens:
        return self.corpus.tokens.select(np.array([position]))

    def text(self, position: int) -> str:
        if "texts" in vars(self):
            return self.texts[position]
        return self.run.documents[position].text

    def has_twin(self, position: int) -> bool:
        was_rewritten = self.run.record.added_words is not None
        return was_rewritten and bool(self.corpus.splits[position] == Split.TRAIN)

    def twin(self, position: int) -> str | None:
        """A training document as the model rewrote it, if it did."""
        if not self.has_twin(position):
            return None
        return rewritten(self.text(position), self._synonyms, self.corpus.vocabulary.tokenizer)

    @cached_property
    def _synonyms(self) -> dict[str, str]:
        return load_synonyms(self.run.folder)

    @cached_property
    def texts(self) -> list[str]:
        return [document.text for document in self.run.documents.all()]
