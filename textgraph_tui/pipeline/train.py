"""From a corpus to a scored run, in a folder or in memory."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.errors import InputError
from textgraph_tui.events import Event, Listener, Notice, silent
from textgraph_tui.models.base import Model
from textgraph_tui.pipeline.encoders import check_same_encoder, pinned_encoder
from textgraph_tui.pipeline.prepare import prepare, ready_model
from textgraph_tui.pipeline.vectors import initial_vectors, uses_pretrained
from textgraph_tui.runs.folders import can_resume, check_vacant, find_run, new_run_folder
from textgraph_tui.runs.in_memory import InMemoryRun
from textgraph_tui.runs.journal import Entry
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.runs.stored_corpus import open_corpus, save_corpus
from textgraph_tui.runs.writer import RunWriter, save_result, with_result
from textgraph_tui.training.fit import fit_and_score
from textgraph_tui.utils.system_memory import own_peak_bytes


def train(
    request: TrainRequest,
    folder: Path | None = None,
    report: Listener = silent,
    rows: Rows | None = None,
) -> tuple[Path, RunRecord]:
    """Train, score and save. An interrupted run keeps its best weights, and is `stopped`.

    Args:
        folder: By default a new one among the user's runs. It is made once the input is read.
        rows: A corpus in memory, to take the place of `request.data`.

    Returns:
        The run's folder and its record.
    """
    started = time.monotonic()
    folder = folder or new_run_folder(request.data, request.spec.name)
    check_vacant(folder)
    with prepare(request, rows, report) as prepared:
        writer = RunWriter(folder, prepared.record, started, report)
        with writer.recording():
            for warning in prepared.warnings:
                writer.report(Notice(warning))
            if prepared.pretrained_vectors is not None:
                writer.checkpoints.save_word_vectors(prepared.pretrained_vectors)
            save_corpus(prepared.corpus, folder, prepared.documents)
            # From here on the texts are read from the folder, when a model asks for them.
            del prepared.documents, prepared.corpus, prepared.pretrained_vectors
            corpus, _ = open_corpus(folder, writer.record.request)
            _fit_and_save(prepared.model, corpus, writer)
    return folder, writer.record


def train_in_memory(request: TrainRequest, rows: Rows) -> InMemoryRun:
    """`train` with no folder, and so with no checkpoints."""
    started, journal = time.monotonic(), []

    def note(event: Event) -> None:
        journal.append(Entry.now(event, time.monotonic() - started))

    with prepare(request, rows, note) as prepared:
        request, corpus = prepared.record.request, prepared.corpus
        vectors = partial(initial_vectors, request, corpus, prepared.pretrained_vectors, note)
        result = fit_and_score(prepared.model, request, corpus, vectors, note)
    record = replace(
        with_result(prepared.record, result),
        seconds=round(time.monotonic() - started, 3),
        peak_memory=own_peak_bytes(),
    )
    return InMemoryRun(record, journal, prepared.documents, corpus, result)


def resume(
    run: str | Path, compute: ComputeSettings | None = None, report: Listener = silent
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
    corpus, _ = open_corpus(folder, request)
    with ready_model(replace(request, encoder=pinned_encoder(record)), corpus, report) as model:
        check_same_encoder(record, model.encoder_details)
        record = replace(
            record, request=request, device=model.context.device, status=Status.RUNNING, cause=None
        )
        writer = RunWriter(folder, record, started, report, resuming=True)
        with writer.recording():
            _fit_and_save(model, corpus, writer)
    return folder, writer.record


def _fit_and_save(model: Model[Any], corpus: EncodedCorpus, writer: RunWriter) -> None:
    request, checkpoints = writer.record.request, writer.checkpoints
    pretrained = checkpoints.load_word_vectors() if uses_pretrained(request) else None
    vectors = partial(initial_vectors, request, corpus, pretrained, writer.report)
    result = fit_and_score(model, request, corpus, vectors, writer.report, checkpoints)
    writer.withdraw_model()
    checksums = save_result(result, writer.folder)
    writer.record = replace(with_result(writer.record, result), file_checksums=checksums)


def _hardware(before: ComputeSettings, given: ComputeSettings | None) -> ComputeSettings:
    """The hardware that a resumed run uses.

    A run keeps to the CPU if it was told to. The GPU that it was given may be gone.
    """
    given = given or ComputeSettings()
    device = "cpu" if (before.device, given.device) == ("cpu", "auto") else given.device
    return ComputeSettings(given.threads or before.threads, device)
