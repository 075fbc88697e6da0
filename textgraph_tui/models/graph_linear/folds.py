"""Cross-validation folds, the base learners' out-of-fold scores, and what is fitted on those."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from textgraph_tui.classification.calibration import TemperatureScaling
from textgraph_tui.classification.label_spaces import LabelSpace
from textgraph_tui.models.capabilities import OutOfFold
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.learners import LEARNERS
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.training_data import (
    Labelled,
    TrainingFeatures,
)
from textgraph_tui.utils.arrays import Floats, Indices, evenly_spaced

# Cross-validation stops after the fold that brings it to this many documents.
_ENOUGH_HELD_OUT = 2500
# Only a sample of the held-out documents is scored, if there would be more scores than this.
_MAX_DOCUMENTS, _MAX_SCORES = 20_000, 1_500_000
# The blends that only report progress are fitted on fewer.
_ROUGH_SCORES = 20_000
_DEVIATION_SAMPLE = 300
# With next to nothing held out, nothing has shown that the usual confidence is deserved.
_UNVALIDATED_SCALE = 0.15
_MIN_FOR_TEMPERATURE = 500
# An encoder makes a prediction a hundred times as slow, so it must take this share off the loss.
_WORTHWHILE = 0.02


@dataclass(frozen=True)
class StackingWeights:
    """What cross-validation chose."""

    supervised: Blend  # of the supervised learners, which gives the pseudo-labels
    final: Blend
    importances: dict[str, float]  # each learner's share of the final blend
    temperature: TemperatureScaling
    # The supervised learners' held-out accuracy, without an encoder's and with it.
    encoder_effect: tuple[float, float] | None = None
    student: float = 0.0  # the weight of propagation's, where `Both` adds it

    def to_json(self) -> str:
        return msgspec.json.encode(self, enc_hook=float).decode()  # some floats are NumPy's

    @classmethod
    def from_json(cls, text: str) -> Self:
        return msgspec.json.decode(text, type=cls)


class StackingFolds:
    """Splits the labels into folds, and collects each learner's scores on the held-out ones.

    Attributes:
        training_sets: What each fold trains on.
        scores: By learner: the held-out documents of all folds, by classes.
    """

    def __init__(
        self,
        features: TrainingFeatures,
        labelled: Labelled,
        label_space: LabelSpace,
        hold_out_one_in: int | None = None,  # gives a single fold, of that share
    ) -> None:
        folds = labelled.folds(hold_out_one_in or _fold_count(len(labelled)), features.seed)
        sizes = np.bincount(folds)
        limit = min(_MAX_DOCUMENTS, _MAX_SCORES // labelled.classes)
        is_needed = np.cumsum(sizes) - sizes < min(_ENOUGH_HELD_OUT, limit)
        needed = np.flatnonzero(is_needed & (sizes > 0))
        if hold_out_one_in:
            needed = needed[:1]
        limit = limit // len(needed) + 1
        self.training_sets = [labelled.take(folds != fold) for fold in needed]
        held_out = []
        for fold, training in zip(needed, self.training_sets, strict=True):
            # No learner can predict a class that its fold left without a document.
            is_fair = ~labelled.targets[:, ~training.targets.any(axis=0)].any(axis=1)
            candidates = np.flatnonzero((folds == fold) & is_fair)
            held_out.append(candidates[evenly_spaced(len(candidates), limit)])

        self.scores: dict[str, Floats] = {}
        self._deviations: dict[str, float] = {}
        self._last_blend: Blend | None = None
        self._label_space, self._labelled = label_space, len(labelled)
        self._truth = labelled.take(np.concatenate(held_out))
        self._is_validated = len(self._truth) >= min(labelled.classes, limit // 2)
        self._documents = [features.graph.take(labelled.rows[each]) for each in held_out]
        self._sample = features.graph.take(evenly_spaced(len(features), _DEVIATION_SAMPLE))

    def add(self, name: str, scorers: Sequence[Scorer]) -> None:
        """Score a learner, given its fit on each training set."""
        pairs = zip(scorers, self._documents, strict=True)
        self._deviations[name] = max(float(scorers[0](self._sample).std()), 1e-3)
        self.scores[name] = np.vstack([scorer(documents) for scorer, documents in pairs])

    def blend(self, *, rough: bool = False) -> Blend:
        """The best blend of the learners so far. A rough one is fitted on a small sample."""
        self._last_blend = self._fit_blend(self.scores, rough, self._last_blend)
        return self._last_blend

    def accuracy_alone(self, name: str) -> float | None:
        """The held-out accuracy of one learner."""
        if not self._label_space.is_multilabel:
            return self.accuracy(self.scores[name])
        # Several labels need a threshold, which a blend's offset is.
        return self.accuracy(self._fit_blend([name], True, None)(self.scores))

    def _fit_blend(self, names: Collection[str], rough: bool, start: Blend | None) -> Blend:
        truth, scale = self._truth, 1 if self._is_validated else _UNVALIDATED_SCALE
        rows: Indices | slice = slice(None)
        if rough:
            rows = evenly_spaced(len(truth), 100 + _ROUGH_SCORES // truth.classes)
        return Blend.fit(
            {name: self.scores[name][rows] for name in names},
            {name: scale * LEARNERS[name].prior_weight for name in names},
            truth.targets[rows],
            self._label_space,
            self._deviations,
            truth.weights[rows],
            start,
        )

    def blend_without(self, name: str) -> Blend:
        """The best blend of the other learners so far."""
        return self._fit_blend([each for each in self.scores if each != name], False, None)

    def is_worthwhile(self, blend: Blend, plain: Blend) -> bool:
        """Whether a blend beats a plainer one, and within a standard error by enough."""
        if not self._is_validated or len(self._truth) < 2:
            return True
        losses = self._losses(plain)
        gains = losses - self._losses(blend)
        error = gains.std() / len(gains) ** 0.5
        return bool(gains.mean() > max(0, _WORTHWHILE * losses.mean() - error))

    def _losses(self, blend: Blend) -> Floats:
        space = self._label_space
        probabilities = space.probabilities(blend(self.scores))
        return np.asarray(-np.log(space.likelihood(probabilities, self._truth.targets) + 1e-20))

    def forget(self, name: str) -> None:
        del self.scores[name]

    def predictions(self, weights: StackingWeights) -> OutOfFold:
        """The held-out documents' calibrated probabilities, by the final blend."""
        logits = weights.final(self.scores)
        if len(logits):
            logits = logits * weights.temperature.factors(logits)
        seen = float(np.mean(list(map(len, self.training_sets)))) / self._labelled
        return OutOfFold(self._truth.rows, self._label_space.probabilities(logits), seen)

    def accuracy(self, logits: Floats) -> float | None:
        """The accuracy of these held-out logits, or None if nothing could be held out."""
        if not len(logits):
            return None
        is_multilabel = self._label_space.is_multilabel
        chosen = logits > 0 if is_multilabel else self._label_space.decide(logits)
        return float((chosen == self._truth.targets).all(axis=1).mean())

    def stacking_weights(
        self, supervised: Blend, final: Blend, titles: dict[str, str]
    ) -> StackingWeights:
        """The blends, with the final one's importances and its temperature."""
        sizes = {
            titles[name]: each * self._deviations[name] for name, each in final.weights.items()
        }
        total = sum(sizes.values()) or 1
        importances = {title: size / total for title, size in sizes.items()}
        temperature = TemperatureScaling()
        if not self._label_space.is_multilabel and len(self._truth) >= _MIN_FOR_TEMPERATURE:
            temperature = TemperatureScaling.fit(final(self.scores), self._truth.targets)
        return StackingWeights(supervised, final, importances, temperature)


def _fold_count(labels: int) -> int:
    """The number of folds: the fewer the labels, the fewer of them a fold may hide."""
    if labels > 2000:
        return 3
    return 5 if labels > 300 else 10
