"""Cross-validation of `transduce`: out-of-fold predictions and a calibration that cost no label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.calibration import fitted_scale
from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.splits import assign_folds
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.ops.dense import floored_log
from textgraph_tui.semisupervised.class_names import NO_CUES, NameCues
from textgraph_tui.semisupervised.class_prior import class_sizes, estimate_prior, smoothed_shares
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.model_labels import transduce_with_evidence
from textgraph_tui.semisupervised.transduction import examples_per_class
from textgraph_tui.utils.arrays import Floats, Indices

FOLDS = 5
# The log-normal prior of the inverse temperature, which is all there is with no labels.
USUAL_SCALE = 0.6
_LOG_SCALE_DEVIATION = 0.35
# The error falls as a power of the number of labels. This is a usual one.
_LEARNING_CURVE_EXPONENT = 0.25
_FLOOR = 1e-20  # of a probability


@dataclass(frozen=True)
class CrossValidation:
    """Out-of-fold predictions for the labelled documents.

    Attributes:
        nodes: Those documents.
        labels: Their classes.
        probabilities: Those documents by classes, uncalibrated.
        seen: For each, the share of its class's labels that its fold was predicted from. It is 0
            where the class has no other label and no listed name.
        numbers: Their folds.
    """

    nodes: Indices
    labels: Indices
    probabilities: Floats
    seen: Floats
    numbers: Indices

    def where(self, kept: NDArray[np.bool_]) -> Self:
        """The predictions for the documents that the mask keeps."""
        return type(self)(**{name: each[kept] for name, each in vars(self).items()})

    @property
    def mean_seen(self) -> float:
        """The mean of `seen`, over the documents whose class was seen at all."""
        return float(self.seen[self.seen > 0].mean()) if self.seen.any() else 1.0

    def importance_weights(self, pseudo_labels: Floats) -> Floats:
        """Weights that give these documents the pool's shares of the classes."""
        shares = smoothed_shares(class_sizes(self.labels, pseudo_labels.shape[1]))
        return np.asarray((estimate_prior(pseudo_labels, shares) / shares)[self.labels])

    def inverse_temperature(self, weights: Floats) -> float:
        """The most probable scale of the log-probabilities, given these weighted predictions."""
        if not len(self.labels):
            return USUAL_SCALE
        prior = USUAL_SCALE, _LOG_SCALE_DEVIATION
        logits = floored_log(self.probabilities, _FLOOR)
        return fitted_scale(logits, self.labels, MULTICLASS, weights, prior)

    def with_all_labels(self, accuracy: float) -> float:
        """What this accuracy of the folds is likely to be when no label is hidden."""
        return float(1 - (1 - accuracy) * self.mean_seen**_LEARNING_CURVE_EXPONENT)


def cross_validate(
    graph: DocumentGraph,
    labels: Indices,
    names: Floats,
    weights: Floats | None = None,
    groups: Indices | None = None,
    seed: int = 0,
    report: Listener = silent,
    is_listed: NDArray[np.bool_] | bool = True,
    *,
    cues: NameCues = NO_CUES,
    origins: Indices | None = None,
) -> CrossValidation:
    """Hide each fold's labels in turn, and `transduce`. Its documents stay in the graph.

    Args:
        graph, labels, names, weights, cues, origins: As for `transduce_with_evidence`.
        groups: For each labelled document in node order, a number that its copies share.
        seed: Seeds the folds.
        report: Receives progress.
        is_listed: For each class, whether it is known apart from its labels. If it is not, a fold
            that hides them all hides its name too, which would give them away.
    """
    labelled = np.flatnonzero(labels != NO_LABEL)
    folds = assign_folds(labels[labelled], groups, FOLDS, seed)
    probabilities = np.zeros((len(labelled), len(names)), np.float32)
    seen, in_all = np.zeros(len(labelled), np.float32), examples_per_class(labels, names)
    for fold in np.unique(folds):
        report(Progress("Cross-validating", fold / FOLDS))
        visible = labels.copy()
        visible[labelled[folds == fold]] = NO_LABEL
        is_known = is_listed | (class_sizes(visible, len(names)) > 0)
        known_names = names * is_known[:, None]
        shares = examples_per_class(visible, known_names) / np.maximum(in_all, 1)
        seen[folds == fold] = shares[labels[labelled[folds == fold]]]
        predicted = transduce_with_evidence(
            graph, visible, known_names, weights, cues=cues, origins=origins
        )
        probabilities[folds == fold] = predicted[labelled[folds == fold]]
    return CrossValidation(labelled, labels[labelled], probabilities, seen, folds)


def calibrated(probabilities: Floats, inverse_temperature: float = USUAL_SCALE) -> Floats:
    """Temperature scaling of what `transduce` gives."""
    logits = floored_log(probabilities, _FLOOR)
    return MULTICLASS.probabilities(np.float32(inverse_temperature) * logits)
