"""From a corpus to a saved, scored run."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus import checks
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.source import Source, checksum
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, Progress, Report, ignore
from textgraph_tui.models.base import Model, create_model
from textgraph_tui.nn.devices import choose_device, explaining_gpu_errors
from textgraph_tui.pipeline.encode import encode
from textgraph_tui.pipeline.encoders import (
    check_same_encoder,
    encoder_warnings,
    pinned_encoder,
    resolve_encoder,
    with_encoder_details,
)
from textgraph_tui.pipeline.fit import fit_and_score
from textgraph_tui.pipeline.memory_check import check_memory_to_train
from textgraph_tui.pipeline.vectors import describe_vectors, keep_pretrained, resolve_vectors
from textgraph_tui.runs.folders import can_resume, check_vacant, find_run, new_run_folder
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.runs.stored_corpus import load_corpus, save_corpus
from textgraph_tui.runs.writer import RunWriter, library_versions


def train(
    request: TrainRequest, folder: Path | None = None, report: Report = ignore
) -> tuple[Path, RunRecord]:
    """Train, score and save. An interrupted run keeps its best weights, and is `stopped`.

    The folder is made only once the input is known to be good.
    """
    started, spec = time.monotonic(), request.spec
    folder = folder or new_run_folder(request.data, spec.name)
    check_vacant(folder)
    request.check_used_by([request.model])
    source = Source(request.data, request.reading, report, required=("text", "label"))
    request = replace(
        request,
        data=source.data,
        settings=request.model_settings,
        reading=source.settings,
        graph=request.graph_for(source.preset),
        words=resolve_vectors(request),
        encoder=resolve_encoder(request),
    )
    report(Progress(f"Reading {source.name}"))
    documents = source.read()
    corpus, pretrained = encode(documents, request, report)
    model = _ready_model(request, corpus, report)
    record = RunRecord(
        request,
        corpus=source.name,
        checksum=checksum(documents),
        device=model.context.device,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        versions=library_versions(),
        multi_label=corpus.label_space.is_multiple,
        vectors=describe_vectors(request, corpus, pretrained),
    )
    record = with_encoder_details(record, model.encoder_details)

    writer = RunWriter(folder, record, started, report)
    with writer.recording():
        for warning in (
            *checks.label_warnings(documents, corpus.splits),
            *checks.wordless_warning(documents, corpus.tokens.lengths + corpus.unknown),
            *encoder_warnings(model.encoder_details),
        ):
            writer.report(Notice(warning))
        if pretrained:
            keep_pretrained(request, corpus, pretrained, writer.checkpoints)
        save_corpus(corpus, folder, documents)
        del documents, corpus, pretrained
        fit_and_score(model, load_corpus(folder, request.graph.recipe), writer)
    return folder, writer.record


def resume(
    run: str | Path, compute: ComputeSettings | None = None, report: Report = ignore
) -> tuple[Path, RunRecord]:
    """Go on with a run that was stopped or killed. It needs neither its data nor its vectors."""
    started, folder = time.monotonic(), find_run(run)
    record = RunRecord.load(folder)
    if record.status in (Status.FINISHED, Status.RUNNING):
        raise InputError(f"The run {run} is {record.status}, so there is nothing to resume.")
    if not can_resume(folder):
        raise InputError(
            f"The run {run} ended before it had stored its corpus. "
            f"Train it again with: {record.request.command_line}"
        )
    request = replace(record.request, compute=_hardware(record.request.compute, compute))
    corpus = load_corpus(folder, request.graph.recipe)
    model = _ready_model(replace(request, encoder=pinned_encoder(record)), corpus, report)
    check_same_encoder(record, model.encoder_details)

    record = replace(
        record, request=request, device=model.context.device, status=Status.RUNNING, cause=None
    )
    writer = RunWriter(folder, record, started, report, resuming=True)
    with writer.recording():
        fit_and_score(model, corpus, writer)
    return folder, writer.record


def _hardware(before: ComputeSettings, given: ComputeSettings | None) -> ComputeSettings:
    """A run keeps to the CPU if it was told to. The GPU that it was given may be gone."""
    given = given or ComputeSettings()
    device = "cpu" if (before.device, given.device) == ("cpu", "auto") else given.device
    return ComputeSettings(given.threads or before.threads, device)


def _ready_model(request: TrainRequest, corpus: EncodedCorpus, report: Report) -> Model[Any]:
    device = choose_device(request, report)
    model = create_model(request, corpus, device)
    report(Progress("Preparing the model"))
    with explaining_gpu_errors(request):
        model.check_ready(corpus)
    check_memory_to_train(model, request, corpus)
    return model
