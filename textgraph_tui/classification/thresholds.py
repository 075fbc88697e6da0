"""Which labels a multi-label model gives: those whose probability passes their threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.utils.arrays import Floats, Indices

# A tie goes to the one that is nearest a half.
_CANDIDATES = sorted(np.arange(2, 39) / 40, key=lambda threshold: abs(threshold - 0.5))
# With fewer validation documents than this, a label's own threshold would fit their noise.
_ENOUGH_FOR_ITS_OWN = 50
_FOLDS = 5


@dataclass(frozen=True)
class Thresholds:
    of_classes: list[float]
    at_least_one: bool  # the likeliest label is always given

    def choose(self, probabilities: Floats) -> Decisions:
        chosen: Decisions = probabilities > np.array(self.of_classes)
        if self.at_least_one:
            chosen[np.arange(len(chosen)), probabilities.argmax(axis=1)] = True
        return chosen

    @classmethod
    def fit(cls, probabilities: Floats, targets: Decisions, *, at_least_one: bool) -> Self:
        """The best shared one by micro-F1, and then each common label's own."""
        classes = targets.shape[1]
        given, right = np.empty((2, len(_CANDIDATES), classes), np.int64)
        for at, threshold in enumerate(_CANDIDATES):
            chosen = cls([threshold] * classes, at_least_one).choose(probabilities)
            given[at], right[at] = chosen.sum(axis=0), (chosen & targets).sum(axis=0)
        shared = 2 * right.sum(axis=1) / np.maximum(given.sum(axis=1) + targets.sum(), 1)
        # Giving a label raises F1 if it is right more often than half of F1.
        own = (right - shared.max() / 2 * given).argmax(axis=0)
        best = np.where(targets.sum(axis=0) >= _ENOUGH_FOR_ITS_OWN, own, shared.argmax())
        return cls([float(_CANDIDATES[at]) for at in best], at_least_one)


def choose_held_out(
    probabilities: Floats, targets: Decisions, *, at_least_one: bool, groups: Indices | None = None
) -> Decisions:
    """Each document's labels, by thresholds that were fitted without it or its group."""
    units = np.arange(len(targets)) if groups is None else np.unique(groups, return_inverse=True)[1]
    chosen = np.empty_like(targets)
    for fold in range(_FOLDS):
        held = units % _FOLDS == fold
        rule = Thresholds.fit(probabilities[~held], targets[~held], at_least_one=at_least_one)
        chosen[held] = rule.choose(probabilities[held])
    return chosen
