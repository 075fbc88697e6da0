"""Turning a linear model's margins into probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from textgraph_tui.labelling import MANY_LABELS, ONE_LABEL, Chosen, Floats, Labelling, Labels


@dataclass(frozen=True)
class Tempering:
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
        wanted = MANY_LABELS.softened(is_right)

        def loss(point: Floats) -> float:
            sure = ONE_LABEL.probabilities(cls(*point).factors(logits) * logits).max(axis=1)
            return MANY_LABELS.total_loss(logit(sure.clip(1e-6, 1 - 1e-6))[:, None], wanted)

        bounds = [(0.3, 5), (0, 0.8)]
        found = minimize(loss, [1.2, 0.1], method="Nelder-Mead", bounds=bounds, tol=0.01)
        return cls(*found.x.tolist())


def fitted_scale(margins: Floats, labels: Labels, labelling: Labelling) -> float:
    """The multiple of the margins with the least loss on these held-out labels."""
    from scipy.optimize import minimize_scalar

    targets = labelling.softened(labelling.targets(labels, margins.shape[1]))
    found = minimize_scalar(
        lambda scale: labelling.total_loss(scale * margins, targets), bounds=(0.1, 50)
    )
    return float(found.x)
