"""Why a text got its label, word by word."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.labels import Label, names_in, shown
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.text.tokenizers import without
from textgraph_tui.errors import InputError
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.nn.devices import explaining_gpu_errors
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.utils.display import listing, one_line, quoted

EXACT = "exact"
LEAVE_ONE_OUT = "leave-one-out"
# Each word left out costs a pass through the model.
_MOST_WORDS_LEFT_OUT = 300
_MOST_CHARACTERS_IN_VARIANTS = 20_000_000


@dataclass(frozen=True)
class Explanation:
    """Each word's contribution to one label's score, or to its gap to the label `against`.

    The words and the remainder sum to `total`.
    """

    label: str
    against: str | None
    method: str
    words: dict[str, float]  # the most in favour first
    remainder: float
    remainder_name: str
    total: float
    was_given: bool = True  # to the text: a multi-label model explains any of its labels
    is_centred: bool = False  # the mean of the classes' logits was subtracted

    def top_words(self, count: int | None = None) -> list[tuple[str, float]]:
        """The words that matter most, whether for or against."""
        return sorted(self.words.items(), key=lambda item: -abs(item[1]))[:count]

    @property
    def question(self) -> str:
        rather = "" if self.against is None else f" rather than {one_line(self.against)}"
        return f"Why {'' if self.was_given else 'not '}{one_line(self.label)}{rather}?"

    @property
    def caption(self) -> str:
        score = "centred logit" if self.is_centred else "logit"
        if self.against is not None:
            score += " gap"
        return (
            f"{self.method.capitalize()}: words {self.total - self.remainder:+.2f} and "
            f"{self.remainder_name} {self.remainder:+.2f} make the {score}, {self.total:.2f}"
        )


@dataclass(frozen=True)
class Attribution:
    """One text's prediction, with each word's contribution to every class."""

    classes: list[str]
    words: list[str]
    probabilities: NDArray[np.float32]
    method: str
    parts: Contributions
    answer: Label
    confidence: float

    @property
    def predicted(self) -> str:
        return shown(self.answer)

    @property
    def ranked(self) -> list[tuple[str, float]]:
        return ranked(self.classes, self.probabilities)

    def foil(self, true_label: Label | None) -> str:
        """Choose a class to contrast with: one that the model got wrong, or else the runner-up."""
        truth, given = set(names_in(true_label)), set(names_in(self.answer))
        wrong = truth - given or (set() if true_label is None else given - truth)
        others = [name for name, _ in self.ranked[1:]]
        return next((name for name in others if name in wrong), others[0])

    def contrast(self, name: str | None) -> Explanation:
        """Explain the prediction's gap to a class or, if multi-label, that class's own score."""
        if isinstance(self.answer, tuple):
            return self.explain(label=name)
        return self.explain(None if name == self.answer else name)

    def explain(self, against: str | None = None, label: str | None = None) -> Explanation:
        """Explain a label, by default the likeliest, or its gap to the label `against`."""
        label = self.ranked[0][0] if label is None else label
        direction = np.zeros(len(self.classes))
        for name, sign in ((label, 1), (against, -1)):
            if name in self.classes:
                direction[self.classes.index(name)] += sign
            elif name is not None:
                raise InputError(
                    f"The model has no class {quoted(name)}. It has: {listing(self.classes)}."
                )
        values = self.parts.values @ direction
        remainder = float(self.parts.remainder @ direction)
        return Explanation(
            label,
            against,
            self.method,
            {self.words[at]: float(values[at]) for at in np.argsort(-values, kind="stable")},
            remainder,
            self.parts.remainder_name,
            float(values.sum()) + remainder,
            label in names_in(self.answer),
            self.method != EXACT and isinstance(self.answer, str),
        )


def ranked(classes: list[str], probabilities: NDArray[np.float32]) -> list[tuple[str, float]]:
    """Pair the classes with their probabilities, the likeliest first."""
    order = np.argsort(-probabilities, kind="stable")
    return [(classes[at], float(probabilities[at])) for at in order]


def attribute_document(classifier: StoredModel, position: int) -> Attribution:
    """Attribute a document's stored prediction, with the model that made it."""
    run = classifier.require_run("Explaining a document")
    batch = Batch.of(classifier.corpus_of(position), np.array([position]))
    model = classifier.model_of(position)
    chosen = None if run.chosen is None else run.chosen[[position]]
    return _attribute(classifier, model, batch, run.probabilities[[position]], chosen)


def attribute_text(classifier: FittedModel, text: str) -> Attribution:
    """Predict a new text, and attribute that to its words."""
    model, batch = classifier.model, classifier.encode([text])
    return _attribute(classifier, model, batch, classifier.probabilities_of(batch))


def _attribute(
    classifier: FittedModel,
    model: Model[Any],
    batch: Batch,
    probabilities: NDArray[np.float32],
    chosen: Decisions | None = None,
) -> Attribution:
    with explaining_gpu_errors(classifier.request):
        exact = _of_blank(model, batch) or model.contributions(batch)
        parts = exact or _leave_one_out(classifier, model, batch)
    words = [classifier.vocabulary.words[word] for word in parts.words]
    if parts.by_token:
        words, parts = parts.merged(words)
    method = EXACT if exact else LEAVE_ONE_OUT
    decided = classifier.rule.apply(probabilities, chosen=chosen)
    decision = decided.best_guesses()[0], float(decided.probability[0])
    return Attribution(classifier.classes, words, probabilities[0], method, parts, *decision)


def _of_blank(model: Model[Any], batch: Batch) -> Contributions | None:
    """The model's `blank_logits`, if they decide this document."""
    if (logits := model.blank_logits) is None or len(batch.tokens.ids):
        return None
    no_words = np.empty((0, len(logits)), np.float32)
    return Contributions(np.empty(0, np.int64), no_words, logits, "the classes' shares")


def _leave_one_out(classifier: FittedModel, model: Model[Any], batch: Batch) -> Contributions:
    """How far each class's logit (centred, under a softmax) falls when a word is taken out.

    A probability near one would hardly move. Each variant is a new text, even where the document
    is in the graph, and the rest makes that up.
    """
    vocabulary, (text,) = classifier.vocabulary, batch.texts()
    spans = defaultdict(list)
    for span in vocabulary.tokenizer.spans(text):
        if span.token in vocabulary.ids:
            spans[vocabulary.ids[span.token]].append((span.start, span.end))
    words = list(spans)[
        : min(_MOST_WORDS_LEFT_OUT, 1 + _MOST_CHARACTERS_IN_VARIANTS // (len(text) + 1))
    ]
    variants = [text, *(without(text, spans[word]) for word in words)]
    logits = np.vstack([model.logits(batch), model.logits(classifier.batch_of(variants))])
    scores = model.context.label_space.centered(logits)
    falls = scores[1] - scores[2:]
    return Contributions(
        np.array(words, np.int64), falls, scores[0] - falls.sum(axis=0), "the rest"
    )
