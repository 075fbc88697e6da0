"""The export commands: a graph, a run's parts, its model and its corrected corpus."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from textgraph_tui.cli.flags import Answers, Force, Json, RunName, ScoredSplit, open_run
from textgraph_tui.cli.output import print_json, reporting, say, warn
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import (
    ComputeSettings,
    GraphSettings,
    ReadSettings,
    ThreadSettings,
)
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, percent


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
    from textgraph_tui.exports.graph_formats import export_graph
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
    from textgraph_tui.exports.run_parts import export_run

    with reporting() as report:
        written = export_run(open_run(run), part, output, split, report, document, force)
    if as_json:
        print_json({"file": str(output), "part": part, "holds": written})
    else:
        say(f"Wrote {written} to {output}.")


def export_model(
    run: RunName,
    output: Annotated[Path, typer.Option("--output", "-o", help="Such as model.safetensors.")],
    abstention: AbstentionSettings,
    compute: ComputeSettings,
    max_size: Annotated[
        float | None,
        typer.Option(metavar="MB", help="Prune the default model until the file is no larger."),
    ] = None,
    quantize_encoder: Annotated[
        bool,
        typer.Option("--quantize-encoder", help="Hold its encoder in eight bits: small and fast."),
    ] = False,
    without_encoder: Annotated[
        bool,
        typer.Option(
            "--without-encoder", help="Distil the run into a words-only model, which is far faster."
        ),
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a run's model to one file, with no training text and no pickle.

    The file keeps to the operating point that is given here, unless it is given another.
    """
    from textgraph_tui.deployment.model_export import MEGABYTE, export_model
    from textgraph_tui.runs.classifier import Classifier
    from textgraph_tui.runs.run import Run

    with reporting() as report:
        classifier = Classifier(Run(run), compute, report)
        exported = export_model(
            classifier,
            output,
            max_size,
            report,
            force,
            abstention,
            quantize_encoder,
            without_encoder,
        )
    if exported.rationale:
        warn(exported.rationale, heading="Note")
    if as_json:
        print_json(exported.to_dict())
        return
    form = "pruned and quantised" if exported.card.quantized else "unchanged"
    form += ", and the encoder in eight bits" if quantize_encoder else ""
    if exported.card.distilled_from:
        form = "distilled into a words-only model"
    say(f"Wrote {output}: {exported.size / MEGABYTE:.2f} MB, with the weights {form}.")
    if abstention.changed():
        say(f"It keeps to {shlex.join(abstention.arguments())}.")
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


def export_corpus(
    run: Annotated[
        str, typer.Argument(metavar="RUN or DATA", help="A run, or a corpus that you labelled.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .jsonl or .csv file.")],
    *,
    answers: Answers = None,
    reading: ReadSettings,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a run's corpus with its marks applied, or DATA with your answers."""
    from textgraph_tui.analysis.corrections import export_corrected
    from textgraph_tui.labelling.suggestions import names_run
    from textgraph_tui.runs.run import Run

    if not names_run(run):
        exported = _export_answers(run, output, answers, reading, force)
    elif answers or reading.changed():
        raise InputError(f"{run} is a run. Drop --answers and the flags for reading a file.")
    else:
        exported = export_corrected(Run(run), output, force=force)
    if as_json:
        print_json(exported)
    else:
        say(str(exported))


def _export_answers(
    data: str, output: Path, answers: Path | None, reading: ReadSettings, force: bool
) -> object:
    """Write DATA with its answers. The result prints as a sentence, or as JSON."""
    from textgraph_tui.labelling.annotations import Annotations

    with reporting() as report:
        annotations = Annotations(LabellingRequest(data, reading), answers, report)
    if not annotations.log.steps:
        warn(f"{annotations.name} has no answers yet. Give some with `textgraph label`.")
    return annotations.export(output, force=force)
