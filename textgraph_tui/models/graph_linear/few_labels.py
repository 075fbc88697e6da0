"""The default model's learner for few labels: propagate over the pool, distil, and calibrate."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.config.settings import DEFAULT_ENCODER
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.scarcity import are_few, is_pool
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.models.base import OutOfFold
from textgraph_tui.models.graph_linear.pool import PoolClassifier
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.student import Student, scale_for_confidence
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.semisupervised.cross_validation import (
    CrossValidation,
    calibrated,
    cross_validate,
)
from textgraph_tui.semisupervised.links import LinkEvidence, estimate_homophily
from textgraph_tui.semisupervised.transduction import examples_per_class, transduce
from textgraph_tui.stages import Context, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under
from textgraph_tui.utils.display import counted, listing

ENCODER_HINT = (
    "With few labels, an encoder can add 10 points of accuracy. "
    f"For English, try --encoder {DEFAULT_ENCODER}, a download of 90 MB."
)
_LEAST_CALIBRATING = 5  # labels
# With fewer, the surest of some hundred predictions is this far from chance to certainty.
_UNSURE = 0.55


def has_few_labels(task: Task, context: Context, settings: GraphLinearSettings) -> bool:
    """Whether to propagate the labels, rather than stack classifiers on them.

    It is chosen for few labels with a pool or an encoder, and where a class has only a name.
    """
    if context.label_space.is_multilabel:
        return False
    sizes = np.bincount(task.training.labels, minlength=context.classes).tolist()
    can_gain = is_pool(task.unlabelled, sum(sizes)) or bool(context.encoder)
    # A class that is not listed lacks labels only while its documents are held out.
    is_only_named = any(
        not size and name in task.descriptions
        for name, size in zip(task.classes, sizes, strict=True)
    )
    return is_only_named or (settings.graph and can_gain and are_few(sizes))


@dataclass(frozen=True)
class PoolSummary:
    """What a run keeps of its pool, to report and to explain. Prediction needs none of it."""

    adjacency: csr_array
    labels: Indices  # of each node, or NO_LABEL
    named: Indices  # the classes whose names were used

    def findings(self) -> list[str]:
        sources = []
        if labelled := int(np.count_nonzero(self.labels != NO_LABEL)):
            sources.append(counted(labelled, "label"))
        if len(self.named):
            sources.append(counted(len(self.named), "class name"))
        return [
            f"Propagated {' and '.join(sources)} over a nearest-neighbour graph of "
            f"{counted(len(self.labels), 'document')}."
        ]

    def state_dict(self) -> Arrays:
        adjacency = prefixed("adjacency", matrix_arrays(self.adjacency))
        return adjacency | {"labels": self.labels, "named": self.named}

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(matrix_from(under("adjacency", state)), state["labels"], state["named"])


@dataclass(frozen=True)
class FewLabelFit:
    """logits = scale × (scorer + links)"""

    scorer: Scorer
    links: LinkEvidence | None
    scale: float
    summary: PoolSummary
    out_of_fold: OutOfFold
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
    labels, weights, names = _supervision(pool, examples, task)
    _check_known(task, labels, names)

    order = np.argsort(nodes)
    groups = None if examples.groups is None else examples.groups[order]
    is_listed = np.array([name in task.descriptions for name in task.classes])
    options = labels, names, weights, groups, seed, report, is_listed
    folds = unlinked = cross_validate(graph, *options)
    homophily = 0.0
    if task.links is not None:
        homophily = estimate_homophily(task.links, calibrated(transduce(graph, labels, names)))
        graph = graph.with_links(task.links, homophily)
        folds = cross_validate(graph, *options)
    pseudo_labels = transduce(graph, labels, names, weights)
    # Chosen labels are harder than new texts, and those of a group easier.
    calibrates = folds.seen > 0
    if examples.is_truth is not None:
        calibrates &= examples.is_truth[order]
    inverse_temperature, confidence = _calibrate(folds.where(calibrates), pseudo_labels, labels)

    student = Student(pool, pseudo_labels, weights, nodes, seed, report)
    held_out, logits = student.held_out_logits()
    predictions, wanted = MULTICLASS.probabilities(logits), pseudo_labels[held_out].argmax(axis=1)
    agreement = TrainingScore(
        MULTICLASS.loss(predictions, wanted), MULTICLASS.accuracy(predictions, wanted)
    )
    scorer, links = student.scorer(word_vectors), None
    scale = _scale(logits, confidence)
    is_unlabelled = labels[held_out] == NO_LABEL
    kept = slice(None) if folds.seen.any() else slice(0)
    out_of_fold = OutOfFold(
        folds.nodes[kept],
        calibrated(folds.probabilities[kept], inverse_temperature),
        folds.mean_seen,
        None if unlinked is folds else unlinked.probabilities[kept],
        is_distilled=True,
        pool_nodes=held_out[is_unlabelled],
        pool_probabilities=MULTICLASS.probabilities(scale * logits[is_unlabelled]),
    )
    if task.links is not None:
        links = LinkEvidence.fit(calibrated(pseudo_labels, inverse_temperature), homophily)
        scorer = Scorer.weighted_sum(np.zeros_like(scorer.bias), [(scale, scorer)])
        logits *= scale
        scale = _scale(logits + links(task.links[held_out]), confidence)
        unlinked_pool = MULTICLASS.probabilities(scale * logits[is_unlabelled])
        out_of_fold = replace(out_of_fold, pool_probabilities=unlinked_pool)
    summary = PoolSummary(graph.adjacency, labels, np.flatnonzero(names.any(axis=1)))
    return FewLabelFit(scorer, links, scale, summary, out_of_fold, agreement)


def refit_few_labels(
    pool: PoolClassifier, task: Task, word_vectors: Floats, seed: int
) -> tuple[Scorer, PoolSummary]:
    """`fit_few_labels` for a task without links, where an earlier fit has given the scale."""
    labels, weights, names = _supervision(pool, task.training, task)
    pseudo_labels = transduce(pool.graph, labels, names, weights)
    student = Student(pool, pseudo_labels, weights, task.training.batch.nodes, seed, task.report)
    summary = PoolSummary(pool.graph.adjacency, labels, np.flatnonzero(names.any(axis=1)))
    return student.scorer(word_vectors), summary


def _supervision(
    pool: PoolClassifier, examples: Examples, task: Task
) -> tuple[Indices, Floats, Floats]:
    """Each node's label and sample weight, and each class's name as a vector."""
    labels, weights = np.full(len(pool.graph), NO_LABEL), np.ones(len(pool.graph), np.float32)
    labels[examples.batch.nodes] = examples.labels
    weights[examples.batch.nodes] = 1 if examples.weights is None else examples.weights
    return labels, weights, pool.names(labels, task.classes, task.descriptions)


def _calibrate(
    folds: CrossValidation, pseudo_labels: Floats, labels: Indices
) -> tuple[float, float | None]:
    """The inverse temperature of `transduce`, and the mean confidence that labels have shown."""
    inverse_temperature = folds.inverse_temperature(folds.importance_weights(pseudo_labels))
    if len(folds.nodes) < _LEAST_CALIBRATING:
        return inverse_temperature, None
    # Only documents whose label the graph has not seen say how sure it is.
    unseen = np.vstack([pseudo_labels[labels == NO_LABEL], folds.probabilities])
    confidence = calibrated(unseen, inverse_temperature).max(axis=1).mean()
    return inverse_temperature, folds.with_all_labels(float(confidence))


def _scale(logits: Floats, confidence: float | None) -> float:
    """The scale for this mean confidence. With none, no prediction may look sure."""
    if confidence is not None:
        return scale_for_confidence(logits, confidence)
    chance = 1 / logits.shape[1]
    return scale_for_confidence(logits, chance + _UNSURE * (1 - chance), summary=np.max)


def _check_known(task: Task, labels: Indices, names: Floats) -> None:
    is_known = examples_per_class(labels, names) > 0
    lacking = [name for name in compress(task.classes, ~is_known) if name in task.descriptions]
    if not lacking:
        return
    unknown = listing(lacking, 6)
    problem = f"Some classes have no label, and no name or description to learn from: {unknown}."
    remedy = "Describe them in the corpus's own words, label an example of each, or give --encoder."
    if is_known.sum() < 2:
        raise InputError(f"{problem} {remedy}")
    task.report(Notice(f"{problem} They will not be predicted. {remedy}"))
