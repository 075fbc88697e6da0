"""A model's predictions: a batch's inference, the rule for abstaining, and each prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.abstention import OperatingPoint
from textgraph_tui.classification.labels import Label, names_in, shown
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.display import percent


@dataclass(frozen=True)
class ClassProbability:
    label: str
    probability: float


@dataclass(frozen=True)
class Prediction:
    """One document's predicted label.

    Attributes:
        id: The document's id.
        label: The label, or several joined for display. None where the model abstains.
        probability: That of `predicted`: of the label, or of the whole set of labels.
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
class Abstention:
    """When a model gives no label. `validation` is the evidence for a threshold it chose itself."""

    min_probability: float | None = None
    max_novelty: float | None = None
    validation: OperatingPoint | None = None

    @property
    def is_active(self) -> bool:
        return self.min_probability is not None or self.max_novelty is not None

    @property
    def rationale(self) -> str | None:
        """A sentence on the threshold that was chosen for a precision."""
        if not (point := self.validation):
            return None
        return (
            f"The threshold is {point.threshold:.4f}. On held-out labels it answers "
            f"{percent(point.coverage)} of the documents ({point.answered:,}), and "
            f"{percent(point.accuracy)} of those correctly."
        )

    def accepts(self, probability: float, novelty: float | None) -> bool:
        """Whether a prediction with these scores is given."""
        if self.max_novelty is not None and novelty is not None and novelty > self.max_novelty:
            return False
        return probability >= (self.min_probability or 0)


@dataclass(frozen=True)
class Inference:
    """What one pass of a model gives for a batch of texts. A slice is that of some of them."""

    classes: list[str]
    probabilities: Floats  # (texts, classes)
    decisions: list[tuple[Label, float]]  # each text's label, and its probability
    known_words: Indices
    novelty: NDArray[np.float64] | None

    def __getitem__(self, rows: slice) -> "Inference":
        novelty = None if self.novelty is None else self.novelty[rows]
        return Inference(
            self.classes,
            self.probabilities[rows],
            self.decisions[rows],
            self.known_words[rows],
            novelty,
        )

    def predictions(
        self, ids: Sequence[str], rule: Abstention, top: int = 0
    ) -> Iterator[Prediction]:
        """One for each text, with its `top` most probable classes."""
        novelties = [None] * len(ids) if self.novelty is None else self.novelty.tolist()
        lengths = self.known_words.tolist()
        for at, (label, probability) in enumerate(self.decisions):
            predicted, is_given = shown(label), rule.accepts(probability, novelties[at])
            yield Prediction(
                ids[at],
                predicted if is_given else None,
                probability,
                lengths[at],
                names_in(label) if is_given else (),
                predicted,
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
