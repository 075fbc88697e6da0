"""The commands that put a model into service."""

from pathlib import Path
from typing import Annotated

import typer

from textgraph_tui.cli.flags import Force, Json, ModelName, RunName, Top
from textgraph_tui.cli.output import print_json, reporting, say, warn, warn_of_notice
from textgraph_tui.config.prediction import AbstentionSettings, ServerSettings
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.utils.display import percent


def export_model(
    run: RunName,
    output: Annotated[Path, typer.Option("--output", "-o", help="Such as model.safetensors.")],
    compute: ComputeSettings,
    max_size: Annotated[
        float | None,
        typer.Option(metavar="MB", help="Prune the default model until the file is no larger."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a run's model to one file, with no training text and no pickle."""
    from textgraph_tui.deployment.model_export import MEGABYTE, export_model
    from textgraph_tui.runs.classifier import Classifier
    from textgraph_tui.runs.run import Run

    with reporting() as report:
        classifier = Classifier(Run(run), compute, report)
        exported = export_model(classifier, output, max_size, report, force)
    if as_json:
        print_json(exported.to_dict())
        return
    form = "pruned and quantised" if exported.card.quantized else "unchanged"
    say(f"Wrote {output}: {exported.size / MEGABYTE:.2f} MB, with the weights {form}.")
    if cost := exported.card.cost:
        say(
            f"On {cost.documents:,} {cost.split} documents, given as new text, the accuracy goes "
            f"from {percent(cost.accuracy_before, 2)} to {percent(cost.accuracy_after, 2)}, and "
            f"{percent(cost.agreement, 2)} of the predictions are unchanged."
        )
    elif exported.card.quantized:
        say(
            "The run has no held-out documents to measure the cost on. `evaluate` can, on new ones."
        )


def serve(
    run: ModelName,
    server: ServerSettings,
    abstention: AbstentionSettings,
    compute: ComputeSettings,
    top: Top = 0,
    token: Annotated[
        str | None,
        typer.Option(
            envvar="TEXTGRAPH_TOKEN", help="A secret that requests must send as a bearer token."
        ),
    ] = None,
) -> None:
    """Answer POST /predict, POST /explain and GET /health over HTTP."""
    from textgraph_tui.runs.classifier import load_model
    from textgraph_tui.server.serving import serve

    model = load_model(run, compute, warn_of_notice)
    if rationale := model.abstention(abstention).rationale:
        warn(rationale, heading="Note")
    serve(
        model,
        server,
        abstention=abstention,
        top=top,
        token=token,
        report=warn_of_notice,
        on_ready=lambda url: warn(f"{url} (the API is described at /docs)", heading="Listening"),
    )


COMMANDS = (export_model, serve)
