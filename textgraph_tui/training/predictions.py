"""A model's predictions: a batch's inference, and each prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.decision_rule import ABSTAINED, DecisionRule
from textgraph_tui.classification.labels import names_in, shown
from textgraph_tui.utils.arrays import Floats, Indices


@dataclass(frozen=True)
class ClassProbability:
    label: str
    probability: float


@dataclass(frozen=True)
class Prediction:
    """One document's predicted label.

    Attributes:
        id: The document's id.
        label: The label, or several joined for display. None where the model abstains, unless
            labels are paths and it is sure of a parent.
        probability: That of the label, or of the whole set of labels, or else of `predicted`.
        known_words: How many of its tokens are in the vocabulary.
        labels: Each label by itself. Empty where the model abstains.
        predicted: The best guess, even where the model abstains.
        novelty: From 0 to 1: the share of held-out training documents that are less unusual.
        top: The most probable classes, if they were asked for.
    """

    id: str
    label: str | None
    probability: float
    known_words: int
    labels: tuple[str, ...]
    predicted: str = ""
    novelty: float | None = None
    top: tuple[ClassProbability, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The prediction as `predict --json` prints it."""
        fields = vars(self).copy()
        if top := fields.pop("top"):
            fields["top"] = [vars(each) for each in top]
        return fields


@dataclass(frozen=True)
class Inference:
    """What one pass of a model gives for a batch of texts. A slice is that of some of them."""

    classes: list[str]
    probabilities: Floats  # (texts, classes)
    known_words: Indices
    novelty: NDArray[np.float64] | None

    def __getitem__(self, rows: slice) -> "Inference":
        novelty = None if self.novelty is None else self.novelty[rows]
        return Inference(self.classes, self.probabilities[rows], self.known_words[rows], novelty)

    def predictions(
        self, ids: Sequence[str], rule: DecisionRule, top: int = 0
    ) -> Iterator[Prediction]:
        """One for each text, with its `top` most probable classes."""
        novelties = [None] * len(ids) if self.novelty is None else self.novelty.tolist()
        lengths = self.known_words.tolist()
        decided = rule.apply(self.probabilities, self.novelty)
        labels = decided.labels
        columns = decided.predicted.tolist(), decided.given.tolist(), decided.probability.tolist()
        for at, (predicted, given, probability) in enumerate(zip(*columns, strict=True)):
            yield Prediction(
                ids[at],
                None if given == ABSTAINED else shown(labels[given]),
                probability,
                lengths[at],
                () if given == ABSTAINED else names_in(labels[given]),
                shown(labels[predicted]),
                novelties[at],
                self.top(at, top),
            )

    def top(self, row: int, count: int) -> tuple[ClassProbability, ...]:
        """One text's most probable classes, best first."""
        if not count:
            return ()
        values = self.probabilities[row]
        order = np.argsort(-values, kind="stable")[:count].tolist()
        return tuple(ClassProbability(self.classes[at], float(values[at])) for at in order)
