"""How much each encoder should count beside the words, by the evidence of the labels.

Each subset of the encoders, joined with the words, is a Gaussian process over the labelled texts.
An encoder's weight is the posterior probability of the subsets that have it. A few labels move that
very little, so they cannot throw a good encoder out by chance.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.features.document_vectors import ENCODER_SHARE
from textgraph_tui.ops.kernel_ridge import leave_one_out
from textgraph_tui.utils.arrays import Floats

# Of the words alone against any one subset: an encoder that can read the texts seldom harms.
PRIOR_OF_WORDS = 0.05
# The last is for labels that say nothing of each other, as with one a class. Otherwise the kernel
# that finds no two texts alike would win.
_NOISE_VARIANCES = (0.03, 0.1, 0.3, 1, 3, 1e4)
_NEGLIGIBLE = 0.2


def encoder_weights(
    words: Floats, encoders: Sequence[Floats], targets: Decisions, prior_of_words: float
) -> Floats:
    """A weight from 0 to 1 for each encoder. At 0 it is not worth running.

    Args:
        words: The labelled texts' cosine similarities to each other, by their words.
        encoders: The same, by each encoder.
        targets: Their labels, texts by classes.
        prior_of_words: The odds that no encoder should be used.
    """
    subsets = np.array(list(product((0, 1), repeat=len(encoders))), np.float32)
    evidence = np.array(
        [_log_evidence(_joined(words, encoders, each), targets) for each in subsets]
    )
    odds = np.exp(evidence[1:] - evidence[1:].max())
    weights = odds @ subsets[1:]
    weights /= weights.max()
    of_words = prior_of_words * np.exp(min(evidence[0] - evidence[1:].max(), 50))
    weights *= odds.sum() / (odds.sum() + of_words)
    return np.asarray(np.where(weights < _NEGLIGIBLE, 0, weights), np.float32)


def accuracy_left_out(
    words: Floats, encoders: Sequence[Floats], targets: Decisions, weights: Floats
) -> float:
    """The leave-one-out accuracy of ridge regression on the labelled texts, at these weights."""
    [scores] = leave_one_out(_joined(words, encoders, weights), _centred(targets), [0.3])
    return float(targets[np.arange(len(targets)), scores.argmax(axis=1)].mean())


def _joined(words: Floats, encoders: Sequence[Floats], weights: Floats) -> Floats:
    shares = np.r_[1 - ENCODER_SHARE, ENCODER_SHARE * weights]
    return np.asarray(np.tensordot(shares / shares.sum(), [words, *encoders], 1), np.float32)


def _centred(targets: Decisions) -> Floats:
    return np.asarray(targets - targets.mean(axis=0), np.float32)


def _log_evidence(similarities: Floats, targets: Decisions) -> float:
    """The log marginal likelihood, with the scale at its best and the noise summed out."""
    values, basis = np.linalg.eigh(similarities)
    squares = np.square(basis.T @ _centred(targets)).sum(axis=1, dtype=float)
    variances = values.clip(0) + np.array(_NOISE_VARIANCES)[:, None]
    fits = len(values) * np.log((squares / variances).sum(axis=1) + 1e-12)
    free_columns = max(1, targets.any(axis=0).sum() - 1)
    return float(np.logaddexp.reduce(-free_columns / 2 * (fits + np.log(variances).sum(axis=1))))
