"""Commands that write graphs and runs for other tools."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from textgraph_tui.cli.flags import Force, Json, RunName, ScoredSplit
from textgraph_tui.cli.output import print_json, reporting, say
from textgraph_tui.config.settings import GraphSettings, ReadSettings, ThreadSettings
from textgraph_tui.utils.display import counted


def export_graph(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="DATA, a run, or a file from build-graph.")
    ],
    kind: Annotated[
        Literal["mtx", "edges", "pyg", "graphml", "ind"],
        typer.Option(
            "--format",
            help="Matrix Market, an edge list, PyG tensors, GraphML, or TextGCN's ind.* files.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder.")],
    reading: ReadSettings,
    graph: GraphSettings,
    compute: ThreadSettings,
    self_loops: Annotated[
        bool, typer.Option(help="Link each node to itself, with weight 1.")
    ] = True,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the drawn splits.")] = 0,
    as_json: Json = False,
) -> None:
    """Write the graph for another tool, with a table of its nodes."""
    from textgraph_tui.exports.graph_folder import export_graph
    from textgraph_tui.exports.labelled_graph import LabelledGraph
    from textgraph_tui.utils.files import check_new_folder

    check_new_folder(output)
    with reporting() as report:
        built = LabelledGraph.of(source, reading, graph, seed, compute.thread_count, report)
        manifest = export_graph(built, kind, output, self_loops, seed, report)
    if as_json:
        print_json({"folder": str(output), **manifest})
    else:
        say(
            f"Wrote {output}: {counted(manifest['documents'], 'document')}, "
            f"{counted(manifest['words'], 'word')} and {counted(manifest['edges'], 'edge')}, "
            f"{'with' if manifest['self_loops'] else 'without'} self-loops."
        )


def export_run(
    run: RunName,
    part: Annotated[
        Literal[
            "report",
            "predictions",
            "word-vectors",
            "document-vectors",
            "curves",
            "confusions",
            "vector-map",
            "top-words",
            "attention",
            "replacements",
        ],
        typer.Argument(
            metavar="PART",
            help="report (.html); predictions or top-words (.csv); "
            "word-vectors or document-vectors (.npz, .csv, "
            ".vec); curves, confusions, vector-map, attention or replacements "
            "(.png, .svg, .pdf).",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    split: ScoredSplit = None,
    document: Annotated[str | None, typer.Option(metavar="ID", help="For attention.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a run's HTML report, predictions, vectors or pictures."""
    from textgraph_tui.analysis.scored_run import Review
    from textgraph_tui.exports.run_parts import export_run

    with reporting() as report:
        written = export_run(Review(run), part, output, split, report, document, force)
    if as_json:
        print_json({"file": str(output), "part": part, "holds": written})
    else:
        say(f"Wrote {written} to {output}.")


COMMANDS = (export_graph, export_run)
