"""Which of a model's labels a person should look at."""

import numpy as np

from textgraph_tui.labelling.pool import PoolLabels
from textgraph_tui.utils.arrays import Floats

# In simulations, about half of the labels with less probability than this were wrong.
_DOUBTFUL_BELOW = 0.7


def doubtful(labels: PoolLabels, probabilities: Floats, count: int) -> list[int]:
    """The nodes whose label from a model is in doubt, the least probable first.

    Args:
        labels: The labels so far. A node that a person has skipped is not offered again.
        probabilities: Nodes by classes, from a fit that took such labels as evidence.
        count: At most this many.
    """
    nodes = labels.undrawn[labels.by_model[labels.undrawn]]
    if labels.is_multi_label or not len(nodes):
        return []
    support = probabilities[nodes, labels.labels[nodes]]
    ranked = np.argsort(support, kind="stable")[:count]
    found: list[int] = nodes[ranked[support[ranked] < _DOUBTFUL_BELOW]].tolist()
    return found
