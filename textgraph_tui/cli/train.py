"""Commands that make runs and list them."""

import os
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.flags import DATA_ARGUMENT, Json, RunName, key_and_value
from textgraph_tui.cli.output import print_json, print_table, reporting, say, warn
from textgraph_tui.config.catalog import DEFAULT_MODEL, MODELS, find_model
from textgraph_tui.config.ignoring import IgnoreSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
    VectorSettings,
)
from textgraph_tui.config.supervision import SupervisionSettings
from textgraph_tui.errors import INTERRUPTED, InputError
from textgraph_tui.utils.display import duration, percent, percent_range
from textgraph_tui.utils.startup import starting_up

if TYPE_CHECKING:
    from textgraph_tui.runs.record import RunRecord


def models(as_json: Json = False) -> None:
    """List the models, with their settings and defaults."""
    if as_json:
        print_json(
            [
                {
                    "name": spec.name,
                    "summary": spec.summary,
                    "paper": spec.paper,
                    "default": spec.name == DEFAULT_MODEL,
                    "transductive": spec.transductive,
                    "uses_vectors": spec.uses_vectors,
                    "uses_encoder": spec.uses_encoder,
                    "multi_label": True,
                    "settings": asdict(spec.settings()),
                }
                for spec in MODELS.values()
            ]
        )
        return
    for spec in MODELS.values():
        say(f"{spec.name}{' (default)' * (spec.name == DEFAULT_MODEL)}: {spec.summary}")
        if spec.paper:
            say(f"  {spec.paper}")
        for option in spec.settings.options():
            default = "" if option.default is None else f"={option.default}"
            say(f"    {option.name + default:<24}{option.help}")
        say()
    say("Change a setting with: textgraph train DATA --model NAME --set KEY=VALUE")


def train(
    data: Annotated[str | None, DATA_ARGUMENT] = None,
    *,
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", help=f"See `textgraph models`. Default: {DEFAULT_MODEL}."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new folder for the run.")
    ] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A model's setting.")
    ] = None,
    resumed: Annotated[
        str | None,
        typer.Option(
            "--resume", metavar="RUN", help="Go on with a run that was stopped or killed."
        ),
    ] = None,
    words: VectorSettings,
    encoder: EncoderSettings,
    supervision: SupervisionSettings,
    protocol: ProtocolSettings,
    reading: ReadSettings,
    ignored: IgnoreSettings,
    graph: GraphSettings,
    compute: ComputeSettings,
    as_json: Json = False,
) -> None:
    """Train a model, score it and save the run.

    Ctrl-C stops early and keeps the best weights so far.
    """
    groups = (words, encoder, supervision, protocol, reading, ignored, graph)
    if resumed is None and data is None:
        raise InputError("DATA is missing. Give a file or a known corpus, or --resume RUN.")
    if resumed is not None and (
        any([data, model, output, assignments]) or any(group.changed() for group in groups)
    ):
        raise InputError(
            "--resume goes on with the run's own data and settings. "
            "Beside it, give only --threads, --device or --json."
        )
    name = model or DEFAULT_MODEL
    spec = find_model(name)
    settings = spec.parse_settings(dict(map(key_and_value, assignments or [])))
    if "torch" not in sys.modules:
        for variable, value in spec.environment.items():
            os.environ.setdefault(variable, value)
    with starting_up():
        from textgraph_tui.pipeline.train import resume, train
        from textgraph_tui.runs.folders import can_resume, remember_run
        from textgraph_tui.runs.record import Status

    with reporting() as report:
        if resumed is not None:
            folder, record = resume(resumed, compute, report)
        else:
            request = TrainRequest(
                str(data),
                name,
                settings,
                reading,
                graph,
                protocol,
                compute,
                words,
                encoder,
                supervision,
                ignored,
            )
            if output:
                remember_run(output)
            folder, record = train(request, output, report)
    for warning in record.score_warnings:
        warn(warning)
    if as_json:
        print_json(record.summary(folder))
    else:
        _print_outcome(record)
        if record.has_model:
            say(f"Saved. Look into it with: textgraph tui {shlex.quote(str(folder))}")
        if record.status is Status.STOPPED and can_resume(folder):
            say(f"Go on with: textgraph train --resume {shlex.quote(str(folder))}")
    if record.status is Status.STOPPED:
        raise typer.Exit(INTERRUPTED)


def _print_outcome(record: "RunRecord") -> None:
    seconds = duration(record.seconds or 0)
    say(f"{record.request.model} on {record.corpus}: {record.status} in {seconds}.")
    for remark in record.remarks:
        say(remark)
    scores = []
    for split, score in record.shown_scores.items():
        parts = record.parts.get(split, {}).items()
        scores += [(split, score), *((f"{split}, {name} alone", each) for name, each in parts)]
    if not scores:
        return
    # The interval and the baseline stand beside the accuracy, which they belong to.
    accuracy = [">Micro-F1", ">Subset accuracy"] if record.multi_label else [">Accuracy"]
    print_table(
        ["Split", ">Documents", *accuracy, ">95% interval", ">Majority", ">Macro-F1", "Protocol"],
        (
            (
                title,
                f"{each.documents:,}",
                *[percent(each.micro_f1, 2)] * record.multi_label,
                percent(each.accuracy, 2),
                percent_range(each.interval),
                percent(each.baseline),
                percent(each.macro_f1, 2),
                each.protocol,
            )
            for title, each in scores
        ),
    )
    split, headline = list(record.scores.items())[-1]
    say(f"The {split} macro-F1 has a 95% interval of {percent_range(headline.macro_f1_interval)}.")
    for note in record.score_notes:
        say(note)


def runs(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FOLDER]",
            exists=True,
            file_okay=False,
            help="List only this folder's runs, such as a sweep's.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the saved runs, newest first."""
    from textgraph_tui.runs.folders import list_runs, runs_folder

    with reporting() as report:
        found = list_runs(folder, report)
    if as_json:
        print_json([record.summary(path) for path, record in found])
    elif found:
        print_table(
            [
                "Run",
                "Status",
                ">Validation",
                ">Test",
                ">95% interval",
                ">Majority",
                "Test protocol",
                "Model",
                "Corpus",
            ],
            (
                (
                    path.name if path.parent == (folder or runs_folder()) else path,
                    record.status,
                    percent(record.validation.headline if record.validation else None),
                    percent(record.test.headline if record.test else None),
                    percent_range(record.test.headline_interval if record.test else None),
                    percent(
                        record.test.baseline if record.test and not record.multi_label else None
                    ),
                    record.test.protocol if record.test else "",
                    record.request.model,
                    record.corpus,
                )
                for path, record in found
            ),
        )
    else:
        say(f"There are no runs in {folder or runs_folder()}. Make one with: textgraph train pydoc")


def stop(run: RunName) -> None:
    """Ask a run to stop training and keep its best weights."""
    from textgraph_tui.runs.folders import find_run
    from textgraph_tui.runs.journal import is_being_written, request_stop

    folder = find_run(run)
    if not is_being_written(folder):
        raise InputError(f"The run {run} is not training. See `textgraph runs`.")
    request_stop(folder)


COMMANDS = (models, train, stop, runs)
