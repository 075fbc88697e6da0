"""From a corpus to a saved, scored run."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from textgraph_tui.classifier import BATCH_SIZE
from textgraph_tui.corpus import checks
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.pretrained import Pretrained
from textgraph_tui.corpus.source import Source, checksum
from textgraph_tui.corpus.tokens import Indices
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import Notice, Progress, Report, ignore
from textgraph_tui.models.base import Batch, Examples, Model, Task, create_model
from textgraph_tui.models.devices import choose_device
from textgraph_tui.pipeline.encode import encode
from textgraph_tui.pipeline.vectors import describe_vectors, resolve_vectors, starting_vectors
from textgraph_tui.request import TrainRequest
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import save_arrays
from textgraph_tui.runs.folders import check_vacant, new_run_folder
from textgraph_tui.runs.record import RunRecord, Score, Status
from textgraph_tui.runs.stored_corpus import NO_NODE, DocumentStore, EncodedCorpus
from textgraph_tui.runs.writer import RunWriter, library_versions
from textgraph_tui.scores import ClassCounts
from textgraph_tui.trainer import Trainer


def train(
    request: TrainRequest, folder: Path | None = None, report: Report = ignore
) -> tuple[Path, RunRecord]:
    """Train, score and save. An interrupted run keeps its best weights, and is `stopped`.

    The folder is made only once the input is known to be good.
    """
    started = time.monotonic()
    folder = folder or new_run_folder(request.data, request.spec.name)
    check_vacant(folder)
    source = Source(request.data, request.reading, report, required=("text", "label"))
    request = replace(
        request,
        data=str(source.path or source.name),
        settings=request.model_settings,
        graph=request.graph.resolved(source.preset if request.spec.paper else None),
        words=resolve_vectors(request),
    )
    report(Progress(f"Reading {source.name}"))
    documents = list(source)
    corpus, pretrained = encode(documents, request, report)
    device = choose_device(request.compute.device, request.spec)
    model = create_model(request, corpus.classes, device)
    model.check_ready()
    record = RunRecord(
        request,
        corpus=source.name,
        checksum=checksum(documents),
        device=device,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        versions=library_versions(),
        vectors=describe_vectors(request, corpus, pretrained),
    )

    writer = RunWriter(folder, record, started, report)
    with writer.recording():
        for warning in (
            *checks.label_warnings(documents, corpus.splits),
            *checks.wordless_warning(documents, corpus.tokens.lengths + corpus.unknown),
        ):
            writer.report(Notice(warning))
        corpus.save(folder, documents)
        del documents
        task = _task(corpus, pretrained, writer)
        with threadpool_limits(request.compute.thread_count):
            _fit_and_score(model, task, corpus, writer)
    return folder, writer.record


def _task(corpus: EncodedCorpus, pretrained: Pretrained | None, writer: RunWriter) -> Task:
    def graph_texts() -> list[str]:
        documents = DocumentStore(writer.folder).all()
        return [documents[position].text for position in corpus.in_graph]

    return Task(
        corpus.tokens.select(corpus.in_graph),
        Examples.of(corpus, corpus.members(Split.TRAIN)),
        writer.report,
        corpus.vocabulary,
        graph_texts,
        partial(starting_vectors, writer.record.request, corpus, pretrained, writer.report),
    )


def _fit_and_score(model: Model[Any], task: Task, corpus: EncodedCorpus, writer: RunWriter) -> None:
    request, folder = writer.record.request, writer.folder
    training, validation = corpus.members(Split.TRAIN), corpus.members(Split.VALIDATION)
    learnable = validation[corpus.labels[validation] < corpus.classes]
    held_out = Examples.of(corpus, validation) if len(learnable) else None
    completed = Trainer(model, held_out, writer.report).fit(task)

    writer.note(Progress("Scoring"))
    if len(learnable):
        model.calibrate(Examples.of(corpus, learnable))
    probabilities = np.empty((len(corpus.ids), corpus.classes), np.float32)
    _predict(model, corpus, validation, probabilities)
    # With few labels, a refit would hand the model many times as many.
    if completed and len(learnable) and not request.protocol.hides_labels:
        # Kept so that a validation document is explained by the weights that scored it.
        unrefitted = model.state()
        if model.refit(Examples.of(corpus, np.union1d(training, learnable))):
            save_arrays(folder / layout.VALIDATION_WEIGHTS, unrefitted)
    _predict(model, corpus, np.flatnonzero(corpus.splits != Split.VALIDATION), probabilities)
    if not np.isfinite(probabilities).all():
        raise TextgraphError("The model's output is not finite. Lower the learning rate.")
    save_arrays(folder / layout.WEIGHTS, model.state())
    save_arrays(folder / layout.PREDICTIONS, {"probabilities": probabilities})

    def score(split: Split) -> Score | None:
        if not len(members := corpus.members(split)):
            return None
        predicted = probabilities[members].argmax(axis=1)
        counts = ClassCounts.of(corpus.labels[members], predicted, len(corpus.label_names))
        was_read = request.spec.transductive and corpus.nodes[members[0]] != NO_NODE
        protocol = "transductive" if was_read else "inductive"
        return Score(counts.accuracy, counts.macro_f1, len(members), protocol)

    writer.record = replace(
        writer.record,
        status=Status.FINISHED if completed else Status.STOPPED,
        has_model=True,
        validation=score(Split.VALIDATION),
        test=None if request.protocol.no_test else score(Split.TEST),
    )


def _predict(
    model: Model[Any], corpus: EncodedCorpus, positions: Indices, into: NDArray[np.float32]
) -> None:
    for start in range(0, len(positions), BATCH_SIZE):
        chunk = positions[start : start + BATCH_SIZE]
        into[chunk] = model.probabilities(Batch.of(corpus, chunk))
