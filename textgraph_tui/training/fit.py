"""Training a model on an encoded corpus, calibrating it and scoring it, all in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import Progress, Report
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.labels.thresholds import Thresholds, choose_held_out
from textgraph_tui.models.base import Model, OutOfFold
from textgraph_tui.nn.devices import explaining_gpu_errors
from textgraph_tui.nn.stages import Task
from textgraph_tui.semisupervised.cross_validation import estimate_accuracy
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.scores import CROSS_VALIDATION, Score, score
from textgraph_tui.training.trainer import CheckpointStore, Trainer
from textgraph_tui.utils.arrays import Arrays, Floats, Indices


@dataclass(frozen=True)
class FitResult:
    """A fitted model, and how it did on its own corpus."""

    fitted: FittedModel
    completed: bool  # False if training was interrupted
    probabilities: Floats  # (documents, classes)
    chosen: Chosen  # the decisions, of the same shape
    scores: dict[str, Score]  # by split
    part_scores: dict[str, dict[str, Score]]  # by split, then by the part of an ensemble
    validation_state: Arrays | None  # the weights that scored validation, if refitted since


def fit_and_score(
    model: Model[Any],
    request: TrainRequest,
    corpus: EncodedCorpus,
    word_vectors: Callable[[], Floats],
    report: Report,
    checkpoints: CheckpointStore | None = None,
) -> FitResult:
    """Train `model`, which an interrupt leaves on its best weights so far.

    Args:
        word_vectors: Gives the initial word vectors, if the model asks for them.
        checkpoints: Where to save progress, and where to resume from.
    """
    task = Task(
        corpus.tokens.select(corpus.in_graph),
        Examples.of(corpus, corpus.members(Split.TRAIN)),
        report,
        corpus.vocabulary,
        partial(corpus.texts, corpus.in_graph),
        word_vectors,
        corpus.label_names[: corpus.classes],
        corpus.descriptions,
        corpus.links_of(corpus.in_graph),
        int(np.count_nonzero(corpus.splits[corpus.in_graph] == Split.UNLABELLED)),
        _refit_examples(request, corpus),
    )
    validation = corpus.members(Split.VALIDATION)
    held_out = Examples.of(corpus, validation) if len(_learnable(corpus)) else None
    with threadpool_limits(request.compute.thread_count), explaining_gpu_errors(request):
        try:
            completed = Trainer(model, held_out, report, checkpoints).fit(task)
            try:
                report(Progress("Scoring"))
            except KeyboardInterrupt:
                completed = False
            return _finish(model, request, corpus, completed)
        finally:
            model.end_training()


def _refit_examples(request: TrainRequest, corpus: EncodedCorpus) -> Callable[[], Examples] | None:
    """The training and validation examples together, if a model may be refitted on them."""
    # With few labels, a refit would hand the model many times as many.
    if request.protocol.hides_labels or not len(learnable := _learnable(corpus)):
        return None
    return lambda: Examples.of(corpus, np.union1d(corpus.members(Split.TRAIN), learnable))


def _learnable(corpus: EncodedCorpus) -> Indices:
    """The validation documents whose labels are among the model's classes."""
    validation = corpus.members(Split.VALIDATION)
    if corpus.label_space.is_multilabel:
        return validation
    return validation[corpus.labels[validation] < corpus.classes]


def _finish(
    model: Model[Any], request: TrainRequest, corpus: EncodedCorpus, completed: bool
) -> FitResult:
    learnable = _learnable(corpus)
    if len(learnable):
        model.calibrate(Examples.of(corpus, learnable))
    probabilities = np.empty((len(corpus.ids), corpus.classes), np.float32)
    _predict(model, corpus, corpus.members(Split.VALIDATION), probabilities)
    validation_state = None
    if completed and (refit_examples := _refit_examples(request, corpus)):
        state = model.state_dict()
        try:
            if model.refit(refit_examples()):
                validation_state = state
        except KeyboardInterrupt:
            model.load_state_dict(state)
            completed = False
        del state
    _predict(model, corpus, np.flatnonzero(corpus.splits != Split.VALIDATION), probabilities)
    if not np.isfinite(probabilities).all():
        raise TextgraphError("The model's output is not finite. Lower the learning rate.")
    thresholds, chosen = _decide(corpus, probabilities)
    scores, part_scores, space = {}, {}, corpus.label_space
    for split, members in _scored_splits(request, corpus):
        scores[split.title] = score(request, corpus, members, chosen[members])
        if parts := model.parts(Batch.of(corpus, members)):
            part_scores[split.title] = {
                name: score(request, corpus, members, space.decide(space.probabilities(logits)))
                for name, logits in parts.items()
            }
    if Split.VALIDATION not in corpus.splits and (out_of_fold := model.out_of_fold()):
        scores[Split.VALIDATION.title] = _cross_validated(request, corpus, out_of_fold)
    classes = corpus.label_names[: corpus.classes]
    fitted = FittedModel(request, corpus.vocabulary, classes, thresholds, model)
    return FitResult(
        fitted, completed, probabilities, chosen, scores, part_scores, validation_state
    )


def _cross_validated(request: TrainRequest, corpus: EncodedCorpus, folds: OutOfFold) -> Score:
    """Its accuracy and baseline are estimates for the pool, whose classes have other sizes."""
    members = corpus.in_graph[folds.nodes]
    labels, groups = corpus.labels[members], corpus.sampling_units(members)
    accuracy, interval = estimate_accuracy(
        folds.predicted == labels, folds.weights, folds.seen, groups
    )
    decisions = corpus.label_space.targets(folds.predicted, corpus.classes)
    return replace(
        score(request, corpus, members, decisions),
        accuracy=accuracy,
        interval=interval,
        baseline=float(np.bincount(labels, folds.weights).max() / folds.weights.sum()),
        protocol=CROSS_VALIDATION,
    )


def _decide(corpus: EncodedCorpus, probabilities: Floats) -> tuple[Thresholds | None, Chosen]:
    if not corpus.label_space.is_multilabel:
        return None, corpus.label_space.decide(probabilities)
    validation = corpus.members(Split.VALIDATION)
    held_out = probabilities[validation], corpus.labels_to_learn(validation)
    at_least_one = bool(corpus.holds(corpus.members(Split.TRAIN)).sum(axis=1).all())
    thresholds = Thresholds.fit(*held_out, at_least_one=at_least_one)
    chosen = thresholds.choose(probabilities)
    chosen[validation] = choose_held_out(
        *held_out, at_least_one=at_least_one, groups=corpus.groups_of(validation)
    )
    return thresholds, chosen


def _scored_splits(request: TrainRequest, corpus: EncodedCorpus) -> Iterator[tuple[Split, Indices]]:
    for split in [Split.VALIDATION] + [Split.TEST] * (not request.protocol.no_test):
        if len(members := corpus.members(split)):
            yield split, members


def _predict(model: Model[Any], corpus: EncodedCorpus, positions: Indices, into: Floats) -> None:
    for start in range(0, len(positions), model.batch_size):
        chunk = positions[start : start + model.batch_size]
        into[chunk] = model.probabilities(Batch.of(corpus, chunk))
