"""The commands that train: models, train, stop and retrain."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.evaluate import print_levels
from textgraph_tui.cli.flags import DATA_ARGUMENT, Json, RunName, key_and_value
from textgraph_tui.cli.output import print_json, print_table, reporting, say, warn
from textgraph_tui.config.catalog import DEFAULT_MODEL, MODELS
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    IgnoreSettings,
    ProtocolSettings,
    ReadSettings,
    SupervisionSettings,
    VectorSettings,
)
from textgraph_tui.errors import INTERRUPTED, InputError
from textgraph_tui.utils.display import duration, percent, percent_range
from textgraph_tui.utils.startup import starting_up

if TYPE_CHECKING:
    from textgraph_tui.runs.record import RunRecord
    from textgraph_tui.training.scores import Score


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
        title = f"{spec.name} (default)" if spec.name == DEFAULT_MODEL else spec.name
        say(f"{title}: {spec.summary}")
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
    settings = dict(map(key_and_value, assignments or []))
    model = model or DEFAULT_MODEL
    request = TrainRequest.of(str(data), *groups, compute, model=model, settings=settings)
    with starting_up():
        from textgraph_tui.pipeline.train import resume, train
        from textgraph_tui.runs.folders import can_resume, remember_run
        from textgraph_tui.runs.record import Status

    with reporting() as report:
        if resumed is not None:
            folder, record = resume(resumed, compute, report)
        else:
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
    split, headline = list(record.scores.items())[-1]
    print_table(
        ["Split", ">Documents", *_measures(headline), "Protocol"],
        (
            (title, f"{each.documents:,}", *_measures(each).values(), each.protocol)
            for title, each in scores
        ),
    )
    if headline.is_skewed:
        say(
            "The classes are very unequal, so macro-F1 comes first: always predicting the largest "
            f"has an accuracy of {percent(headline.baseline)}."
        )
    else:
        interval = percent_range(headline.macro_f1_interval)
        say(f"The {split} macro-F1 has a 95% interval of {interval}.")
    print_levels(headline.levels)
    for note in record.score_notes:
        say(note)


def _measures(score: "Score") -> dict[str, str]:
    """A score's cells by their titles. The interval and the baseline follow what they belong to."""
    accuracy, macro_f1 = percent(score.accuracy, 2), percent(score.macro_f1, 2)
    if score.is_skewed:
        return {
            ">Macro-F1": macro_f1,
            ">95% interval": percent_range(score.macro_f1_interval),
            ">Majority": percent(score.macro_f1_baseline),
            ">Accuracy": accuracy,
        }
    cells = {">Accuracy": accuracy}
    if score.micro_f1 is not None:
        cells = {">Micro-F1": percent(score.micro_f1, 2), ">Subset accuracy": accuracy}
    return cells | {
        ">95% interval": percent_range(score.interval),
        ">Majority": percent(score.baseline),
        ">Macro-F1": macro_f1,
    }


def stop(run: RunName) -> None:
    """Ask a run to stop training and keep its best weights."""
    from textgraph_tui.runs.folders import stop_run

    stop_run(run)


def retrain(
    run: RunName,
    compute: ComputeSettings,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new folder for the new run.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train again on the corrected corpus, and compare the two runs."""
    from textgraph_tui.api.train import retrain

    with reporting() as report:
        done = retrain(run, output=output, compute=compute, report=report)
    for warning in done.record.score_warnings:
        warn(warning)
    if as_json:
        print_json(done.record.summary(done.folder) | {"comparison": done.comparison})
        return
    if done.comparison:
        print_table(["", "Before", "After"], done.comparison.rows())
        say("\n".join([done.comparison.conclusion, *done.comparison.notes]))
    for note in done.record.score_notes:
        say(note)
    say(f"Saved. Look into it with: textgraph tui {shlex.quote(str(done.folder))}")
