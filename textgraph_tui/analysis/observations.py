"""Running totals of a model's predictions on new documents, from which an evaluation is made.

They hold counts and no list of documents, so a file may be of any length, and the totals of
several shards add up to those of the whole.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.graphs.builder import document_frequency
from textgraph_tui.labels.names import names_in, shown
from textgraph_tui.training.fitted import BATCH_SIZE, FittedModel
from textgraph_tui.training.predictions import Abstention, Inference
from textgraph_tui.training.reference import Reference
from textgraph_tui.utils.batching import batched

MEASURES = "confidence", "novelty", "unknown_words"
_TAIL = 0.05
_NOVEL_TEXTS = 10
_LONGEST_EXCERPT = 400
# Logs and ids bring new words without end. Beyond this many, the rarer half is forgotten.
_MOST_WORDS = 1_000_000


class Outcome(NamedTuple):
    labels: tuple[str, ...] | None
    predicted: tuple[str, ...]
    answered: bool


@dataclass(frozen=True)
class NovelText:
    id: str
    text: str  # its beginning
    predicted: str
    novelty: float


@dataclass
class Observations:
    """Totals over some documents.

    Attributes:
        outcomes: How many documents had each outcome.
        sums: The sum of each of `MEASURES`.
        extremes: For each, how many documents are in the reference's extreme tail.
        words: How many documents contain each word.
        novel_texts: The most novel documents, in order.
    """

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    sums: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(MEASURES)))
    extremes: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(MEASURES), np.int64))
    words: Counter[str] = field(default_factory=Counter)
    novel_texts: list[NovelText] = field(default_factory=list)

    @property
    def documents(self) -> int:
        return self.outcomes.total()

    @classmethod
    def of(cls, model: FittedModel, documents: Iterable[Document], rule: Abstention) -> Self:
        """Predict the documents a batch at a time, and count."""
        totals = cls()
        for chunk in batched(documents, BATCH_SIZE):
            totals.add(model, chunk, model.infer([each.text for each in chunk]), rule)
        return totals

    def add(
        self, model: FittedModel, chunk: Sequence[Document], inference: Inference, rule: Abstention
    ) -> None:
        """Count one batch."""
        predictions = inference.predictions([each.id for each in chunk], rule)
        self.outcomes.update(
            Outcome(
                None if document.label is None else names_in(document.label),
                names_in(label),
                prediction.label is not None,
            )
            for document, (label, _), prediction in zip(
                chunk, inference.decisions, predictions, strict=True
            )
        )
        if model.reference:
            self.merge(_measured(model, model.reference, chunk, inference))

    def merge(self, other: "Observations") -> None:
        """Add the totals of other documents."""
        self.outcomes.update(other.outcomes)
        self.sums += other.sums
        self.extremes += other.extremes
        self.words.update(other.words)
        if len(self.words) > _MOST_WORDS:
            self.words = Counter(dict(self.words.most_common(_MOST_WORDS // 2)))
        texts = self.novel_texts + other.novel_texts
        self.novel_texts = heapq.nlargest(_NOVEL_TEXTS, texts, key=lambda each: each.novelty)


def reference_values(reference: Reference) -> NDArray[np.float64]:
    """The held-out documents by `MEASURES`."""
    held_out = reference.held_out
    novelty = reference.novelty(held_out.signals)
    return np.column_stack([held_out.confidence, novelty, held_out.unknown_shares])


def count_extremes(values: NDArray[np.float64], reference: Reference) -> NDArray[np.int64]:
    """How many rows are less confident, more novel, or more unknown than 95% of the reference."""
    signs = np.array([-1, 1, 1])
    limits = np.quantile(signs * reference_values(reference), 1 - _TAIL, axis=0)
    # A text with no known word is extreme, even where over 5% of the reference are such.
    return np.asarray(((signs * values > limits) | (signs * values == 1)).sum(axis=0))


def _measured(
    model: FittedModel, reference: Reference, chunk: Sequence[Document], inference: Inference
) -> Observations:
    assert inference.novelty is not None
    confidence = [probability for _, probability in inference.decisions]
    raw = RawTokens(model.pipeline([each.text for each in chunk]), model.vocabulary.preset)
    unknown = reference.profile.unknown_shares(raw.encode(model.vocabulary))
    values = np.column_stack([confidence, inference.novelty, unknown])
    novel_texts = [
        NovelText(
            chunk[at].id,
            chunk[at].text[:_LONGEST_EXCERPT],
            shown(inference.decisions[at][0]),
            float(inference.novelty[at]),
        )
        for at in np.argsort(-inference.novelty, kind="stable")[:_NOVEL_TEXTS]
    ]
    return Observations(
        sums=values.sum(axis=0),
        extremes=count_extremes(values, reference),
        words=Counter(
            dict(zip(raw.words, document_frequency(raw.tokens, 1).tolist(), strict=True))
        ),
        novel_texts=novel_texts,
    )
