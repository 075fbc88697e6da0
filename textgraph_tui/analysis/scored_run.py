"""A run's predictions beside its true labels, which every analysis starts from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.decision_rule import distinct_sets
from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.labels import Label, names_in, shown
from textgraph_tui.classification.metrics import membership
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.resources.synonyms import rewritten
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.errors import InputError
from textgraph_tui.runs.run import Run
from textgraph_tui.training.samples import Sample
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import listing, percent, percent_range, quoted


@dataclass(frozen=True)
class ScoredDocument:
    """One document's true and predicted label."""

    id: str
    split: str
    label: str | None  # several are joined, for showing
    predicted: str
    probability: float  # of the predicted label, or of the whole set
    labels: tuple[str, ...] | None
    predicted_labels: tuple[str, ...]
    length: int  # in tokens
    unknown: int  # the tokens that are not in the vocabulary

    @property
    def is_mistake(self) -> bool:
        return self.labels is not None and self.labels != self.predicted_labels


class ScoredRun:
    """A run's predictions beside its true labels. Each array has a value for each document.

    Attributes:
        answers: The distinct labels, or label sets, that documents have or were predicted.
        labels: The true label, as an index into `answers`, or NO_LABEL.
        truth: The label that scores are measured against, which no correction changes.
        predicted: The predicted label, likewise.
        confidence: The probability of the prediction.
        hierarchy: That of the labels, if they are paths.
        membership: The label indicator matrix of `answers`.
        lengths: The number of tokens, those outside the vocabulary included.
    """

    def __init__(self, run: Run | str | Path) -> None:
        self.run = run if isinstance(run, Run) else Run(run)
        self.corpus = corpus = self.run.corpus
        self.answers = list(corpus.distinct_labels)
        probabilities, chosen = self.run.probabilities, self.run.chosen
        if chosen is None:
            self.predicted = probabilities.argmax(axis=1)
            self.confidence = probabilities.max(axis=1)
        else:
            self.predicted = self._numbered(chosen)
            self.confidence = corpus.label_space.likelihood(probabilities, chosen)
        self.membership = membership(self.answers, corpus.label_names)
        separator = self.run.record.request.reading.hierarchy
        self.hierarchy = Hierarchy.of(corpus.label_names, separator)
        self.lengths = corpus.tokens.lengths + corpus.unknown
        self.labels = corpus.labels.copy()
        if self.run.record.request.protocol.no_test:
            # Showing them would let the test split steer the choices that --no-test is for.
            self.labels[corpus.splits == Split.TEST] = NO_LABEL
        self.truth = np.where(corpus.scoring.truth == NO_LABEL, self.labels, corpus.scoring.truth)

    @property
    def scored_splits(self) -> list[str]:
        """The names of the splits that have a score, in the order test, validation, train."""
        return [*reversed(self.run.record.scores), Split.TRAIN.title]

    def sample(self, split: str | None = None) -> Sample:
        """The documents that a split's figures are measured on, against `truth`.

        By default the split is the first of `scored_splits`.
        """
        split = split or self.scored_splits[0]
        if split not in self.scored_splits:
            raise InputError(
                f"The run has no score for the split {quoted(split)}. "
                f"Choose from: {', '.join(self.scored_splits)}."
            )
        members = self.corpus.members(Split[split.upper()])
        return self.run.predictions.samples.get(split) or Sample.of(members)

    def labelled(self, split: str | None = None) -> Indices:
        """The positions of a split's `sample`, less those that a correction has excluded."""
        sample = self.sample(split)
        return sample.where(self.labels[sample.positions] != NO_LABEL).positions

    def members(self, split: str) -> NDArray[np.bool_]:
        """Whether each document is in a split, or was scored for it by cross-validation."""
        is_member: NDArray[np.bool_] = self.corpus.splits == Split[split.upper()]
        if split in self.run.record.scores:
            is_member[self.labelled(split)] = True
        return is_member

    @cached_property
    def is_held_out(self) -> NDArray[np.bool_]:
        """Whether each document has a label that the model which predicted it had not learnt."""
        is_held_out = (self.corpus.splits != Split.TRAIN) & (self.labels != NO_LABEL)
        for split in self.run.record.scores:
            is_held_out[self.labelled(split)] = True
        return np.asarray(is_held_out)

    def caveat(self, split: str | None = None) -> str | None:
        """Return a warning if the default split is the training split, which gives no score."""
        if split or self.run.record.scores:
            return None
        reason = self.run.record.no_score or "No document was held out."
        return f"These figures describe the training documents, and not new text. {reason}"

    def accuracy(self, split: str | None = None) -> float:
        """Return the accuracy on a split's `sample`, or the subset accuracy if multi-label."""
        sample = self.sample(split)
        is_right = self.truth[sample.positions] == self.predicted[sample.positions]
        return float(np.average(is_right, weights=sample.weights))

    def score_lines(self) -> list[str]:
        """Describe the headline score with its interval and baseline, and then the other scores."""
        record = self.run.record
        if not record.scores:
            return ["There is no score: no held-out label stands for new text."]
        (split, score), *others = reversed(record.shown_scores.items())
        headline = f"{split.capitalize()} {record.measure} {percent(score.headline)}"
        if score.headline_interval:
            headline += f" (95% CI {percent_range(score.headline_interval)})"
        details = [f"macro-F1 {percent(score.macro_f1)}"]
        if score.is_skewed:
            details = [f"accuracy {percent(score.accuracy)}"]
        details += [
            f"level {each.level} {percent(each.accuracy)}" for each in score.levels[:-1][:2]
        ]
        details += [f"{name} {percent(each.headline)}" for name, each in others]
        details += [record.request.model, score.protocol]
        baseline = score.baseline if record.multi_label else score.headline_baseline
        beside = [] if baseline is None else [f"majority baseline {percent(baseline)}"]
        if record.multi_label:
            beside.insert(0, f"subset accuracy {percent(score.accuracy)}")
            return [headline, " · ".join(beside), " · ".join(details)]
        return [" · ".join([headline, *beside]), " · ".join(details)]

    def mistakes(self, split: str | None = None) -> Indices:
        """The positions of a split's misclassified documents, the most confident first."""
        members = self.labelled(split)
        wrong: Indices = members[self.labels[members] != self.predicted[members]]
        return wrong[np.argsort(-self.confidence[wrong], kind="stable")]

    def given(self, position: int) -> Label | None:
        """The document's own label, as the corpus has it."""
        number = int(self.labels[position])
        return None if number == NO_LABEL else self.answers[number]

    def label_of(self, position: int) -> str | None:
        return None if (label := self.given(position)) is None else shown(label)

    def having(self, name: str, answers: Indices) -> NDArray[np.bool_]:
        """Which of these labels or predictions include the class `name`, or one beneath it."""
        names, tree = self.corpus.label_names, self.hierarchy
        columns = [at for at, each in enumerate(names) if each == name]
        if tree and not columns:
            columns = [at for at, each in enumerate(names) if tree.is_within(each, name)]
        if not columns:
            raise InputError(f"The run has no label {quoted(name)}. It has: {listing(names)}.")
        includes = self.membership[:, columns].sum(axis=1) > 0
        return np.asarray(includes[answers] & (answers != NO_LABEL))

    def document(self, position: int) -> ScoredDocument:
        """Return one document's true and predicted label."""
        label, predicted = self.given(position), self.answers[self.predicted[position]]
        return ScoredDocument(
            self.corpus.ids[position],
            Split(self.corpus.splits[position]).title,
            self.label_of(position),
            shown(predicted),
            float(self.confidence[position]),
            None if label is None else names_in(label),
            names_in(predicted),
            int(self.lengths[position]),
            int(self.corpus.unknown[position]),
        )

    def ids(self, positions: Iterable[int]) -> list[str]:
        return [self.corpus.ids[at] for at in positions]

    def positions(self, ids: Iterable[str]) -> list[int]:
        """Find documents by id. Raises InputError for one that the run lacks."""
        return [self.run.position_of(each) for each in ids]

    def tokens(self, document: int | str) -> Tokens:
        """Return the tokens of the document at a position, or of a new text."""
        if isinstance(document, str):
            return self.corpus.vocabulary.public.encode(self.run.record.pipeline([document])).tokens
        return self.corpus.tokens.select(np.array([document]))

    def text(self, position: int) -> str:
        if "texts" in vars(self):
            return self.texts[position]
        return self.run.visible_text(self.run.documents[position].text)

    def is_augmented(self, position: int) -> bool:
        was_rewritten = self.run.record.added_words is not None
        return was_rewritten and bool(self.corpus.splits[position] == Split.TRAIN)

    def augmented_text(self, position: int) -> str | None:
        """Return a training document after synonym replacement, if the model made such a copy."""
        if not self.is_augmented(position):
            return None
        return rewritten(self.text(position), self.run.synonyms, self.corpus.vocabulary.tokenizer)

    def _numbered(self, chosen: Decisions) -> NDArray[np.intp]:
        """Index predicted label sets into `answers`, appending those that no document has."""
        numbers = {answer: number for number, answer in enumerate(self.answers)}
        sets, inverse = distinct_sets(chosen, self.corpus.label_names)
        distinct = [numbers.setdefault(each, len(numbers)) for each in sets]
        self.answers = list(numbers)
        return np.array(distinct)[inverse]

    @cached_property
    def texts(self) -> list[str]:
        return [self.run.visible_text(each.text) for each in self.run.documents.all()]
