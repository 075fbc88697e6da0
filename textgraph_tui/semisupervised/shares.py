"""The classes' shares of a pool, from labels whose own shares may say nothing of it.

People label ten texts of each class, or hunt for a rare one. So a label is taken only as a draw
from its own class, as in a case-control study (Lancaster and Imbens 1996). Its likelihood is

    P(class | text) / share(class),  where share(class) is the mean of P(class | ·) over the pool

P is a softmax of a ridge regression's scores, with a scale and a bias for each class to be fitted.
If a class's labelled texts all outscore nine tenths of the pool, it is at most about a tenth of it.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.ops.dense import centred_deviation, threaded_matmul
from textgraph_tui.ops.prototypes import ranks_within
from textgraph_tui.semisupervised.class_prior import class_sizes, shrunk, smoothed_shares
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.utils.arrays import Floats, Indices

_MOST_LABELS, _MOST_OF_POOL = 1000, 2500  # these bound the time
_PENALTY, _INTERCEPT = 1.0, 0.1
# Standard deviations of the priors: of a log share from the labels' own, of a bias from the log
# share, which is what Bayes's rule would add, and of the log scale. A catch-all's are far wider.
_SHARE_DEVIATION, _BIAS_DEVIATION, _SCALE_DEVIATION = 1.2, 0.5, 1.0
_CATCH_ALL_DEVIATION = 3.0
_USUAL_SCALE = 2.0  # of standardised scores
_ITERATIONS = 40
_FIRST_LABELS = 10
# The estimate for equal classes is about this far from equal, in KL divergence. The second part
# falls with the square of the labels a class.
_NOISE, _NOISE_OF_ONE_LABEL = 0.035, 0.6
# Beside random labels, an estimate from chosen ones is worth this many, and this likely wrong.
_WORTH_IN_LABELS, _DOUBT = 30, 0.05
_LOG_ODDS = 2.0  # for it, against the labels' own shares. With no random ones, they were hunted.
# The classes' `_reach` sums to over 1 for random examples, and to 0.4 to 0.8 for clear ones.
_REACHES, _BY_REACH = (0.6, 1.0), (0.6, 0.0)


@dataclass(frozen=True)
class Shares:
    """An estimate for the unlabelled documents.

    Attributes:
        prior: Each class's share.
        trust: From 0, where `prior` is only the labels' own shares, to 1.
        catch_all: The class whose texts have little in common, if there is one.
        outside: Each document's probability of that class, or else zeros.
    """

    prior: Floats
    trust: float
    catch_all: int | None
    outside: Floats


def estimate_shares(
    graph: DocumentGraph,
    labels: Indices,
    names: Floats,
    weights: Floats,
    catch_all: int | None,
    origins: Indices | None = None,
) -> Shares:
    """Estimate the shares from the labels, as far as their origins allow.

    Args:
        graph, labels, names, weights, origins: As for `transduce`.
        catch_all: The class of the texts that fit no other, if there is one.
    """
    origins = np.full(len(labels), Origin.OWN) if origins is None else origins
    classes = len(names)
    # The texts of a group vouch for each other, which would make their class look tight and rare.
    single = np.where(origins == Origin.GROUP, NO_LABEL, labels)
    shares = _by_likelihood(graph, single, names, weights, catch_all)
    counts = class_sizes(single, classes)
    if (class_sizes(labels, classes)[counts == 0] > 0).any():
        shares = replace(shares, prior=smoothed_shares(counts), trust=0.0)
    if 2 * class_sizes(single[origins == Origin.CHOSEN], classes).sum() <= counts.sum():
        return shares

    # Chosen texts are hard or typical, and not draws from their classes, so random ones decide.
    drawn, own = class_sizes(single[origins == Origin.RANDOM], classes), smoothed_shares(counts)
    log_odds = _LOG_ODDS + drawn @ np.log((1 - _DOUBT) * shares.prior / own + _DOUBT)
    belief = float(1 + np.tanh(log_odds / 2)) / 2
    blend = own * (shares.prior / own) ** belief
    sizes = max(_WORTH_IN_LABELS, 2 * classes) * blend / blend.sum() + drawn
    prior = np.asarray(sizes / sizes.sum(), np.float32)
    return replace(shares, prior=prior, trust=belief * shares.trust)


def _by_likelihood(
    graph: DocumentGraph, labels: Indices, names: Floats, weights: Floats, catch_all: int | None
) -> Shares:
    """Fit the likelihood, and shrink its estimate towards the labels' own shares."""
    classes, pool = len(names), np.flatnonzero(labels == NO_LABEL)
    expected = smoothed_shares(counts := class_sizes(labels, classes))
    nodes = _evenly(np.flatnonzero(labels != NO_LABEL), labels)
    sample = pool[:: 1 + len(pool) // _MOST_OF_POOL]
    nothing = np.zeros(len(graph), np.float32)
    if not len(nodes):
        return Shares(expected, 0.0, None, nothing)
    if classes == 2 and counts.min() > 1 and len(pool):
        from textgraph_tui.semisupervised.two_shares import two_shares  # slow to import

        scores, held_out = _centroid_scores(graph, sample, nodes, labels[nodes])
        prior, trust = two_shares(
            scores, held_out, labels[nodes], weights[nodes], expected, catch_all
        )
        return Shares(prior, trust, None, nothing)

    scores, held_out = _ridge_scores(graph, nodes, labels[nodes], names)
    # Without its only example, a class is unknown to the regression.
    is_tested = (counts + names.any(axis=1))[labels[nodes]] > 1
    nodes, held_out = nodes[is_tested], held_out[is_tested]
    if not (len(pool) and len(nodes)):
        return Shares(expected, 0.0, None, nothing)

    spread = centred_deviation(scores[sample])
    scores, held_out = scores / spread, held_out / spread
    targets = MULTICLASS.targets(labels[nodes], classes) * weights[nodes, None]
    scale, bias = _most_probable(scores[sample], held_out, targets, expected, catch_all)
    probabilities = MULTICLASS.probabilities(scale * scores + bias)
    # Half a document for each of its first labels keeps a class that has only those from vanishing.
    sizes = probabilities[pool].sum(axis=0) + (np.minimum(counts, _FIRST_LABELS) + 1) / 2
    shares = sizes / sizes.sum()
    if catch_all is None and len(np.unique(labels[nodes])) == classes:
        # The likelihood gives one class all of the pool that the labelled texts do not reach.
        reach = _reach(scores[sample], held_out, labels[nodes])
        shares += np.interp(reach.sum(), _REACHES, _BY_REACH) * (reach / reach.sum() - shares)
    # A catch-all's share shows in the pool, however few the labels are.
    noise = _NOISE_OF_ONE_LABEL * (classes / len(nodes)) ** 2 if catch_all is None else 0
    prior, trust = shrunk(shares, expected, _NOISE + noise)
    outside = probabilities @ (np.arange(classes) == catch_all).astype(np.float32)
    return Shares(prior, trust, catch_all, outside)


def _evenly(nodes: Indices, labels: Indices) -> Indices:
    """At most `_MOST_LABELS` of the nodes, which are taken from the classes in turn."""
    nodes = np.random.default_rng(0).permutation(nodes)
    nodes = nodes[np.argsort(labels[nodes], kind="stable")]
    return nodes[np.argsort(ranks_within(labels[nodes]), kind="stable")[:_MOST_LABELS]]


def _centroid_scores(
    graph: DocumentGraph, pool: Indices, nodes: Indices, labels: Indices
) -> tuple[Floats, Floats]:
    """Centred vectors' products with the classes' means: of `pool`, and of `nodes` left out."""
    mean = graph.smoothed[pool].mean(axis=0)
    examples, members = graph.smoothed[nodes] - mean, MULTICLASS.targets(labels, labels.max() + 1)
    sums, sizes = examples.T @ members, members.sum(axis=0)
    own = members * np.einsum("ij,ij->i", examples, examples)[:, None]
    return (graph.smoothed[pool] - mean) @ sums / sizes, (examples @ sums - own) / (sizes - members)


def _ridge_scores(
    graph: DocumentGraph, nodes: Indices, labels: Indices, names: Floats
) -> tuple[Floats, Floats]:
    """Every document's scores, and the leave-one-out scores of `nodes`. Classes weigh the same."""
    named = np.flatnonzero(names.any(axis=1))
    examples, labels = np.vstack([graph.smoothed[nodes], names[named]]), np.append(labels, named)
    sizes, targets = np.bincount(labels), MULTICLASS.targets(labels, len(names)).astype(np.float32)
    penalties = np.asarray(_PENALTY * sizes[labels] / sizes.mean(), np.float32)
    inverse = np.linalg.inv(examples @ examples.T + np.float32(_INTERCEPT) + np.diag(penalties))
    duals = inverse @ targets
    scores = threaded_matmul(graph.smoothed, examples.T @ duals, graph.threads)
    scores += _INTERCEPT * duals.sum(axis=0)
    return scores, (targets - duals / np.diag(inverse)[:, None])[: len(nodes)]


def _reach(pool: Floats, held_out: Floats, labels: Indices) -> Floats:
    """For each class, twice the share of the pool that outscores its average labelled text.

    That is at least its share of the pool, unless its examples were picked for being clear.
    """
    ranked = np.sort(pool - pool.mean(axis=1, keepdims=True), axis=0)
    own = held_out[np.arange(len(labels)), labels] - held_out.mean(axis=1)
    below = [np.searchsorted(each, own[labels == at]).mean() for at, each in enumerate(ranked.T)]
    return np.asarray(2 * (1 - np.array(below) / (len(pool) + 1)), np.float32)


def _most_probable(
    pool: Floats, held_out: Floats, targets: Floats, expected: Floats, catch_all: int | None
) -> tuple[np.float32, Floats]:
    """The scale and the biases that maximise the posterior."""
    from scipy.optimize import minimize

    counts, is_catch_all = targets.sum(axis=0), np.arange(len(expected)) == catch_all

    def penalty(values: Floats, deviation: float) -> tuple[float, Floats]:
        """A Gaussian prior on the values' differences from their mean, with its gradient."""
        precisions = np.where(is_catch_all, _CATCH_ALL_DEVIATION, deviation) ** -2
        centred = values - np.average(values, weights=precisions)
        return float(precisions @ centred**2 / 2), precisions * centred

    def loss_and_gradient(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scale, bias = np.float32(_USUAL_SCALE * np.exp(point[0])), point[1:].astype(np.float32)
        of_pool, logits = MULTICLASS.probabilities(scale * pool + bias), scale * held_out + bias
        shares = of_pool.mean(axis=0, dtype=np.float64) + 1e-9
        share_loss, by_share = penalty(np.log(shares / expected), _SHARE_DEVIATION)
        bias_loss, by_bias = penalty(bias - np.log(shares), _BIAS_DEVIATION)
        loss = MULTICLASS.total_loss(logits, targets) + counts @ np.log(shares)
        loss += share_loss + bias_loss + (point[0] / _SCALE_DEVIATION) ** 2 / 2

        by_mass = np.asarray((counts + by_share - by_bias) / shares / len(pool), np.float32)
        by_pool = of_pool * (by_mass - (of_pool @ by_mass)[:, None])
        errors = MULTICLASS.probabilities(logits) * targets.sum(axis=1, keepdims=True) - targets
        by_scale = scale * (np.vdot(by_pool, pool) + np.vdot(errors, held_out))
        by_bias += by_pool.sum(axis=0) + errors.sum(axis=0)
        return float(loss), np.append(by_scale + point[0] / _SCALE_DEVIATION**2, by_bias)

    start, options = np.append(0.0, np.log(expected)), {"maxiter": _ITERATIONS, "ftol": 1e-5}
    # A catch-all that starts with no document has no gradient to gain one by.
    start[1:] += is_catch_all * _USUAL_SCALE * np.quantile(pool.max(axis=1), 0.1)
    bounds = [(-5, 3)] + [(-50, 50)] * len(expected)
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options).x
    return np.float32(_USUAL_SCALE * np.exp(best[0])), best[1:].astype(np.float32)
