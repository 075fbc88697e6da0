"""The command that serves a model over HTTP."""

from typing import Annotated

import typer

from textgraph_tui.cli.flags import ModelName, Top
from textgraph_tui.cli.output import warn, warn_of_notice
from textgraph_tui.config.prediction import AbstentionSettings, ServerSettings
from textgraph_tui.config.settings import ComputeSettings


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
