"""Stand-in examples for the listed classes that nobody has labelled yet.

A class with a name and no label may be rare, or its labels may just be still to come. Beside the
labelled classes it would get next to no documents. The names tell the two apart: if they give such
classes far more of the pool than of the labelled texts, the labels have passed them over.
"""

import numpy as np

from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.semisupervised.class_names import NameCues
from textgraph_tui.semisupervised.class_prior import class_sizes
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.from_names import from_names
from textgraph_tui.utils.arrays import Floats, Indices, evenly_spaced

_SIGNIFICANT_Z = 3.0  # stand-ins for a class that is truly rare cost up to 16 points
_SUREST = 0.8  # of a class's documents. The very surest alone would make it look small.


def with_stand_ins(
    graph: DocumentGraph, labels: Indices, names: Floats, weights: Floats, cues: NameCues
) -> Indices:
    """The labels, with some that the names give to each class that was passed over.

    The arguments are as for `transduce`. Stand-ins are drawn at the rate of the true labels.
    """
    is_labelled, named = labels != NO_LABEL, np.flatnonzero(names.any(axis=1))
    lacks_labels = class_sizes(labels, len(names))[named] == 0
    if is_labelled.all() or lacks_labels.all() or not lacks_labels.any():
        return labels
    no_labels = np.full_like(labels, NO_LABEL)
    by_names = from_names(graph, no_labels, names[named], weights, cues.of_classes(named))
    guesses, count = by_names.argmax(axis=1), np.count_nonzero(is_labelled)
    of_pool, of_labelled = (
        lacks_labels[guesses[each]].mean() for each in (~is_labelled, is_labelled)
    )
    excess = of_pool - of_labelled
    if of_pool == 1 or excess <= _SIGNIFICANT_Z * np.sqrt(of_pool * (1 - of_pool) / count):
        return labels

    rate = count / ((1 - of_pool) * (len(labels) - count)) * excess / of_pool
    labels = labels.copy()
    for at in np.flatnonzero(lacks_labels):
        members = np.flatnonzero((guesses == at) & ~is_labelled)
        surest = members[np.argsort(-by_names[members, at], kind="stable")]
        surest = surest[: max(1, int(_SUREST * len(members)))]
        labels[surest[evenly_spaced(len(surest), round(rate * len(members)))]] = named[at]
    return labels
