"""Labels that a model made, taken as evidence and not as truth.

A language model errs systematically: it gives most of one class to another. More of its labels do
not average that out, and its neighbouring labels agree with the mistake. So they are set against
a second opinion that has not seen them, from people's labels and the classes' names alone:

    P ∝ (transduction of every label) × (the second opinion's likelihood ratio)

That opinion is taken for an annotator who knows the class with probability κ, and else guesses.
κ is its agreement with the model's labels, so names that say nothing count for nothing.

docs/few-labels.md has the method, and docs/results.md its measurements.
"""

import numpy as np

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.ops.dense import unit_sum
from textgraph_tui.semisupervised.class_names import NO_CUES, NameCues
from textgraph_tui.semisupervised.class_prior import align, predicted_shares, shrunk
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.self_training import clamped
from textgraph_tui.semisupervised.transduction import transduce
from textgraph_tui.utils.arrays import Floats, Indices

_LABEL_RATIO = 9.0  # the likelihood ratio of a model's label, against the document's neighbourhood
_NEIGHBORHOOD, _SMOOTHING = 0.85, 0.5  # as `alpha`, for that neighbourhood and for the result
_SHARPENING = 2
_OPINION_POWER = 0.8  # under 1, since both rest on the same graph
_FLOOR = 1e-3  # shared by the classes, so that the second opinion can bring back any of them
# The skew that a model's preference for some classes may explain, in KL divergence.
_MOST_BIAS = 0.25
_ALIGNMENT = 0.8


def transduce_with_evidence(
    graph: DocumentGraph,
    labels: Indices,
    names: Floats,
    weights: Floats | None = None,
    *,
    cues: NameCues = NO_CUES,
    origins: Indices | None = None,
) -> Floats:
    """`transduce`, in which only people's labels are certain."""
    taught = transduce(graph, labels, names, weights, cues=cues, origins=origins)
    by_model = np.asarray(origins == Origin.MODEL)
    if not len(nodes := np.flatnonzero(by_model & (labels != NO_LABEL))):
        return taught
    by_people, classes = np.where(by_model, NO_LABEL, labels), len(names)
    opinion = transduce(graph, by_people, names, weights, cues=cues, origins=origins)
    kappa = _kappa(opinion[nodes].argmax(axis=1), labels[nodes], classes)

    beliefs = taught.copy()
    beliefs[nodes] = _beside_neighbors(graph, taught, nodes, labels[nodes])
    beliefs += np.float32(_FLOOR / classes) * taught.any(axis=0)
    beliefs *= _likelihood_ratios(opinion, kappa) ** _OPINION_POWER
    beliefs = _sharpened(graph.propagate(clamped(unit_sum(beliefs), by_people), _SMOOTHING))

    first, second = predicted_shares(taught), predicted_shares(opinion)
    disputed = float((first - second) @ np.log(first / second))
    return clamped(_without_bias(beliefs, kappa * disputed, cues.catch_all), by_people)


def revised_labels(labels: Indices, beliefs: Floats) -> Indices:
    """The labelled documents' most probable classes, for a learner that needs hard labels.

    A class that would be left with none keeps those that it had.
    """
    revised = np.where(labels == NO_LABEL, NO_LABEL, beliefs.argmax(axis=1))
    return np.where(np.isin(labels, revised), revised, labels)


def _beside_neighbors(
    graph: DocumentGraph, taught: Floats, nodes: Indices, labels: Indices
) -> Floats:
    """These nodes' probabilities, from their neighbourhoods and the labels that a model gave them.

    A label that is seldom given is seldom given wrongly, so it counts for more. Otherwise a rare
    class would be outvoted everywhere.
    """
    classes = taught.shape[1]
    rarities = np.maximum(1, 1 / (classes * predicted_shares(taught)))
    ratios = np.where(MULTICLASS.targets(labels, classes), _LABEL_RATIO * rarities, 1)
    return _sharpened(graph.propagate(taught, _NEIGHBORHOOD)[nodes] * ratios)


def _likelihood_ratios(opinion: Floats, kappa: float) -> Floats:
    """What the opinion says for each class. Of one that it does not know it says nothing: 1."""
    means = opinion.mean(axis=0)
    ratios = np.divide(opinion, means, out=np.ones_like(opinion), where=means > 0)
    return np.asarray(kappa * ratios + 1 - kappa)


def _kappa(first: Indices, second: Indices, classes: int) -> float:
    """Cohen's κ, at least 0. One more disagreement keeps a handful of labels from giving 1."""
    shares = [np.bincount(each, minlength=classes) / len(each) for each in (first, second)]
    same, chance = np.sum(first == second) / (len(first) + 1), shares[0] @ shares[1]
    return float((same - chance) / (1 - chance)) if same > chance else 0.0


def _sharpened(scores: Floats) -> Floats:
    return unit_sum(unit_sum(np.asarray(scores, np.float32)) ** _SHARPENING)


def _without_bias(beliefs: Floats, bias: float, catch_all: int | None) -> Floats:
    """Remove as much of the classes' skew as is `bias`, in KL divergence.

    A skew on which the two opinions agree is kept, and so is one that is too large to be bias.
    """
    shares = predicted_shares(beliefs)
    is_even = beliefs.any(axis=0) & (np.arange(len(shares)) != catch_all)
    if bias <= 0 or not is_even.any():
        return beliefs
    even = np.where(is_even, shares[is_even].mean(), shares)
    prior, kept = shrunk(shares, even, min(bias, _MOST_BIAS))
    return align(beliefs, prior, _ALIGNMENT * (1 - kept))
