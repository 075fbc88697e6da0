"""Turning a linear model's margins into probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from textgraph_tui.labels.spaces import MULTICLASS, MULTILABEL, Chosen, Labels, LabelSpace
from textgraph_tui.utils.arrays import Floats


@dataclass(frozen=True)
class TemperatureScaling:
    """Each document's logits times scale / (1 + lead)^power, by its first class's lead.

    One scale for all leaves close calls too timid and clear ones too sure.
    """

    scale: float = 1.0
    power: float = 0.0

    def factors(self, logits: Floats) -> Floats:
        lead = np.diff(np.partition(logits, -2, axis=1)[:, -2:])
        return np.asarray(self.scale / (1 + lead) ** self.power, np.float32)

    @classmethod
    def fit(cls, logits: Floats, targets: Chosen) -> Self:
        """The least loss on whether the first class is right, over these held-out labels."""
        from scipy.optimize import minimize

        is_right = np.take_along_axis(targets, logits.argmax(axis=1)[:, None], axis=1)
        wanted = MULTILABEL.softened(is_right)

        def loss(point: Floats) -> float:
            sure = MULTICLASS.probabilities(cls(*point).factors(logits) * logits).max(axis=1)
            return MULTILABEL.total_loss(logit(sure.clip(1e-6, 1 - 1e-6))[:, None], wanted)

        bounds = [(0.3, 5), (0, 0.8)]
        found = minimize(loss, [1.2, 0.1], method="Nelder-Mead", bounds=bounds, tol=0.01)
        return cls(*found.x.tolist())


def fitted_scale(margins: Floats, labels: Labels, label_space: LabelSpace) -> float:
    """The multiple of the margins with the least loss on these held-out labels."""
    from scipy.optimize import minimize_scalar

    targets = label_space.softened(label_space.targets(labels, margins.shape[1]))
    found = minimize_scalar(
        lambda scale: label_space.total_loss(scale * margins, targets), bounds=(0.1, 50)
    )
    return float(found.x)
