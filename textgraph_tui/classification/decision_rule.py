"""From a batch's probabilities to the labels that are given, or withheld."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.classification.label_spaces import MULTICLASS, MULTILABEL, Decisions
from textgraph_tui.classification.labels import Label
from textgraph_tui.classification.thresholds import Thresholds
from textgraph_tui.utils.arrays import Floats, Indices

ABSTAINED = -1


@dataclass(frozen=True)
class Decided:
    """A batch's decisions. Each array has a value for each text.

    Attributes:
        labels: The classes and then their parents, or the batch's distinct sets of labels.
        predicted: The best guess, as an index into `labels`.
        given: The same, or a parent of it, or ABSTAINED.
        probability: That of the label which is given, or else of the best guess.
    """

    labels: Sequence[Label]
    predicted: Indices
    given: Indices
    probability: Floats

    def best_guesses(self) -> list[Label]:
        return [self.labels[at] for at in self.predicted.tolist()]


@dataclass(frozen=True)
class DecisionRule:
    """Which label a model gives, and when it gives none.

    Attributes:
        classes: In the order of the probabilities' columns.
        thresholds: A multi-label model's, and otherwise None.
        class_thresholds: By a class's number, a probability from which it is always given, whatever
            else is likelier and whatever would abstain.
        min_probability, max_novelty: Beyond these, no label is given.
        hierarchy, parent_thresholds: Below `min_probability`, the deepest parent is given that
            reaches its level's threshold. These are listed from the top.
        rationale: Sentences on the thresholds that were chosen from held-out labels.
    """

    classes: Sequence[str]
    thresholds: Thresholds | None = None
    class_thresholds: Mapping[int, float] = field(default_factory=dict)
    min_probability: float | None = None
    max_novelty: float | None = None
    hierarchy: Hierarchy | None = None
    parent_thresholds: Sequence[float] = ()
    rationale: str = ""

    @property
    def abstains(self) -> bool:
        return self.min_probability is not None or self.max_novelty is not None

    def apply(
        self,
        probabilities: Floats,
        novelty: NDArray[np.float64] | None = None,
        chosen: Decisions | None = None,
    ) -> Decided:
        """Decide for texts with these probabilities, of shape (texts, classes).

        `chosen` has a multi-label model's decisions, if they are made already.
        """
        labels: Sequence[Label]
        if self.thresholds:
            chosen = self.chosen(probabilities) if chosen is None else chosen
            labels, predicted = distinct_sets(chosen, self.classes)
            probability = MULTILABEL.likelihood(probabilities, chosen)
        else:
            labels, predicted = self._labels, self._predicted(probabilities)
            probability = probabilities[np.arange(len(predicted)), predicted]
        if not self.abstains:
            return Decided(labels, predicted, predicted, probability)

        is_usual = np.ones(len(predicted), bool)
        if self.max_novelty is not None and novelty is not None:
            is_usual = novelty <= self.max_novelty
        is_sure = probability >= np.float64(self.min_probability or 0)
        given = np.where((is_usual & is_sure) | self.is_forced(probabilities), predicted, ABSTAINED)
        rows = np.flatnonzero((given == ABSTAINED) & is_usual)
        if self.hierarchy and len(rows):
            parents = self.hierarchy.parents(probabilities[rows], predicted[rows])
            for column, threshold in enumerate(self.parent_thresholds):
                reaches = (parents[:, column] >= np.float64(threshold)) & (parents[:, column] > 0)
                given[rows[reaches]] = self._parents[column][predicted[rows[reaches]]]
                probability[rows[reaches]] = parents[reaches, column]
        return Decided(labels, predicted, given, probability)

    def chosen(self, probabilities: Floats) -> Decisions:
        """The best guesses, as an indicator matrix."""
        if not self.thresholds:
            return MULTICLASS.targets(self._predicted(probabilities), len(self.classes))
        chosen = self.thresholds.choose(probabilities)
        chosen[:, self._named] |= self._reaching(probabilities)
        return chosen

    def is_forced(self, probabilities: Floats) -> NDArray[np.bool_]:
        """Whether each text reaches one of `class_thresholds`."""
        return np.asarray(self._reaching(probabilities).any(axis=1))

    def _predicted(self, probabilities: Floats) -> Indices:
        likeliest: Indices = probabilities.argmax(axis=1)
        if not self.class_thresholds:
            return likeliest
        reaching = self._reaching(probabilities)
        best = np.where(reaching, probabilities[:, self._named], -1).argmax(axis=1)
        return np.where(reaching.any(axis=1), self._named[best], likeliest)

    def _reaching(self, probabilities: Floats) -> Decisions:
        return probabilities[:, self._named] >= np.array(list(self.class_thresholds.values()))

    @cached_property
    def _named(self) -> Indices:
        return np.array(list(self.class_thresholds), np.int64)

    @cached_property
    def _labels(self) -> list[str]:
        return list(dict.fromkeys([*self.classes, *(n for each in self._paths for n in each)]))

    @cached_property
    def _parents(self) -> list[Indices]:
        """For each level, each class's parent there, as an index into `_labels`."""
        numbers = {label: number for number, label in enumerate(self._labels)}
        return [np.array([numbers[name] for name in each]) for each in self._paths]

    @cached_property
    def _paths(self) -> list[list[str]]:
        if not (tree := self.hierarchy):
            return []
        levels = range(1, tree.depth)
        return [[tree.at_level(name, level) for name in self.classes] for level in levels]


def distinct_sets(chosen: Decisions, names: Sequence[str]) -> tuple[list[Label], Indices]:
    """The distinct sets of names in an indicator matrix, and each row's index among them."""
    packed = np.ascontiguousarray(np.packbits(chosen, axis=1))
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return [tuple(compress(names, row)) for row in chosen[firsts].tolist()], inverse
