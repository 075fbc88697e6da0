"""The classes' shares of a pool's predictions, and pulling pseudo-labels towards given shares."""

import numpy as np

from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.ops.dense import unit_sum
from textgraph_tui.utils.arrays import Floats, Indices

# A weak classifier's counts of equal classes are this far from uniform, in KL divergence.
_NOISE = 0.25
_SINKHORN_ITERATIONS = 20


def estimate_prior(probabilities: Floats, expected: Floats | None = None) -> Floats:
    """Each class's share of the predictions, shrunk towards the `expected` shares, or equal ones.

    A skew that the classifier's own bias could explain is removed, and a large one is kept.
    """
    classes = probabilities.shape[1]
    expected = np.full(classes, 1 / classes, np.float32) if expected is None else expected
    return shrunk(predicted_shares(probabilities), expected, _NOISE)[0]


def predicted_shares(probabilities: Floats) -> Floats:
    """Each class's share of the predictions, with one more of each."""
    return smoothed_shares(class_sizes(probabilities.argmax(axis=1), probabilities.shape[1]))


def class_sizes(labels: Indices, classes: int) -> Indices:
    """How many of these labels each class has. NO_LABEL is none of them."""
    return np.bincount(labels[labels != NO_LABEL], minlength=classes)


def smoothed_shares(counts: Indices) -> Floats:
    """Each class's share of the counts, with one more of each."""
    return np.asarray((counts + 1) / (counts + 1).sum(), np.float32)


def shrunk(shares: Floats, expected: Floats, noise: float) -> tuple[Floats, float]:
    """The shares moved towards the `expected` ones, and how much of their difference is kept.

    None is kept of a KL divergence up to `noise`, and nearly all of one that is far larger.
    """
    divergence = float(shares @ np.log(shares / expected))
    kept = 1 - (noise / max(divergence, noise)) ** 2
    prior = expected * (shares / expected) ** kept
    return np.asarray(prior / prior.sum(), np.float32), kept


def align(probabilities: Floats, prior: Floats, strength: float) -> Floats:
    """Rescale the classes so that their total mass moves towards `prior`, by `class_scales`."""
    probabilities = unit_sum(probabilities)
    return unit_sum(probabilities * class_scales(probabilities, prior, strength))


def class_scales(probabilities: Floats, prior: Floats, strength: float) -> Floats:
    """A factor for each class that moves its total mass towards `prior`.

    These are the Sinkhorn iterations of unbalanced optimal transport (Chizat et al. 2018).
    A `strength` of 0 changes nothing, and one of 1 meets the prior exactly.
    """
    scales = np.ones_like(prior)
    for _ in range(_SINKHORN_ITERATIONS):
        masses = (1 / (probabilities @ scales)) @ probabilities / len(probabilities)
        scales = np.asarray((prior / np.maximum(masses, 1e-12)) ** strength, np.float32)
        scales /= scales.max()
    return scales
