"""The shares of two classes: the likelihood of shares.py, summed over a grid.

Two classes are usually one that is wanted and all the rest, and ten labels a side are little to go
on. So this uses one more fact: a class that is nearly the whole pool has nearly the pool's mean,
and its examples' own direction is only noise.
"""

import numpy as np
from scipy.special import expit, log_expit, logit, logsumexp

from textgraph_tui.utils.arrays import Floats, Indices

_LOG_ODDS = np.linspace(-4.5, 4.5, 19)  # of the second class's share
_SCALES = np.array([0.1, 0.25, 0.5, 1, 2, 4])  # of standardised scores
# The prior probability that the labels' own shares are the pool's, between these log-odds of
# theirs. Equal numbers may be a quota, and unequal ones are usually a sample.
_LABELS_LOG_ODDS, _EXPECTED = (0.0, 1.0), (0.7, 0.98)
_EXPECTED_BESIDE_CATCH_ALL = 0.3
_QUANTILES = (np.arange(400) + 0.5) / 400  # these stand for the pool
_NEWTON_STEPS = 8
# Labels bound a rare class only from above, so the estimate is a quantile on the less skewed side.
_CAUTION = 0.4
# Each pair of labelled texts is in the held-out score of both, so the likelihood counts it twice.
_TEMPERING = 0.6
_LOOKS_RARE = 1.0  # the log of a likelihood ratio


def two_shares(
    pool: Floats,
    held_out: Floats,
    labels: Indices,
    weights: Floats,
    expected: Floats,
    catch_all: int | None,
) -> tuple[Floats, float]:
    """The shares, and their probability against the `expected`. Those are kept if likelier.

    Args:
        pool: Documents by two classes: the products of centred vectors with the classes' means.
        held_out: The same for labelled documents, each left out of its class's mean.
        labels, weights: Their classes and sample weights.
        expected: The labels' own shares.
        catch_all: The class that is all the rest, if its name says so.
    """
    own = logit(expected[1])
    evidence = np.array(
        [_log_evidence(pool, held_out, labels, weights, each) for each in (*_LOG_ODDS, own)]
    )
    # The pool has more of the first class than the labels do, or of the second, or as much.
    sides = own > _LOG_ODDS, own < _LOG_ODDS
    as_expected = np.interp(abs(own), _LABELS_LOG_ODDS, _EXPECTED)
    if catch_all is None:
        # If each class looks rare, the labelled texts are clearer than the pool's.
        is_shown = (_TEMPERING * (evidence[:-1] - evidence[-1]) > _LOOKS_RARE) & (
            abs(_LOG_ODDS - own) > 1
        )
        if all(is_shown[side].any() for side in sides):
            return expected, 0.0
    else:
        evidence[:-1][~sides[catch_all]] = -np.inf
        if expected[catch_all] <= 0.5:  # the rest is seldom the smaller part of a pool
            as_expected = _EXPECTED_BESIDE_CATCH_ALL
    likelihoods = np.exp(_TEMPERING * (evidence - evidence.max()))
    posterior = likelihoods[:-1] * (1 - as_expected) / len(_LOG_ODDS)
    side = max((posterior * each for each in sides), key=np.sum)
    trust = float(side.sum() / (side.sum() + as_expected * likelihoods[-1]))
    if trust < 0.5:
        return expected, 0.0
    level = _CAUTION if side[own < _LOG_ODDS].any() else 1 - _CAUTION
    share = expit(np.quantile(_LOG_ODDS, level, weights=side, method="inverted_cdf"))
    return np.array([1 - share, share], np.float32), trust


def _log_evidence(
    pool: Floats, held_out: Floats, labels: Indices, weights: Floats, log_odds: float
) -> float:
    """The labels' likelihood at these shares, summed over the scales."""
    share = expit(log_odds)
    direction = np.array([-share, 1 - share])
    scores = pool @ direction
    scales = _SCALES[:, None] / max(scores.std(), 1e-9)
    logits, bias = scales * np.quantile(scores, _QUANTILES), np.full_like(scales, log_odds)
    for _ in range(_NEWTON_STEPS):  # towards the bias at which the pool has these shares
        probabilities = expit(logits + bias)
        mean = probabilities.mean(axis=1, keepdims=True)
        slope = (probabilities * (1 - probabilities)).mean(axis=1, keepdims=True)
        bias += np.clip((log_odds - logit(mean)) * mean * (1 - mean) / (slope + 1e-9), -5, 5)
    of_own = log_expit((2 * labels - 1) * (scales * (held_out @ direction) + bias))
    return float(logsumexp((of_own - np.log([1 - share, share])[labels]) @ weights))
