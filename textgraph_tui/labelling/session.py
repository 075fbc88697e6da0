"""The labelling loop: ask for a text, take the answer, refit."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from textgraph_tui.classification.labels import Label
from textgraph_tui.corpus.documents import Document
from textgraph_tui.events import Listener, silent
from textgraph_tui.labelling.annotations import Annotations
from textgraph_tui.labelling.answers import Answer
from textgraph_tui.labelling.estimate import (
    MAX_SAMPLE,
    MIN_SAMPLE,
    QUESTIONS_PER_RANDOM_TEXT,
    AccuracyEstimate,
    capped,
    cross_validate,
)
from textgraph_tui.labelling.hunting import Hunt
from textgraph_tui.labelling.learner import ActiveLearner
from textgraph_tui.labelling.pool import NONE, PoolLabels
from textgraph_tui.labelling.suggestions import Reason, Suggestion
from textgraph_tui.runs.edits import Edit, Step
from textgraph_tui.utils.arrays import Floats, Indices

_QUEUE_LENGTH = 12  # enough for someone who answers faster than the model refits
_LABELS_PER_ESTIMATE = 5
_MAX_TURNS_WAITED = 3
GROUP_SIZE = 8
_MIN_PRECEDENT_SIMILARITY = 0.3


@dataclass(frozen=True)
class Question:
    """A text to label, and why it was chosen."""

    document: Document
    reason: Reason
    model_label: Label | None = None  # what a model answered, if that is in doubt


@dataclass(frozen=True)
class _Fit:
    labels: PoolLabels  # what it was fitted to
    probabilities: Floats


@dataclass(frozen=True)
class _Queue:
    labels: PoolLabels  # what it was chosen for
    nodes: list[int]


class LabellingSession(Annotations):
    """Annotations with a model that chooses the next text and proposes its label.

    `refit` and `catch_up` are slow, and may run in one background thread. Nothing else waits for
    them: the other methods use the last fit, and before the first the texts come in random order.

    Attributes:
        only_random: Ask for random texts alone, which is the quickest way to a score.
        hunting: The hunt that chooses the texts, if there is one.
    """

    only_random = False
    hunting: Hunt | None = None
    _learner: ActiveLearner | None = None
    _fit: _Fit | None = None
    _queue: _Queue | None = None
    _folds: Iterator[AccuracyEstimate | None] | None = None  # a cross-validation that is under way
    _estimate: AccuracyEstimate | None = None
    _estimated_for: tuple[int, ...] = ()
    _asked: Question | None = None
    _wanted: Question | None = None  # goes before all others, until the next step

    def learner(self, report: Listener = silent) -> ActiveLearner:
        """The document graph, which the first call builds."""
        if self._learner is None:
            self._learner = ActiveLearner(self.pool, self.request, report, len(self.labels.classes))
        return self._learner

    @property
    def has_model(self) -> bool:
        return self._fit is not None

    @property
    def has_learnt(self) -> bool:
        """Whether the model has been fitted to the present labels."""
        return self._fit is not None and self._fit.labels is self.labels

    @property
    def is_up_to_date(self) -> bool:
        """Whether the model, the next texts and the estimate have all caught up."""
        return not self._due()

    def catch_up(self, report: Listener = silent) -> None:
        """Do the most urgent of the work that is due, which takes about one fit.

        A new answer therefore waits for about one fit before its own. Work that has often been
        passed over goes first, so that quick answers do not starve it.
        """
        self.learner(report)
        due, waited = self._due(), self._turns_waited
        overdue = [task for task in due if waited[task] >= _MAX_TURNS_WAITED]
        waited.update(due)
        if due:
            task = (overdue or due)[0]
            del waited[task]
            task()

    def refit(self, report: Listener = silent) -> None:
        """Fit the model to the present labels, and choose the next texts."""
        self.learner(report)
        self._fit_model()
        if self.hunting:
            self._rank_hunt()
        else:
            self._choose_texts()

    def update(self, report: Listener = silent) -> None:
        """Refit, and estimate the accuracy anew after every fifth label, as the screen does."""
        while not self.is_up_to_date:
            self.catch_up(report)
        self.record_estimate()

    def record_estimate(self) -> None:
        """Add the latest estimate to `estimates`, if it is new."""
        if self._estimate and [self._estimate] != self.log.estimates[-1:]:
            self.log.add_estimate(self._estimate)

    def summary(self) -> str:
        """The totals and the latest estimate, in one line."""
        estimates = self.estimates
        return f"{self.labels} · accuracy {estimates[-1]}" if estimates else str(self.labels)

    @property
    def estimates(self) -> list[AccuracyEstimate]:
        """The recorded estimates, less those made with labels that have been undone."""
        count = self.labels.count
        return [each for each in self.log.estimates if each.labels <= count]

    @property
    def sample_size(self) -> int:
        """How many labelled texts are a random sample. An estimate needs MIN_SAMPLE."""
        return len(self._sample(self.labels))

    def hunt(
        self, label: str | None = None, *, like: str | None = None, report: Listener = silent
    ) -> Hunt:
        """Ask for the likeliest texts of a class, or those most like a text, until `end_hunt`.

        No question is then random, and `skip` rules a text out of this hunt alone.
        """
        self.hunting, self._wanted = Hunt(self.learner(report), self.labels, label, like), None
        return self.hunting

    def end_hunt(self) -> None:
        """Ask for the most useful texts again."""
        self.hunting = self._wanted = None

    def search(self, like: str, count: int = 20, report: Listener = silent) -> list[Document]:
        """The unanswered texts that contain these words, and then those most like them."""
        labels = self.labels
        nodes = Hunt(self.learner(report), labels, None, like).upcoming(labels, count)
        return list(map(self.pool.document, nodes))

    def ask_next(self, identifier: str) -> None:
        """Make this document the next question."""
        self._wanted = Question(self.pool.document(self.node_of(identifier)), "hunted")

    def next_question(self) -> Question | None:
        """The text to label now; None once every text has a label."""
        labels, seen, answers = self.labels, self.labels.seen(), len(self.log.steps)
        seen[labels.undrawn] = False  # a model's label leaves the text open to a person
        if self._wanted and not seen[node := self.node_of(self._wanted.document.id)]:
            return self._ask(node, self._wanted.reason)
        if self.hunting and (hunted := self.hunting.upcoming(labels, 1)):
            return self._ask(hunted[0], "hunted")
        queue = [node for node in self._queue.nodes if not seen[node]] if self._queue else []
        rounds, turn = divmod(answers + 1, QUESTIONS_PER_RANDOM_TEXT)
        is_random_turn = self.only_random or (turn == 0 and len(labels.sample) < rounds)
        if queue and not (is_random_turn and len(labels.undrawn)):
            return self._ask(queue[0], "doubtful" if labels.by_model[queue[0]] else "useful")
        if len(labels.undrawn):
            return self._ask(int(labels.undrawn[0]), "random")
        return self._ask(labels.skipped[0], "skipped") if labels.skipped else None

    def skip(self, ids: str | Iterable[str]) -> None:
        """Leave documents unlabelled: until after all the others, or until the hunt is over."""
        if self.hunting and self.hunting.upcoming(self.labels, 1):
            self.reject(ids, self.hunting.name)
        else:
            super().skip(ids)

    def rename(self, old: str, new: str) -> None:
        super().rename(old, new)
        if self.hunting and self.hunting.label == old:
            self.hunting.label = self.labels.spelling(new)

    def undo(self) -> Step | None:
        """Take back the last step. An answer's text is then the next question."""
        step, self._wanted = super().undo(), None
        answer = step.edits[0] if step and not step.file else None
        if isinstance(answer, Answer) and (node := self.pool.node_of(answer.keys[0])) != NONE:
            self._wanted = Question(self.pool.document(node), "undone")
        return step

    def probabilities(self, identifier: str) -> dict[str, float | None]:
        """Every class, the most probable first. One that the last fit did not know has None.

        A class that is being hunted goes before all, with the hunt's probability.
        """
        node, known = self.node_of(identifier), dict[str, float]()
        if fit := self._fit:
            known = dict(zip(fit.labels.classes, fit.probabilities[node].tolist(), strict=True))
        ranked = sorted(self.labels.classes, key=lambda name: -known.get(name, 0))
        if (hunt := self.hunting) and hunt.label:
            ranked.insert(0, hunt.label)
            known.pop(hunt.label, None)
            if not self.labels.is_multi_label and (others := sum(known.values())):
                scale = (1 - hunt.probability(node)) / others
                known = {name: scale * each for name, each in known.items()}
            known[hunt.label] = hunt.probability(node)
        return {name: known.get(name) for name in ranked}

    def proposal(self, identifier: str) -> Label | None:
        """The label that the model or the hunt would give the document."""
        hunted = self.hunting.label if self.hunting else None
        return self.labels.proposal(self.probabilities(identifier), hunted)

    def suggestion(self, document: Document) -> Suggestion:
        """The document with its `proposal`."""
        label, probabilities = self.proposal(document.id), self.probabilities(document.id)
        return Suggestion.of(document, label, probabilities)

    def unanswered(self, ids: Iterable[str], count: int = GROUP_SIZE) -> list[Document]:
        """The first of these documents, without copies, that are neither labelled nor skipped."""
        seen, found = self.labels.seen(), list[Document]()
        for identifier in ids:
            node = int(self.pool.nodes[self._positions[identifier]])
            if node != NONE and not seen[node] and len(found) < count:
                seen[node] = True
                found.append(self.pool.document(node))
        return found

    def agreeing(self, group: list[Document], label: Label) -> list[str]:
        """The ids of the group's documents that the model gives this label, or the first one's."""
        wanted = label, self.proposal(group[0].id)
        return [each.id for each in group if self.proposal(each.id) in wanted]

    def neighbours(
        self, identifier: str, count: int = GROUP_SIZE, report: Listener = silent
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
        return self.pool.document(nearest)._replace(label=labels.label(nearest))

    @cached_property
    def _turns_waited(self) -> Counter[Callable[[], None]]:
        return Counter()

    def _due(self) -> list[Callable[[], None]]:
        """The work that is due, the most urgent first."""
        has_queue = self._queue is not None and self._queue.labels is self.labels
        hunt = self.hunting
        is_due = {
            self._rank_hunt: hunt is not None and not hunt.is_fitted_to(self.labels),
            self._fit_model: not self.has_learnt,
            self._choose_texts: not (has_queue or self.only_random or hunt),
            self._score_fold: bool(self._folds) or self._estimated_for != self._stage(self.labels),
        }
        return [task for task in is_due if is_due[task]]

    def _add(self, *edits: Edit, file: str = "") -> None:
        super()._add(*edits, file=file)
        if isinstance(edits[0], Answer):
            self._wanted = None

    def _rank_hunt(self) -> None:
        if hunt := self.hunting:
            hunt.update(self.labels)

    def _fit_model(self) -> None:
        labels = self.labels
        self._fit = _Fit(labels, self.learner().probabilities(labels))

    def _choose_texts(self) -> None:
        learner, labels = self.learner(), self.labels
        probabilities = learner.probabilities(labels, labels.held_out)
        # The open question is about to be answered, so the next one should not resemble it.
        asked = [self.node_of(self._asked.document.id)] if self._asked else []
        drawn = asked if self._asked and self._asked.reason == "random" else []
        nodes = learner.select(labels, probabilities, _QUEUE_LENGTH, asked, drawn, review=True)
        self._queue = _Queue(labels, nodes)

    def _score_fold(self) -> None:
        if not self._folds:
            labels = self.labels
            self._estimated_for, sample = self._stage(labels), self._sample(labels)
            if len(sample) < MIN_SAMPLE or len(labels.distinct) < 2:
                return
            is_right = partial(self.learner().is_right, labels)
            self._folds = cross_validate(sample, labels.count, labels.groups, is_right)
        try:
            if estimate := next(self._folds):
                self._estimate, self._folds = estimate, None
        except BaseException:
            self._folds, self._estimated_for = None, ()  # a generator that raised is spent
            raise

    def _sample(self, labels: PoolLabels) -> Indices:
        if self.only_random:
            return labels.sample[:MAX_SAMPLE]
        return capped(labels.sample, labels.count)

    def _stage(self, labels: PoolLabels) -> tuple[int, ...]:
        """A key that changes whenever a new estimate is worth its fits."""
        sampled, has_classes = len(self._sample(labels)), len(labels.distinct) > 1
        return labels.count // _LABELS_PER_ESTIMATE, sampled, has_classes

    def _ask(self, node: int, reason: Reason) -> Question:
        disputed = self.labels.label(node) if reason == "doubtful" else None
        self._asked = Question(self.pool.document(node), reason, disputed)
        return self._asked
