"""Cross-validation of `transduce`: an accuracy estimate and a calibration that cost no label."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.folds import assign_folds
from textgraph_tui.events import Progress, Report, ignore
from textgraph_tui.labels.metrics import Interval, accuracy_interval
from textgraph_tui.labels.spaces import MULTICLASS
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.transduction import known_classes, transduce
from textgraph_tui.utils.arrays import Floats, Indices

FOLDS = 5
# The log-normal prior of the inverse temperature, which is all there is with no labels.
_USUAL_SCALE = 0.6
_LOG_SCALE_DEVIATION = 0.35


@dataclass(frozen=True)
class CrossValidation:
    """Out-of-fold predictions for the labelled documents that could be held out.

    Attributes:
        nodes: Those documents. One whose class has no other label and no name is not among them.
        labels: Their classes.
        probabilities: Those documents by classes, uncalibrated.
    """

    nodes: Indices
    labels: Indices
    probabilities: Floats

    def estimate(self) -> tuple[float, Interval] | None:
        """The accuracy and its 95% interval, if any document could be held out."""
        correct = self.probabilities.argmax(axis=1) == self.labels
        return (float(correct.mean()), accuracy_interval(correct)) if len(correct) else None

    def inverse_temperature(self) -> float:
        """The most probable scale of the log-probabilities, given these predictions."""
        from scipy.optimize import minimize_scalar

        if not len(self.labels):
            return _USUAL_SCALE
        logits = _log(self.probabilities)
        targets = MULTICLASS.targets(self.labels, logits.shape[1]).astype(np.float32)

        def loss(log_ratio: float) -> float:
            scaled = np.float32(_USUAL_SCALE * np.exp(log_ratio)) * logits
            return (
                MULTICLASS.total_loss(scaled, targets) + (log_ratio / _LOG_SCALE_DEVIATION) ** 2 / 2
            )

        return float(_USUAL_SCALE * np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))


def cross_validate(
    graph: DocumentGraph,
    labels: Indices,
    names: Floats,
    weights: Floats | None = None,
    groups: Indices | None = None,
    seed: int = 0,
    report: Report = ignore,
) -> CrossValidation:
    """Hide each fold's labels in turn, and `transduce`. Its documents stay in the graph.

    Args:
        graph, labels, names, weights: As for `transduce`.
        groups: For each labelled document in node order, a number that its copies share.
        seed: Seeds the folds.
        report: Receives progress.
    """
    labelled = np.flatnonzero(labels != NO_LABEL)
    folds = assign_folds(labels[labelled], groups, FOLDS, seed)
    probabilities = np.zeros((len(labelled), len(names)), np.float32)
    is_scored = np.zeros(len(labelled), bool)
    for fold in np.unique(folds):
        report(Progress("Cross-validating", fold / FOLDS))
        visible = labels.copy()
        visible[labelled[folds == fold]] = NO_LABEL
        scored = (folds == fold) & known_classes(visible, names)[labels[labelled]]
        if scored.any():
            probabilities[scored] = transduce(graph, visible, names, weights)[labelled[scored]]
            is_scored |= scored
    nodes = labelled[is_scored]
    return CrossValidation(nodes, labels[nodes], probabilities[is_scored])


def calibrated(probabilities: Floats, inverse_temperature: float = _USUAL_SCALE) -> Floats:
    """Temperature scaling of what `transduce` gives."""
    return MULTICLASS.probabilities(np.float32(inverse_temperature) * _log(probabilities))


def _log(probabilities: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(probabilities, np.float32(1e-20))))
