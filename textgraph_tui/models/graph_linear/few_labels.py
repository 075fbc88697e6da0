"""The default model's learner for few labels: propagate over the pool, distil, and calibrate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.config.settings import DEFAULT_ENCODER
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.scarcity import are_few, is_pool
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.labels.spaces import MULTICLASS
from textgraph_tui.models.base import OutOfFold
from textgraph_tui.models.graph_linear.pool import PoolClassifier
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.student import Student, scale_for_confidence
from textgraph_tui.nn.stages import Context, Task, TrainingScore
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.semisupervised.cross_validation import (
    FOLDS,
    CrossValidation,
    calibrated,
    cross_validate,
)
from textgraph_tui.semisupervised.links import LinkEvidence, estimate_homophily
from textgraph_tui.semisupervised.transduction import examples_per_class, transduce
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under
from textgraph_tui.utils.display import counted, listing

ENCODER_HINT = (
    "With few labels, an encoder can add 10 points of accuracy. "
    f"For English, try --encoder {DEFAULT_ENCODER}, a download of 90 MB."
)


def has_few_labels(task: Task, context: Context, settings: GraphLinearSettings) -> bool:
    """Whether to propagate the labels, rather than stack classifiers on them.

    Propagation is chosen for few labels with a pool or an encoder, and whenever a class has none.
    """
    if context.label_space.is_multilabel:
        return False
    sizes = np.bincount(task.training.labels, minlength=context.classes).tolist()
    can_gain = is_pool(task.unlabelled, sum(sizes)) or bool(context.encoder)
    return not all(sizes) or (settings.graph and can_gain and are_few(sizes))


@dataclass(frozen=True)
class PoolSummary:
    """What a run keeps of its pool, to report and to explain. Prediction needs none of it."""

    adjacency: csr_array
    labels: Indices  # of each node, or NO_LABEL
    named: Indices  # the classes whose names were used
    out_of_fold: OutOfFold

    def findings(self) -> list[str]:
        labelled = int(np.count_nonzero(self.labels != NO_LABEL))
        sources = [counted(labelled, "label")] * bool(labelled)
        sources += [counted(len(self.named), "class name")] * bool(len(self.named))
        estimate = (
            f"{FOLDS}-fold cross-validation scored {scored:,} of the labels."
            if (scored := len(self.out_of_fold.nodes))
            else "No label could be held out, so accuracy is unknown, and probabilities are rough."
        )
        return [
            f"Propagated {' and '.join(sources)} over a nearest-neighbour graph of "
            f"{counted(len(self.labels), 'document')}.",
            estimate,
        ]

    def state_dict(self) -> Arrays:
        return {
            **prefixed("adjacency", matrix_arrays(self.adjacency)),
            **prefixed("out_of_fold", self.out_of_fold._asdict()),
            "labels": self.labels,
            "named": self.named,
        }

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        adjacency, out_of_fold = matrix_from(under("adjacency", state)), under("out_of_fold", state)
        return cls(adjacency, state["labels"], state["named"], OutOfFold(**out_of_fold))


@dataclass(frozen=True)
class FewLabelFit:
    """logits = scale × (scorer + links)"""

    scorer: Scorer
    links: LinkEvidence | None
    scale: float
    summary: PoolSummary
    agreement: TrainingScore  # of the student with pseudo-labels that it was not fitted on


def fit_few_labels(
    pool: PoolClassifier, examples: Examples, task: Task, word_vectors: Floats, seed: int
) -> FewLabelFit:
    """Learn from the labelled `examples`, and from the task's class names and links.

    Args:
        pool: The documents of the graph.
        word_vectors: The feature extractor's.
    """
    graph, report, nodes = pool.graph, task.report, examples.batch.nodes
    labels = np.full(len(graph), NO_LABEL)
    labels[nodes] = examples.labels
    weights = np.ones(len(graph), np.float32)
    weights[nodes] = 1 if examples.weights is None else examples.weights
    names = pool.names(labels, task.classes, task.descriptions)
    _check_known(task, labels, names)

    homophily = 0.0
    if task.links is not None:
        homophily = estimate_homophily(task.links, calibrated(transduce(graph, labels, names)))
        graph = graph.with_links(task.links, homophily)
    groups = None if examples.groups is None else examples.groups[np.argsort(nodes)]
    folds = cross_validate(graph, labels, names, weights, groups, seed, report)
    pseudo_labels = transduce(graph, labels, names, weights)
    probabilities, out_of_fold, confidence = _calibrate(folds, pseudo_labels, labels)

    student = Student(pool, pseudo_labels, weights, nodes, seed, report)
    held_out, logits = student.held_out_logits()
    predictions, wanted = MULTICLASS.probabilities(logits), pseudo_labels[held_out].argmax(axis=1)
    agreement = TrainingScore(
        MULTICLASS.loss(predictions, wanted), MULTICLASS.accuracy(predictions, wanted)
    )
    scorer, links = student.scorer(word_vectors), None
    scale = scale_for_confidence(logits, confidence)
    if task.links is not None:
        links = LinkEvidence.fit(probabilities, homophily)
        scorer = Scorer.weighted_sum(np.zeros_like(scorer.bias), [(scale, scorer)])
        scale = scale_for_confidence(scale * logits + links(task.links[held_out]), confidence)
    summary = PoolSummary(graph.adjacency, labels, np.flatnonzero(names.any(axis=1)), out_of_fold)
    return FewLabelFit(scorer, links, scale, summary, agreement)


def _calibrate(
    folds: CrossValidation, pseudo_labels: Floats, labels: Indices
) -> tuple[Floats, OutOfFold, float]:
    """The calibrated pseudo-labels and folds, and the mean confidence that the student may have."""
    weights = folds.importance_weights(pseudo_labels)
    inverse_temperature = folds.inverse_temperature(weights)
    probabilities = calibrated(pseudo_labels, inverse_temperature)
    scored = calibrated(folds.probabilities, inverse_temperature)
    out_of_fold = OutOfFold(
        folds.nodes, scored.argmax(axis=1), scored.max(axis=1), weights, folds.seen
    )
    # Only documents whose label the graph has not seen say how sure it is.
    unseen = np.r_[probabilities[labels == NO_LABEL].max(axis=1), out_of_fold.confidence]
    confidence = folds.with_all_labels(float(unseen.mean())) if len(unseen) else 0.5
    return probabilities, out_of_fold, confidence


def _check_known(task: Task, labels: Indices, names: Floats) -> None:
    is_known = examples_per_class(labels, names) > 0
    if is_known.all():
        return
    unknown = listing((task.classes[at] for at in np.flatnonzero(~is_known).tolist()), 6)
    problem = f"Some classes have no label, and no name or description to learn from: {unknown}."
    remedy = "Describe them in the corpus's own words, label an example of each, or give --encoder."
    if is_known.sum() < 2:
        raise InputError(f"{problem} {remedy}")
    task.report(Notice(f"{problem} They will not be predicted. {remedy}"))
