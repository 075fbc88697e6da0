"""Commands that find doubtful labels and correct them."""

from pathlib import Path
from typing import Annotated

import typer

from textgraph_tui.cli.flags import Json, Limit, RunName
from textgraph_tui.cli.output import print_json, print_table, reporting, say, warn
from textgraph_tui.errors import InputError
from textgraph_tui.labels.names import names_in
from textgraph_tui.utils.display import counted, one_line, percent, quoted


def suspects(run: RunName, limit: Limit = None, as_json: Json = False) -> None:
    """List doubtful labels, and copies that conflict or leak."""
    from textgraph_tui.analysis.review import Review
    from textgraph_tui.analysis.suspects import METHOD, find_copies, suspect_labels

    review = Review(run)
    with reporting() as report:
        found = suspect_labels(review, report)
    copies = {
        kind: [list(map(review.verdict, group)) for group in groups]
        for kind, groups in vars(find_copies(review)).items()
    }
    if as_json:
        lists = {"suspects": found[:limit]} | {kind: copies[kind][:limit] for kind in copies}
        print_json({"method": METHOD, **lists})
        return
    say(f"{counted(len(found), 'suspect label')}, by {METHOD}.")
    if found:
        print_table(
            ["Id", "Split", "Label", "Suggested", ">Probability", "Text"],
            (
                (
                    each.id,
                    each.split,
                    each.label,
                    each.suggested,
                    percent(each.probability),
                    one_line(review.text(review.run.positions[each.id]), 120),
                )
                for each in found[:limit]
            ),
        )
    for kind, title in (
        ("conflicting", "with conflicting labels"),
        ("leaked", "in both training and test"),
    ):
        say(f"\n{counted(len(copies[kind]), 'text')} {title}.")
        for group in copies[kind][:limit]:
            say(
                "  "
                + one_line(
                    " = ".join(f"{each.id} ({each.split}, {each.label or '–'})" for each in group)
                )
            )


def mark(
    run: RunName,
    identifier: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The document to mark.")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--label", help="Give it this label. Repeat it in a multi-label run."),
    ] = None,
    exclude: Annotated[bool, typer.Option("--exclude", help="Leave it out.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Remove its mark.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last mark.")] = False,
    as_json: Json = False,
) -> None:
    """Relabel or exclude a document, and list the marks.

    Marks are kept in the run's folder. Your data file is never changed.
    """
    from textgraph_tui.runs.marks import Mark, Marks
    from textgraph_tui.runs.run import Run

    actions = bool(names) + exclude + clear
    if actions != (identifier is not None) or (undo and actions):
        raise InputError(
            "Give an ID with one of --label LABEL, --exclude and --clear; or give --undo alone."
        )
    opened = Run(run)
    marks = Marks(opened.folder)
    if identifier is not None:
        opened.position_of(identifier)
        label = opened.corpus.as_label(names) if names else None
        for name in sorted(set(names_in(label)) - set(opened.corpus.label_names)):
            warn(f"{quoted(name)} is a new label.")
        marks.add(Mark(identifier, label, exclude))
    elif undo and marks.undo() is None:
        warn("There is nothing to undo.")

    if as_json:
        print_json(list(marks.current.values()))
    elif marks.current:
        print_table(["Id", "Mark"], marks.current.items())
    else:
        say("No marks.")


def export_corpus(
    run: RunName,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .jsonl or .csv file.")],
    as_json: Json = False,
) -> None:
    """Write the run's corpus with its marks applied."""
    from textgraph_tui.analysis.corrections import export_corrected
    from textgraph_tui.runs.run import Run

    exported = export_corrected(Run(run), output)
    if as_json:
        print_json(exported)
    else:
        say(str(exported))


COMMANDS = (suspects, mark, export_corpus)
