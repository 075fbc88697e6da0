"""Training a classifier, stopping and resuming that, and training again after corrections."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from textgraph_tui.analysis.compare import Comparison, compare
from textgraph_tui.analysis.corrections import retraining_request
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.api.inputs import (
    Data,
    RunLike,
    StrPath,
    as_path,
    name_and_rows,
    named_inputs,
    open_run,
    run_path,
)
from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    GraphSettings,
    IgnoreSettings,
    ProtocolSettings,
    ReadSettings,
)
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, Progress, warn_of_notices
from textgraph_tui.pipeline import train as training
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.folders import remember_run, stop_run
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.runs.run import Run


def train(
    data: Data,
    model: str = DEFAULT_MODEL,
    settings: Mapping[str, Value] | None = None,
    *,
    output: StrPath | None = None,
    reading: ReadSettings | None = None,
    graph: GraphSettings | None = None,
    protocol: ProtocolSettings | None = None,
    compute: ComputeSettings | None = None,
    vectors: StrPath | None = None,
    encoder: StrPath | None = None,
    classes: StrPath | None = None,
    links: StrPath | None = None,
    ignored: IgnoreSettings | None = None,
    report: Listener = warn_of_notices,
) -> Classifier:
    """Train, score and save a run. Ctrl-C saves the best weights so far, and is then raised.

    Args:
        data: A file, a folder of classes, a known corpus's name, the documents themselves, a
            pandas or Polars frame, or a Hugging Face dataset.
        model: A name from `textgraph models`.
        settings: The model's hyperparameters, as `--set` takes them.
        output: The run's folder. By default it is a new one, which `textgraph runs` lists.
        reading: The format, encoding and columns, where they are not to be found automatically.
        graph: The tokeniser, vocabulary and edge weights.
        protocol: The seed, and how documents are split and labels hidden.
        compute: The device and the number of threads.
        vectors: Word vectors, as `--vectors` takes them.
        encoder: A name on the Hugging Face Hub, a folder or a run.
        classes: A file of class names, as `--classes` takes it. With it, no label is needed.
        links: A file of links between documents, as `--links` takes it.
        ignored: Words and patterns that the model removes from every text, new ones too.
        report: Called with each event. By default, notices become warnings.

    Returns:
        The classifier. Its scores are in `.run.record`.
    """
    name, rows = name_and_rows(data)
    groups = reading, graph, protocol, compute, ignored
    inputs = named_inputs(vectors, encoder, classes, links)
    request = TrainRequest.of(name, *groups, *inputs, model=model, settings=settings)
    return Classifier(_train(request, output, report, rows), compute)


def resume(
    run: RunLike, *, compute: ComputeSettings | None = None, report: Listener = warn_of_notices
) -> Classifier:
    """Go on with a run that was stopped or killed, as `train --resume` does."""
    return Classifier(_finished(*training.resume(run_path(run), compute, report)), compute)


def stop(run: RunLike) -> None:
    """Ask a run that another process is training to stop, and to keep its best weights."""
    stop_run(run_path(run))


@dataclass(frozen=True)
class Retrained:
    """The new run, and its comparison with the old one if they share held-out documents."""

    folder: Path
    record: RunRecord
    comparison: Comparison | None


def retrain(
    run: RunLike,
    *,
    output: StrPath | None = None,
    compute: ComputeSettings | None = None,
    report: Listener = warn_of_notices,
) -> Retrained:
    """Train a run's model on its corrected corpus, with the same settings and splits.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        output: A new folder for the new run. By default it goes among the user's runs.
        compute: Threads and device. By default, the old run's.
        report: Called with each event of the training.

    Returns:
        The new run, and its comparison with the old one.
    """
    before = open_run(run)
    report(Progress("Applying the corrections"))
    request = retraining_request(before.run)
    if compute and compute.changed():
        request = replace(request, compute=compute)
    after = _train(request, output, report)
    try:
        return Retrained(after.folder, after.record, compare(before, ScoredRun(after)))
    except InputError as error:
        report(Notice(str(error)))
        return Retrained(after.folder, after.record, None)


def _train(
    request: TrainRequest, output: StrPath | None, report: Listener, rows: Rows | None = None
) -> Run:
    if folder := as_path(output):
        remember_run(folder)
    return _finished(*training.train(request, folder, report, rows))


def _finished(folder: Path, record: RunRecord) -> Run:
    if record.status is Status.STOPPED:
        raise KeyboardInterrupt
    return Run(folder)
