"""Soft pseudo-labels, from which the semi-supervised learners also learn."""

import numpy as np
from scipy.sparse import csr_array, vstack

from textgraph_tui.classification.label_spaces import LabelSpace
from textgraph_tui.models.graph_linear.scorer import Documents, Scorer
from textgraph_tui.models.graph_linear.tables import pruned
from textgraph_tui.models.graph_linear.training_data import Labelled, scatter_rows
from textgraph_tui.utils.arrays import Floats

# A pseudo-label keeps only its most probable classes, so that the label matrix is sparse.
_MAX_CLASSES = 32
_MIN_RELATIVE_PROBABILITY = 0.01
_MAX_SCORES = 2_000_000  # at a time


def with_pseudo_labels(
    graph: Documents, labelled: Labelled, teacher: Scorer, label_space: LabelSpace
) -> csr_array:
    """The label matrix of these documents, with the teacher's probabilities for unlabelled ones."""
    height = len(graph.nodes)
    labels = labelled.matrix(height)
    unlabelled = np.setdiff1d(np.arange(height), labelled.rows, assume_unique=True)
    if not len(unlabelled):
        return labels
    chunks = np.array_split(unlabelled, 1 + len(unlabelled) * labelled.classes // _MAX_SCORES)
    logits = (teacher.in_chunks(graph.take(rows)) for rows in chunks)
    guesses = [_sparsified(label_space.probabilities(each)) for each in logits]
    return labels + scatter_rows(vstack(guesses, "csr"), unlabelled, height)


def _sparsified(probabilities: Floats) -> csr_array:
    """Each row keeps its sum."""
    floors = _MIN_RELATIVE_PROBABILITY * probabilities.max(axis=1)
    if probabilities.shape[1] > _MAX_CLASSES:
        floors = np.maximum(floors, np.partition(probabilities, -_MAX_CLASSES)[:, -_MAX_CLASSES])
    kept = probabilities * (probabilities >= floors[:, None])
    kept *= (probabilities.sum(axis=1) / np.maximum(kept.sum(axis=1), 1e-30))[:, None]
    return pruned(kept, 0)
