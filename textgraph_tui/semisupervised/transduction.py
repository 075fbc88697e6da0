"""Class probabilities for every document of a graph, from a few labels and the class names.

    P = softmax regression on the smoothed vectors of the labelled documents and the names
    F = P, aligned with the classes' estimated shares, clamped to the labels, spread over the graph

A few rounds of self-training follow where classes are so large that most of their documents are
many edges away from any label. from_names.py takes over where most classes have only a name.

docs/few-labels.md has the method, and docs/results.md its measurements.
"""

from functools import partial

import numpy as np

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.ops.dense import unit_sum
from textgraph_tui.semisupervised.class_names import NO_CUES, NameCues
from textgraph_tui.semisupervised.class_prior import class_sizes
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.from_names import from_names, outside_names
from textgraph_tui.semisupervised.self_training import (
    align_unlabelled,
    clamped,
    discriminant_logits,
    first_regression,
    spread,
)
from textgraph_tui.semisupervised.shares import estimate_shares
from textgraph_tui.semisupervised.stand_ins import with_stand_ins
from textgraph_tui.utils.arrays import Floats, Indices

# The pull towards the estimated shares before spreading and after, from no trust in them to full.
_FIRST_ALIGNMENT, _ALIGNMENT = (0.4, 0.95), (0.55, 0.75)
# The rounds of discriminant analysis span `_ROUNDS` between these mean sizes of a class.
_CLASS_SIZES, _ROUNDS = (150, 600), (0, 3)
# Each round keeps the rest of what it started from, so that classes do not drift.
_DISCRIMINANT_SHARE = 0.7
_PRIOR_SCALE = 0.5  # of the log shares, beside the discriminant's logits
_NAMES_LEAD_BELOW = 1.0  # labels in the median class


def transduce(
    graph: DocumentGraph,
    labels: Indices,
    names: Floats,
    weights: Floats | None = None,
    *,
    cues: NameCues = NO_CUES,
    origins: Indices | None = None,
) -> Floats:
    """Pseudo-labels for the whole graph. They are sharper than calibrated probabilities.

    Args:
        graph: The documents.
        labels: Each document's class, or NO_LABEL.
        names: A vector for each class's name, or a row of zeros.
        weights: Each document's sample weight. Only those of the labelled are read.
        cues: What else the names say.
        origins: Each label's `Origin`. By default they are a table's own.

    Returns:
        Documents by classes. A labelled document has its label. A class with neither a label nor
        a name has no probability, unless it is the catch-all of `cues`, or that is so of all.
    """
    weights = np.ones(len(graph), np.float32) if weights is None else weights
    is_known = examples_per_class(labels, names) > 0
    counts = class_sizes(labels, len(names))
    has_labels = is_known.any() and np.median(counts[is_known]) >= _NAMES_LEAD_BELOW
    lacks_outsiders = cues.catch_all is not None and not is_known[cues.catch_all]
    if lacks_outsiders and has_labels and is_known.sum() > 1:
        is_known[cues.catch_all], lacks_outsiders = True, False

    kept = np.flatnonzero(is_known)
    probabilities = np.tile(unit_sum(is_known[None].astype(np.float32)), (len(graph), 1))
    if len(kept) > 1:
        renumbered = np.where(labels == NO_LABEL, NO_LABEL, (is_known.cumsum() - 1)[labels])
        method = partial(_from_labels, origins=origins) if has_labels else from_names
        arguments = graph, renumbered, names[kept], weights, cues.of_classes(kept)
        probabilities[:, kept] = method(*arguments)
    if lacks_outsiders and len(kept):
        outside = outside_names(graph, probabilities[:, kept], names[kept], cues.of_classes(kept))
        probabilities = clamped(_with_outside(probabilities, cues.catch_all, outside), labels)
    return probabilities


def examples_per_class(labels: Indices, names: Floats) -> Indices:
    """How many labels each class has to be learnt from. Its name counts as one."""
    counts = class_sizes(labels, len(names))
    return np.asarray(counts + names.any(axis=1))


def _from_labels(
    graph: DocumentGraph,
    labels: Indices,
    names: Floats,
    weights: Floats,
    cues: NameCues,
    origins: Indices | None,
) -> Floats:
    # Random labels miss only rare classes, and `label` goes looking for the others.
    if origins is None or (origins[labels != NO_LABEL] == Origin.OWN).all():
        labels = with_stand_ins(graph, labels, names, weights, cues)
    shares = estimate_shares(graph, labels, names, weights, cues.catch_all, origins)
    regression = first_regression(graph, labels, names, weights)
    initial = MULTICLASS.probabilities(regression.logits(graph.smoothed))
    if shares.catch_all is not None:
        # The regression would look for texts like its examples, and not for those unlike the rest.
        initial = _with_outside(initial, shares.catch_all, shares.outside)
    first, later = (
        float(np.interp(shares.trust, (0, 1), each)) for each in (_FIRST_ALIGNMENT, _ALIGNMENT)
    )

    def settled(probabilities: Floats) -> Floats:
        return align_unlabelled(spread(graph, probabilities, labels), labels, shares.prior, later)

    probabilities = settled(align_unlabelled(initial, labels, shares.prior, first))
    kept = (1 - _DISCRIMINANT_SHARE) * probabilities
    for _ in range(round(np.interp(len(graph) / len(names), _CLASS_SIZES, _ROUNDS))):
        logits = discriminant_logits(graph, probabilities)
        logits += _PRIOR_SCALE * np.log(shares.prior)
        probabilities = settled(_DISCRIMINANT_SHARE * MULTICLASS.probabilities(logits) + kept)
    return probabilities


def _with_outside(probabilities: Floats, catch_all: int | None, outside: Floats) -> Floats:
    """The probabilities with these for the catch-all. The other classes share the rest."""
    is_catch_all = np.arange(probabilities.shape[1]) == catch_all
    inside = unit_sum(probabilities * ~is_catch_all) * (1 - outside[:, None])
    return np.where(is_catch_all, outside[:, None], inside)
