"""The labelling loop: ask for a text, take the answer, refit."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from textgraph_tui.corpus.documents import Document
from textgraph_tui.events import Report, ignore
from textgraph_tui.labelling.annotations import Annotations
from textgraph_tui.labelling.answers import Answer, Step
from textgraph_tui.labelling.estimate import (
    QUESTIONS_PER_RANDOM_TEXT,
    Estimate,
    answered_prefix,
    estimate_accuracy,
    held_out,
    labelled_sample,
    random_order,
)
from textgraph_tui.labelling.learner import ActiveLearner
from textgraph_tui.labelling.pool import NONE, PoolLabels
from textgraph_tui.labelling.suggestions import Suggestion
from textgraph_tui.utils.arrays import Floats, Indices

_QUEUE_LENGTH = 12  # enough for someone who answers faster than the model refits
GROUP_SIZE = 8
_MIN_PRECEDENT_SIMILARITY = 0.3

Reason = Literal["useful", "random", "skipped", "undone"]


@dataclass(frozen=True)
class Question:
    """A text to label, and why it was chosen."""

    document: Document
    reason: Reason


@dataclass(frozen=True)
class _Fit:
    labels: PoolLabels  # what it was fitted to
    probabilities: Floats
    queue: list[int]
    estimate: Estimate | None


class LabellingSession(Annotations):
    """Annotations with a model that chooses the next text and proposes its label.

    `refit` is slow, and may run in a background thread. Nothing else waits for it: the other
    methods use the last fit, and before the first one the texts come in random order.
    """

    _learner: ActiveLearner | None = None
    _fit: _Fit | None = None
    _asked: Question | None = None
    _undone = NONE

    def learner(self, report: Report = ignore) -> ActiveLearner:
        """The document graph, which the first call builds."""
        if self._learner is None:
            self._learner = ActiveLearner(self.pool, self.request, report)
        return self._learner

    @property
    def has_model(self) -> bool:
        return self._fit is not None

    @property
    def is_up_to_date(self) -> bool:
        """Whether the model has been fitted to the present labels."""
        return self._fit is not None and self._fit.labels is self.labels

    def refit(self, report: Report = ignore) -> None:
        """Fit the model to the present labels, estimate its accuracy, and choose the next texts."""
        learner, labels = self.learner(report), self.labels
        sample = labelled_sample(answered_prefix(self._order, labels.seen()), labels.labels)
        hidden = held_out(sample, labels.origins)
        blind = learner.probabilities(labels.classes, np.where(hidden, NONE, labels.labels))
        probabilities, estimate = blind, None
        if len(sample):
            probabilities = learner.probabilities(labels.classes, labels.labels)
        if len(labels.classes) > 1:
            correct = blind[sample].argmax(axis=1) == labels.labels[sample]
            estimate = estimate_accuracy(correct, labels.count)

        # The open question is about to be answered, so the next one should not resemble it.
        pending, ignored = [], np.flatnonzero(hidden).tolist()
        if asked := self._asked:
            pending = [self.node_of(asked.document.id)]
            ignored += pending * (asked.reason == "random")
        queue = learner.select(labels, blind, _QUEUE_LENGTH, pending, ignored)
        self._fit = _Fit(labels, probabilities, queue, estimate)

    def record_estimate(self) -> None:
        """Add the last fit's estimate to `estimates`, if it has a new one."""
        if self._fit and (estimate := self._fit.estimate) and [estimate] != self.log.estimates[-1:]:
            self.log.add_estimate(estimate)

    def update(self, report: Report = ignore) -> None:
        """Refit and record the estimate, as the screen does after each answer."""
        self.refit(report)
        self.record_estimate()

    def summary(self) -> str:
        """The totals and the latest estimate, in one line."""
        return str(self.labels) + "".join(f" · accuracy {each}" for each in self.estimates[-1:])

    @property
    def estimates(self) -> list[Estimate]:
        """The recorded estimates, less those made with labels that have been undone."""
        count = self.labels.count
        return [each for each in self.log.estimates if each.labels <= count]

    def next_question(self) -> Question | None:
        """The text to label now; None once every text has a label."""
        labels, seen, answers = self.labels, self.labels.seen(), len(self.log.steps)
        queue = [node for node in self._fit.queue if not seen[node]] if self._fit else []
        sampled = len(answered_prefix(self._order, seen))
        rounds, turn = divmod(answers + 1, QUESTIONS_PER_RANDOM_TEXT)
        if self._undone != NONE and not seen[self._undone]:
            return self._ask(self._undone, "undone")
        if queue and not (turn == 0 and sampled < rounds):
            return self._ask(queue[0], "useful")
        if sampled < len(self.pool):
            return self._ask(int(self._order[sampled]), "random")
        return self._ask(labels.skipped[0], "skipped") if labels.skipped else None

    def undo(self) -> Step | None:
        """Take back the last answer or renaming. The answer's text is the next question."""
        step = super().undo()
        self._undone = self.pool.node_of(step.texts[0]) if isinstance(step, Answer) else NONE
        return step

    def probabilities(self, identifier: str) -> dict[str, float | None]:
        """Every class, the most probable first. One that the last fit did not know has None."""
        known: dict[str, float | None] = {}
        if fit := self._fit:
            row = fit.probabilities[self.node_of(identifier)].tolist()
            known = dict(zip(fit.labels.classes, row, strict=True))
        ranked = sorted(self.labels.classes, key=lambda name: -(known.get(name) or 0))
        return {name: known.get(name) for name in ranked}

    def suggestion(self, document: Document) -> Suggestion:
        """The document with its most probable class."""
        best = next(iter(self.probabilities(document.id).items()), (None, None))
        return Suggestion(document.id, document.plain_text, *best)

    def unanswered(self, ids: Iterable[str], count: int = GROUP_SIZE) -> list[Document]:
        """The first of these documents, without copies, that are neither labelled nor skipped."""
        seen, found = self.labels.seen(), list[Document]()
        for identifier in ids:
            node = int(self.pool.nodes[self._positions[identifier]])
            if node != NONE and not seen[node] and len(found) < count:
                seen[node] = True
                found.append(self.pool.document(node))
        return found

    def neighbours(
        self, identifier: str, count: int = GROUP_SIZE, report: Report = ignore
    ) -> list[Document]:
        """The most similar texts that are neither labelled nor skipped, the nearest first."""
        node, seen = self.node_of(identifier), self.labels.seen()
        vectors = self.learner(report).vectors
        seen[node] = True
        similarities = vectors @ vectors[node]
        rows = np.flatnonzero(~seen & (similarities > 0))
        nearest = rows[np.argsort(-similarities[rows], kind="stable")[:count]]
        return [self.pool.document(each) for each in nearest.tolist()]

    def nearest_labelled(self, identifier: str) -> Document | None:
        """The most similar text that has a label, if it is at all alike."""
        node, labels, vectors = self.node_of(identifier), self.labels, self.learner().vectors
        similarities = np.where(labels.labels == NONE, 0, vectors @ vectors[node])
        if similarities[nearest := int(similarities.argmax())] < _MIN_PRECEDENT_SIMILARITY:
            return None
        return self.pool.document(nearest)._replace(label=labels.classes[labels.labels[nearest]])

    @cached_property
    def _order(self) -> Indices:
        return random_order(self.pool.texts, self.request.protocol.seed)

    def _ask(self, node: int, reason: Reason) -> Question:
        self._asked = Question(self.pool.document(node), reason)
        return self._asked
