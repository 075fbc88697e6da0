"""Cross-validation of `transduce`: an accuracy estimate and a calibration that cost no label.

Two things part the labelled documents' score from the accuracy on the pool. People label as many
of a rare class as of a common one, which importance weights undo. And each fold is predicted from
fewer labels than there are, which matters when a class has five.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.folds import assign_folds
from textgraph_tui.events import Progress, Report, ignore
from textgraph_tui.labels.metrics import Interval, effective_sample_size, proportion_interval
from textgraph_tui.labels.spaces import MULTICLASS
from textgraph_tui.semisupervised.class_prior import estimate_prior
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.transduction import examples_per_class, transduce
from textgraph_tui.utils.arrays import Floats, Indices

FOLDS = 5
# The log-normal prior of the inverse temperature, which is all there is with no labels.
_USUAL_SCALE = 0.6
_LOG_SCALE_DEVIATION = 0.35
# The error falls as a power of the number of labels. This is the steepest that is usual.
_LEARNING_CURVE_EXPONENT = 0.5


@dataclass(frozen=True)
class CrossValidation:
    """Out-of-fold predictions for the labelled documents that could be held out.

    Attributes:
        nodes: Those documents. One whose class has no other label and no name is not among them.
        labels: Their classes.
        probabilities: Those documents by classes, uncalibrated.
        seen: For each, the share of its class's labels that its fold was predicted from.
    """

    nodes: Indices
    labels: Indices
    probabilities: Floats
    seen: Floats

    def importance_weights(self, pseudo_labels: Floats) -> Floats:
        """Each document's class's share of the pool, over its share of these documents."""
        counts = np.bincount(self.labels, minlength=pseudo_labels.shape[1]) + 1
        shares = np.asarray(counts / counts.sum(), np.float32)
        return np.asarray((estimate_prior(pseudo_labels, shares) / shares)[self.labels])

    def inverse_temperature(self, weights: Floats) -> float:
        """The most probable scale of the log-probabilities, given these weighted predictions."""
        from scipy.optimize import minimize_scalar

        if not len(self.labels):
            return _USUAL_SCALE
        logits = _log(self.probabilities)
        # The weights then sum to the effective sample size.
        counted = weights * weights.sum() / (weights @ weights)
        targets = MULTICLASS.targets(self.labels, logits.shape[1]) * counted[:, None]

        def loss(log_ratio: float) -> float:
            scaled = np.float32(_USUAL_SCALE * np.exp(log_ratio)) * logits
            return (
                MULTICLASS.total_loss(scaled, targets) + (log_ratio / _LOG_SCALE_DEVIATION) ** 2 / 2
            )

        return float(_USUAL_SCALE * np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))

    def with_all_labels(self, accuracy: float) -> float:
        """What this accuracy of the folds is likely to be when no label is hidden."""
        seen = float(self.seen.mean()) if len(self.seen) else 1.0
        return _extrapolated(accuracy, seen, _LEARNING_CURVE_EXPONENT / 2)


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
    seen, in_all = np.zeros(len(labelled), np.float32), examples_per_class(labels, names)
    for fold in np.unique(folds):
        report(Progress("Cross-validating", fold / FOLDS))
        visible = labels.copy()
        visible[labelled[folds == fold]] = NO_LABEL
        shares = examples_per_class(visible, names) / np.maximum(in_all, 1)
        seen[folds == fold] = shares[labels[labelled[folds == fold]]]
        if (scored := (folds == fold) & (seen > 0)).any():
            probabilities[scored] = transduce(graph, visible, names, weights)[labelled[scored]]
    nodes = labelled[is_scored := seen > 0]
    return CrossValidation(nodes, labels[nodes], probabilities[is_scored], seen[is_scored])


def estimate_accuracy(
    correct: NDArray[np.bool_], weights: Floats, seen: Floats, groups: Indices
) -> tuple[float, Interval]:
    """The accuracy on the pool, and its 95% interval.

    The interval is Wilson's at Kish's effective sample size. Its upper limit is then raised by the
    most that the hidden labels would add.

    Args:
        correct: Whether each held-out document was predicted correctly.
        weights, seen: Theirs, from a `CrossValidation`.
        groups: A number that documents share if they are not independent.
    """
    accuracy = float(np.average(correct, weights=weights.astype(np.float64)))
    design_effect = float(np.mean(weights**2) / weights.mean() ** 2)
    size = max(effective_sample_size(correct, groups) / design_effect, 1)
    low, high = proportion_interval(accuracy * size, size)
    seen_share = float(np.average(seen, weights=weights))
    return accuracy, (low, _extrapolated(high, seen_share, _LEARNING_CURVE_EXPONENT))


def calibrated(probabilities: Floats, inverse_temperature: float = _USUAL_SCALE) -> Floats:
    """Temperature scaling of what `transduce` gives."""
    return MULTICLASS.probabilities(np.float32(inverse_temperature) * _log(probabilities))


def _extrapolated(accuracy: float, share_of_labels: float, exponent: float) -> float:
    return float(1 - (1 - accuracy) * share_of_labels**exponent)


def _log(probabilities: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(probabilities, np.float32(1e-20))))
