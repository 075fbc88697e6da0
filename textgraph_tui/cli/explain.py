"""The commands that show why a text got its label: explain, inspect and word."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.documents import print_documents
from textgraph_tui.cli.flags import Json, ModelName, RunName, open_run
from textgraph_tui.cli.output import print_json, print_table, say, warn_of_notice
from textgraph_tui.utils.display import one_line, percent

if TYPE_CHECKING:
    from textgraph_tui.analysis.inspection import Inspection

Against = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="Explain the gap to this label, such as the true one."),
]
Explained = Annotated[
    str | None, typer.Option("--label", help="Explain this label. Default: the most probable.")
]
_ROWS_SHOWN = 10


def explain(
    run: ModelName,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Any text.")],
    against: Against = None,
    label: Explained = None,
    as_json: Json = False,
) -> None:
    """Label a text of your own, and show why."""
    from textgraph_tui.analysis.inspection import inspect_text
    from textgraph_tui.runs.classifier import load_model

    found = inspect_text(load_model(run, report=warn_of_notice), text, against, label)
    if as_json:
        print_json(found.to_dict())
    else:
        _print_inspection(found)


def inspect(
    run: RunName,
    identifier: Annotated[str, typer.Argument(metavar="ID", help="A document's id.")],
    against: Against = None,
    label: Explained = None,
    as_json: Json = False,
) -> None:
    """Show a document's prediction, explanation and neighbours."""
    from textgraph_tui.analysis.inspection import inspect_document

    found = inspect_document(open_run(run), identifier, against, label)
    if as_json:
        print_json(found.to_dict())
        return
    document = found.document
    say(one_line(f"Document {document.id} ({document.split}), label {document.label or '–'}"))
    for name, cell in found.columns.items():
        say(f"{one_line(name, 40)}: {one_line(cell, 120)}")
    say(one_line(found.text, 2000) + "\n")
    if found.augmented_text is not None:
        say(f"After synonym replacement:\n{one_line(found.augmented_text, 2000)}\n")
    _print_inspection(found)


def _print_inspection(found: "Inspection") -> None:
    attribution, explanation = found.attribution, found.explanation
    if isinstance(attribution.answer, tuple):
        say(one_line(f"Predicted: {attribution.predicted}"))
    classes = [(label, percent(probability)) for label, probability in attribution.ranked[:5]]
    print_table(["Class", ">Probability"], classes)
    say(f"\n{explanation.question}\n{explanation.caption}.")
    words = [(f"{value:+.3f}", word) for word, value in explanation.top_words(_ROWS_SHOWN)]
    print_table([">Contribution", "Word"], words)
    if found.neighbors is not None:
        say()
        neighbors = [
            (each.id, each.label, f"{each.similarity:.2f}", " ".join(each.shared_words))
            for each in found.neighbors
        ]
        print_table(["Neighbour", "Label", ">Similarity", "Shared words"], neighbors)
    if found.label_sources:
        say("\nLabelled texts whose labels reach this one, and any neighbours on the way:")
        for source in found.label_sources:
            heading = f"{one_line(source.label, 40)}, from {one_line(source.id, 40)}"
            say(f"{percent(source.share, 0):>4}  {heading}: {one_line(source.text, 80)}")
            for step in reversed(source.path):
                say(f"        via {one_line(step.id, 40)}: {one_line(step.text, 80)}")


def word(
    run: RunName,
    typed: Annotated[str, typer.Argument(metavar="WORD", help="A word of the run's vocabulary.")],
    as_json: Json = False,
) -> None:
    """Show a word's neighbours, documents and class associations."""
    opened = open_run(run)
    profile = opened.word_graph.word_profile(typed)
    if as_json:
        documents = [
            asdict(opened.document(opened.run.positions[identifier])) | {"edge_weight": weight}
            for identifier, weight in profile.documents.items()
        ]
        drawn = opened.word_neighborhood(profile)
        print_json(vars(profile) | {"documents": documents, "neighborhood": drawn})
        return
    say(f"{profile.word}: {profile.usage}\n")
    classes = [
        (each.label, each.documents, percent(each.share), f"{each.lift:.1f}×")
        for each in profile.associations[:_ROWS_SHOWN]
    ]
    print_table(["Class", ">Documents", ">Share", ">Lift"], classes)
    say()
    neighbors = [(each.word, f"{each.pmi:.2f}", each.documents) for each in profile.neighbors]
    print_table(["Neighbour", ">PMI", ">Documents"], neighbors[:_ROWS_SHOWN])
    say()
    print_documents(opened, opened.positions(profile.documents)[:_ROWS_SHOWN], as_json=False)
