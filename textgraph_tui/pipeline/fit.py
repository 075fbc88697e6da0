"""Training a model on a run's stored corpus, and saving what comes of it."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import Progress
from textgraph_tui.labels.metrics import ClassCounts
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.labels.thresholds import Thresholds, choose_held_out
from textgraph_tui.models.base import Model
from textgraph_tui.nn.devices import explaining_gpu_errors
from textgraph_tui.nn.stages import Task
from textgraph_tui.pipeline.vectors import starting_vectors
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import save_arrays
from textgraph_tui.runs.classifier import BATCH_SIZE
from textgraph_tui.runs.record import Score, Status
from textgraph_tui.runs.synonyms import save_synonyms
from textgraph_tui.runs.writer import RunWriter
from textgraph_tui.training.trainer import Trainer
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.files import write_json


def fit_and_score(model: Model[Any], corpus: EncodedCorpus, writer: RunWriter) -> None:
    request = writer.record.request
    task = Task(
        corpus.tokens.select(corpus.in_graph),
        Examples.of(corpus, corpus.members(Split.TRAIN)),
        writer.report,
        corpus.vocabulary,
        partial(corpus.texts, corpus.in_graph),
        partial(starting_vectors, request, corpus, writer.checkpoints, writer.report),
    )
    validation = corpus.members(Split.VALIDATION)
    held_out = Examples.of(corpus, validation) if len(_learnable(corpus)) else None
    with threadpool_limits(request.compute.thread_count), explaining_gpu_errors(request):
        completed = Trainer(model, held_out, writer.report, writer.checkpoints).fit(task)
        writer.note(Progress("Scoring"))
        _finish(model, corpus, writer, completed)


def _learnable(corpus: EncodedCorpus) -> Indices:
    """The validation documents whose labels are among the model's classes."""
    validation = corpus.members(Split.VALIDATION)
    if corpus.label_space.is_multiple:
        return validation
    return validation[corpus.labels[validation] < corpus.classes]


def _finish(model: Model[Any], corpus: EncodedCorpus, writer: RunWriter, completed: bool) -> None:
    request, folder, learnable = writer.record.request, writer.folder, _learnable(corpus)
    if len(learnable):
        model.calibrate(Examples.of(corpus, learnable))
    probabilities = np.empty((len(corpus.ids), corpus.classes), np.float32)
    _predict(model, corpus, corpus.members(Split.VALIDATION), probabilities)
    unrefitted = None
    # With few labels, a refit would hand the model many times as many.
    if completed and len(learnable) and not request.protocol.hides_labels:
        state = model.state_dict()
        try:
            if model.refit(Examples.of(corpus, np.union1d(corpus.members(Split.TRAIN), learnable))):
                unrefitted = state
        except KeyboardInterrupt:
            model.load_state_dict(state)
            completed = False
        del state
    _predict(model, corpus, np.flatnonzero(corpus.splits != Split.VALIDATION), probabilities)
    if not np.isfinite(probabilities).all():
        raise TextgraphError("The model's output is not finite. Lower the learning rate.")
    thresholds, chosen = _decide(corpus, probabilities)
    scores, parts = {}, {}
    for split, members in _scored_splits(request, corpus):
        scores[split.title] = _score(request, corpus, members, chosen[members])
        parts[split.title] = {
            name: _score(request, corpus, members, corpus.label_space.likeliest(logits))
            for name, logits in model.parts(Batch.of(corpus, members)).items()
        }

    writer.withdraw_model()
    if unrefitted:
        # Kept so that a validation document is explained by the weights that scored it.
        save_arrays(folder / layout.VALIDATION_WEIGHTS, unrefitted)
    if model.rewriting:
        save_synonyms(folder, model.rewriting.synonyms)
    save_arrays(folder / layout.WEIGHTS, model.state_dict())
    save_arrays(
        folder / layout.PREDICTIONS,
        {"probabilities": probabilities} | ({"chosen": chosen} if thresholds else {}),
    )
    if thresholds:
        write_json(folder / layout.THRESHOLDS, asdict(thresholds))
    writer.record = replace(
        writer.record,
        status=Status.FINISHED if completed else Status.STOPPED,
        has_model=True,
        validation=scores.get(Split.VALIDATION.title),
        test=scores.get(Split.TEST.title),
        parts={split: each for split, each in parts.items() if each},
        added_words=model.rewriting.added_words if model.rewriting else None,
        findings=model.findings(),
    )


def _decide(corpus: EncodedCorpus, probabilities: Floats) -> tuple[Thresholds | None, Chosen]:
    if not corpus.label_space.is_multiple:
        return None, corpus.label_space.likeliest(probabilities)
    validation = corpus.members(Split.VALIDATION)
    held_out = probabilities[validation], corpus.labels_to_learn(validation)
    at_least_one = bool(corpus.holds(corpus.members(Split.TRAIN)).sum(axis=1).all())
    thresholds = Thresholds.fit(*held_out, at_least_one=at_least_one)
    chosen = thresholds.choose(probabilities)
    chosen[validation] = choose_held_out(*held_out, at_least_one=at_least_one)
    return thresholds, chosen


def _scored_splits(request: TrainRequest, corpus: EncodedCorpus) -> Iterator[tuple[Split, Indices]]:
    for split in [Split.VALIDATION] + [Split.TEST] * (not request.protocol.no_test):
        if len(members := corpus.members(split)):
            yield split, members


def _score(request: TrainRequest, corpus: EncodedCorpus, members: Indices, chosen: Chosen) -> Score:
    actual, predicted = corpus.holds(members), csr_array(chosen, dtype=np.int64)
    predicted.resize(actual.shape)
    counts = ClassCounts.of(actual, predicted)
    accuracy = float(np.mean((actual != predicted).sum(axis=1) == 0))
    micro_f1 = counts.micro_f1 if corpus.label_space.is_multiple else None
    was_read = request.spec.transductive and corpus.nodes[members[0]] != NO_NODE
    protocol = "transductive" if was_read else "inductive"
    return Score(accuracy, counts.macro_f1, len(members), protocol, micro_f1)


def _predict(
    model: Model[Any], corpus: EncodedCorpus, positions: Indices, into: NDArray[np.float32]
) -> None:
    for start in range(0, len(positions), BATCH_SIZE):
        chunk = positions[start : start + BATCH_SIZE]
        into[chunk] = model.probabilities(Batch.of(corpus, chunk))
