"""The command that makes the papers' tables."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.flags import Json, ReportOnly, Seeds, items
from textgraph_tui.cli.output import print_json, print_markdown, print_table, reporting, say
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ClusterSettings,
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
    VectorSettings,
)
from textgraph_tui.utils.display import duration

if TYPE_CHECKING:
    from textgraph_tui.experiments.reproduction import Result

_HEADER = (
    *("Corpus", "Model", ">Accuracy", ">Spread", ">Seeds", ">Published"),
    *(">Time", ">Memory", "Protocol", "Vectors", "By seed"),
)


class Format(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    JSON = "json"


def reproduce(
    *,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", help="Repeat it, or use commas. Default: all."),
    ] = None,
    corpora: Annotated[
        list[str] | None,
        typer.Option("--corpus", help="Names or files. Default: the papers' five."),
    ] = None,
    seeds: Seeds = 3,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="The folder that keeps the runs."),
    ] = None,
    report_only: ReportOnly = False,
    style: Annotated[Format, typer.Option("--format", help="How to print it.")] = Format.TABLE,
    words: VectorSettings,
    encoder: EncoderSettings,
    protocol: ProtocolSettings,
    reading: ReadSettings,
    graph: GraphSettings,
    compute: ComputeSettings,
    cluster: ClusterSettings,
    as_json: Json = False,
) -> None:
    """Train models on corpora with several seeds, and set the scores beside the published ones.

    Finished runs are kept, so the same command goes on from where it was stopped.
    """
    from textgraph_tui.experiments.reproduction import (
        STANDARD_CORPORA,
        all_rows,
        fill,
        find_row,
        plan,
    )
    from textgraph_tui.utils.paths import home

    rows = [find_row(name) for name in items(models) or all_rows()]
    common = TrainRequest.of("", reading, graph, protocol, compute, words, encoder)
    folder = output or home() / "reproduce"
    cells = plan(rows, items(corpora) or STANDARD_CORPORA, common, seeds, folder)
    if not report_only:
        with reporting() as report:
            fill(cells, cluster, report)
    results = [cell.result() for cell in cells]
    if as_json or style is Format.JSON:
        print_json(results)
    else:
        printer = print_markdown if style is Format.MARKDOWN else print_table
        printer(_HEADER, map(_line, results))
        if any(each.published and not each.published_confirmed for each in results):
            say("\n† Not checked against the paper.")
    if any(each.failure for each in results):
        raise typer.Exit(1)


def _line(result: "Result") -> list[str]:
    published = "–" if result.published is None else f"{100 * result.published:.2f}"
    if result.published and not result.published_confirmed:
        published += "†"
    names = [Path(result.corpus).name, result.model]
    if result.mean is None:
        return [*names, "failed" if result.failure else "not run", "", "0", published, *[""] * 5]
    by_seed = zip(result.seeds, result.accuracies, strict=True)
    return [
        *names,
        f"{100 * result.mean:.2f}",
        "–" if result.spread is None else f"±{100 * result.spread:.2f}",
        str(len(result.seeds)),
        published,
        duration(result.seconds or 0),
        f"{(result.peak_memory or 0) / 1e9:.1f} GB",
        result.protocol or "",
        result.vectors or result.encoder or "none",
        ", ".join(f"{seed}: {100 * each:.2f}" for seed, each in by_seed),
    ]
