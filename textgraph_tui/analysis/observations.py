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

from textgraph_tui.classification.decision_rule import ABSTAINED, Decided, DecisionRule
from textgraph_tui.classification.labels import names_in, shown
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.origins import Provenance
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.graphs.builder import document_frequency
from textgraph_tui.runs.training_texts import TrainingTexts
from textgraph_tui.training.fitted import BATCH_SIZE, FittedModel
from textgraph_tui.training.predictions import Inference
from textgraph_tui.training.reference import Reference
from textgraph_tui.utils.batching import batched

MEASURES = "confidence", "novelty", "unknown_words"
_SIGNS = np.array([-1, 1, 1])  # each measure's worse direction
_TAIL = 0.05
_NOVEL_TEXTS = 10
_LONGEST_EXCERPT = 400
# Logs and ids bring new words without end. Beyond this many, the rarer half is forgotten.
_MOST_WORDS = 1_000_000


class Judgement(NamedTuple):
    labels: tuple[str, ...] | None  # None unless they may be scored
    likeliest: tuple[str, ...]
    predicted: tuple[str, ...]  # differs where a class has a threshold of its own
    answered: bool
    parent: str | None = None  # given in place of the answer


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
        trained_on: How many more were left out, since the model was trained on them.
        labelled: How many of both kinds have a label.
        unscored_labels: How many of the first have only a label that may not be scored.
        sums: The sum of each of `MEASURES`.
        extremes: For each, how many documents are in the reference's extreme tail.
        ranks: For each, the sum of the documents' `doubled_ranks`.
        words: How many documents of both kinds contain each word. A text that often recurs is in
            the reference's counts too.
        novel_texts: The most novel documents, in order.
    """

    outcomes: Counter[Judgement] = field(default_factory=Counter)
    trained_on: int = 0
    labelled: int = 0
    unscored_labels: int = 0
    sums: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(MEASURES)))
    extremes: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(MEASURES), np.int64))
    ranks: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(MEASURES), np.int64))
    words: Counter[str] = field(default_factory=Counter)
    novel_texts: list[NovelText] = field(default_factory=list)

    @property
    def documents(self) -> int:
        return self.outcomes.total()

    @classmethod
    def of(
        cls,
        model: FittedModel,
        documents: Iterable[Document],
        rule: DecisionRule,
        known: TrainingTexts,
    ) -> Self:
        """Predict the documents that are not `known`, a batch at a time, and count."""
        totals = cls()
        for chunk in batched(documents, BATCH_SIZE):
            if new := totals.new_among(model, chunk, known):
                totals.add(model, new, model.infer([each.text for each in new]), rule)
        return totals

    def new_among(
        self, model: FittedModel, chunk: Sequence[Document], known: TrainingTexts
    ) -> list[Document]:
        """Return the documents that the model was not trained on, and count the others."""
        new: list[Document] = []
        trained_on: list[Document] = []
        for document in chunk:
            (trained_on if document in known else new).append(document)
        self.labelled += sum(each.label is not None for each in chunk)
        if trained_on:
            words = _word_counts(_raw_tokens(model, trained_on))
            self.merge(Observations(trained_on=len(trained_on), words=words))
        return new

    def add(
        self,
        model: FittedModel,
        chunk: Sequence[Document],
        inference: Inference,
        rule: DecisionRule,
    ) -> None:
        """Count one batch of new documents."""
        plain = model.rule.apply(inference.probabilities)
        decided = rule.apply(inference.probabilities, inference.novelty)
        provenance = Provenance.of(chunk, multi_label=bool(model.thresholds))
        columns = plain.predicted.tolist(), decided.predicted.tolist(), decided.given.tolist()
        for document, is_truth, likeliest, predicted, given in zip(
            provenance.originals, provenance.is_truth, *columns, strict=True
        ):
            labels = None if document.label is None else names_in(document.label)
            if labels is not None and not is_truth:
                labels = None
                self.unscored_labels += 1
            guesses = names_in(plain.labels[likeliest]), names_in(decided.labels[predicted])
            parent = None if given in (predicted, ABSTAINED) else shown(decided.labels[given])
            self.outcomes[Judgement(labels, *guesses, given == predicted, parent)] += 1
        if model.reference:
            self.merge(_measured(model, model.reference, chunk, inference, plain))

    def merge(self, other: "Observations") -> None:
        """Add the totals of other documents."""
        self.outcomes.update(other.outcomes)
        self.trained_on += other.trained_on
        self.labelled += other.labelled
        self.unscored_labels += other.unscored_labels
        self.sums += other.sums
        self.ranks += other.ranks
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
    limits = np.quantile(_SIGNS * reference_values(reference), 1 - _TAIL, axis=0)
    # A text with no known word is extreme, even where over 5% of the reference are such.
    return np.asarray(((_SIGNS * values > limits) | (_SIGNS * values == 1)).sum(axis=0))


def doubled_ranks(values: NDArray[np.float64], reference: Reference) -> NDArray[np.int64]:
    """Twice the number of reference documents that each value is worse than. A tie is a half."""
    ordered = np.sort(_SIGNS * reference_values(reference), axis=0)
    return np.column_stack(
        [
            np.searchsorted(before, now, "left") + np.searchsorted(before, now, "right")
            for before, now in zip(ordered.T, (_SIGNS * values).T, strict=True)
        ]
    )


def _measured(
    model: FittedModel,
    reference: Reference,
    chunk: Sequence[Document],
    inference: Inference,
    plain: Decided,
) -> Observations:
    assert inference.novelty is not None
    raw = _raw_tokens(model, chunk)
    unknown = reference.profile.unknown_shares(raw.encode(model.vocabulary))
    values = np.column_stack([plain.probability, inference.novelty, unknown])
    novel_texts = [
        NovelText(
            chunk[at].id,
            model.pipeline.visible(chunk[at].text)[:_LONGEST_EXCERPT],
            shown(plain.labels[plain.predicted[at]]),
            float(inference.novelty[at]),
        )
        for at in np.argsort(-inference.novelty, kind="stable")[:_NOVEL_TEXTS]
    ]
    return Observations(
        sums=values.sum(axis=0),
        extremes=count_extremes(values, reference),
        ranks=doubled_ranks(values, reference).sum(axis=0),
        words=_word_counts(raw),
        novel_texts=novel_texts,
    )


def _raw_tokens(model: FittedModel, chunk: Sequence[Document]) -> RawTokens:
    return RawTokens(model.pipeline([each.text for each in chunk]), model.vocabulary.preset)


def _word_counts(raw: RawTokens) -> Counter[str]:
    return Counter(dict(zip(raw.words, document_frequency(raw.tokens).tolist(), strict=True)))
