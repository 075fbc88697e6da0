"""Pseudo-labels where most classes have only a name.

They start from the nearest name. Self-training then moves each class to the cluster that its name
points at. That helps with topics, and harms where the clusters are not the classes: reviews cluster
by what is reviewed, whatever they think of it. So a trial comes first, and if the classes drift
away from their names in it, the nearest name stays.
"""

import numpy as np

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.ops.dense import threaded_matmul
from textgraph_tui.semisupervised.class_names import NameCues
from textgraph_tui.semisupervised.class_prior import predicted_shares
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.self_training import (
    align_unlabelled,
    centroid_scores,
    centroids,
    clamped,
    first_regression,
    spread,
    standardized,
)
from textgraph_tui.utils.arrays import Floats, Indices

_ENCODER_SHARE = 0.9  # of a name's scores. The rest is by the graph's vectors.
_NAME_SCALE, _ROUND_SCALE = 3.0, 5.0  # from standardised scores to logits
_ROUNDS, _ALIGNMENT = 3, 0.7
# Self-training counts for nothing up to the first `_agreement` of its trial, and fully from the
# second. Sentiment that the graph cannot see gives 0.05 to 0.3, and topics 0.35 to 9.
_AGREEMENTS = (0.3, 0.35)
_NEIGHBORS_SHARE = 0.25  # of the scores, where it counts for nothing
# The names' weight in a round, where neighbours disagree on them as often as on the centroids. It
# falls as this power of the ratio.
_NAME_WEIGHT, _NAME_WEIGHT_POWER = 0.8, 2.5
# The power of the predicted shares that estimates the true ones, at two numbers of classes.
# Mistakes flatten the shares of a few classes, and among many they make them uneven.
_CLASS_COUNTS, _SHARE_POWERS = (2, 150), (1.2, 0.33)
# Names cannot show how much of a pool is outside their classes.
_LEAST_OUTSIDE, _OUTSIDE_SCALE = 0.2, 4.0


def from_names(
    graph: DocumentGraph, labels: Indices, names: Floats, weights: Floats, cues: NameCues
) -> Floats:
    """`transduce`, for classes that each have a name or a label."""
    own = _scores(graph, labels, names, weights, cues)
    smoothed = standardized(own + graph.step(graph.step(own)))
    start = trial = spread(graph, MULTICLASS.probabilities(_NAME_SCALE * smoothed), labels)
    for _ in range(_ROUNDS - 1):
        trial = _round(graph, labels, centroid_scores(graph, trial))
    by_centroids = threaded_matmul(graph.vectors, centroids(graph, trial).T, graph.threads)

    ratio = _disagreement(graph, by_centroids) / _disagreement(graph, own)
    name_weight = min(1.0, _NAME_WEIGHT * ratio**_NAME_WEIGHT_POWER)
    power = np.interp(np.log(len(names)), np.log(_CLASS_COUNTS), _SHARE_POWERS)
    prior = predicted_shares(start) ** np.float32(power)
    prior /= prior.sum()
    trained = align_unlabelled(start, labels, prior, _ALIGNMENT)
    for _ in range(_ROUNDS):
        scores = name_weight * smoothed + (1 - name_weight) * centroid_scores(graph, trained)
        trained = align_unlabelled(_round(graph, labels, scores), labels, prior, _ALIGNMENT)

    plain = own + np.float32(_NEIGHBORS_SHARE) * (smoothed - own)
    nearest = clamped(MULTICLASS.probabilities(_NAME_SCALE * plain), labels)
    trust = float(np.interp(_agreement(own, centroid_scores(graph, trial)), _AGREEMENTS, (0, 1)))
    return trust * trained + (1 - trust) * nearest


def outside_names(
    graph: DocumentGraph, pseudo_labels: Floats, names: Floats, cues: NameCues
) -> Floats:
    """Each document's probability of being in none of the classes, of which nothing else is known.

    The outsiders are those that are furthest from every name and centroid. They are taken to be as
    many as a class's fair share, and at least `_LEAST_OUTSIDE`.
    """
    by_name = graph.vectors @ names.T if cues.similarities is None else cues.similarities
    by_name = by_name + graph.step(graph.step(by_name))
    by_centroid = graph.vectors @ centroids(graph, pseudo_labels).T
    fits = np.stack([by_name.max(axis=1), by_centroid.max(axis=1)])
    fit = (fits / np.maximum(fits.std(axis=1, keepdims=True), 1e-6)).mean(axis=0)
    threshold = np.quantile(fit, max(_LEAST_OUTSIDE, 1 / (len(names) + 1)))
    logits = np.stack([threshold - fit, np.zeros_like(fit)], axis=1)
    return MULTICLASS.probabilities(np.asarray(_OUTSIDE_SCALE * logits, np.float32))[:, 0]


def _scores(
    graph: DocumentGraph, labels: Indices, names: Floats, weights: Floats, cues: NameCues
) -> Floats:
    """Each document's scores from its own text: its likeness to the names, and to any labels."""
    is_named = names.any(axis=1)
    scores = np.zeros((len(graph), len(names)), np.float32)
    scores[:, is_named] = standardized(graph.vectors @ names[is_named].T)
    if cues.similarities is not None:
        by_encoder = standardized(cues.similarities[:, is_named])
        scores[:, is_named] += _ENCODER_SHARE * (by_encoder - scores[:, is_named])
    if len(labelled := labels[labels != NO_LABEL]):
        regression = first_regression(graph, labels, names, weights)
        name_share = is_named / (1 + len(labelled) / len(names))
        by_labels = standardized(regression.logits(graph.vectors))
        scores += (1 - name_share) * (by_labels - scores)
    return standardized(scores)


def _round(graph: DocumentGraph, labels: Indices, scores: Floats) -> Floats:
    return spread(graph, MULTICLASS.probabilities(_ROUND_SCALE * scores), labels)


def _agreement(first: Floats, second: Floats) -> float:
    """Cohen's κ of two predictions, times √(classes − 1), since chance gives less among many."""
    same = np.mean(first.argmax(axis=1) == second.argmax(axis=1))
    chance = predicted_shares(first) @ predicted_shares(second)
    return float((same - chance) / (1 - chance) * np.sqrt(first.shape[1] - 1))


def _disagreement(graph: DocumentGraph, scores: Floats) -> float:
    """The share of the edges that join two predicted classes, over the share that chance gives."""
    predicted = MULTICLASS.decide(scores).astype(np.float32)
    shares = predicted_shares(scores)
    inside = np.vdot(predicted, graph.step(predicted)) / len(graph)
    return max(float((1 - inside) / (1 - shares @ shares)), 1e-3)
