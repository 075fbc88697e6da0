"""A model's predictions: a batch's inference, and each prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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


class Predictions(NamedTuple):
    """A batch's predictions, as a column for each field of `Prediction`."""

    id: Sequence[str]
    label: list[str | None]
    probability: list[float]
    known_words: list[int]
    labels: list[tuple[str, ...]]
    predicted: list[str]
    novelty: list[float | None]
    top: list[tuple[ClassProbability, ...]]

    def rows(self) -> list[Prediction]:
        rows = []
        for id_, label, probability, words, labels, predicted, novelty, top in zip(
            *self, strict=True
        ):
            # The constructor of a frozen class would take longer than the model does.
            rows.append(row := object.__new__(Prediction))
            fields = row.__dict__
            fields["id"], fields["label"], fields["probability"] = id_, label, probability
            fields["known_words"], fields["labels"] = words, labels
            fields["predicted"], fields["novelty"], fields["top"] = predicted, novelty, top
        return rows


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

    def predictions(self, ids: Sequence[str], rule: DecisionRule, top: int = 0) -> Predictions:
        """Apply the decision rule, and list each text's `top` most probable classes."""
        decided = rule.apply(self.probabilities, self.novelty)
        given, predicted = decided.given.tolist(), decided.predicted.tolist()
        used = {at: decided.labels[at] for at in {*given, *predicted} - {ABSTAINED}}
        titles = {at: shown(label) for at, label in used.items()}
        names = {ABSTAINED: (), **{at: names_in(label) for at, label in used.items()}}
        return Predictions(
            ids,
            list(map(titles.get, given)),
            decided.probability.tolist(),
            self.known_words.tolist(),
            [names[at] for at in given],
            [titles[at] for at in predicted],
            [None] * len(ids) if self.novelty is None else self.novelty.tolist(),
            self.top(top) if top else [()] * len(ids),
        )

    def top(self, count: int) -> list[tuple[ClassProbability, ...]]:
        """Each text's most probable classes, best first."""
        order = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :count]
        names = np.array(self.classes, object)[order].tolist()
        values = np.take_along_axis(self.probabilities, order, axis=1).tolist()
        return [tuple(map(ClassProbability, *row)) for row in zip(names, values, strict=True)]
