"""Turning a linear model's margins into probabilities."""

from textgraph_tui.labelling import Floats, Labelling, Labels


def fitted_scale(margins: Floats, labels: Labels, labelling: Labelling) -> float:
    """The multiple of the margins with the least loss on these held-out labels."""
    from scipy.optimize import minimize_scalar

    targets = labelling.softened(labelling.targets(labels, margins.shape[1]))
    found = minimize_scalar(
        lambda scale: labelling.total_loss(scale * margins, targets), bounds=(0.1, 50)
    )
    return float(found.x)
