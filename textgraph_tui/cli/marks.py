"""The commands that correct a run's corpus: mark, merge-classes and ignore."""

from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.flags import Json, RunName, open_run
from textgraph_tui.cli.output import print_json, print_table, say, warn
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import one_line, quoted

if TYPE_CHECKING:
    from textgraph_tui.runs.marks import Marks


def mark(
    run: RunName,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The documents to mark.")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--label", help="Give them this label. Repeat it in a multi-label run."),
    ] = None,
    exclude: Annotated[bool, typer.Option("--exclude", help="Leave them out.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Remove their marks.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Undo the last mark, merge or ignore.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Relabel or exclude documents, and list the marks.

    Marks are kept in the run's folder. Your data file is never changed.
    """
    actions = bool(names) + exclude + clear
    if actions != bool(ids) or (undo and actions):
        raise InputError(
            "Give an ID with one of --label LABEL, --exclude and --clear; or give --undo alone."
        )
    opened = open_run(run)
    editor, positions = opened.editor, opened.positions(ids or ())
    if names:
        known = set(editor.classes)
        editor.relabel(positions, names)
        for name in sorted(set(editor.classes) - known):
            warn(f"{quoted(name)} is a new label.")
    elif exclude:
        editor.exclude(positions)
    elif clear:
        editor.clear(positions)
    elif undo and editor.marks.undo() is None:
        warn("There is nothing to undo.")

    if as_json:
        print_json(list(editor.marks.current.values()))
    else:
        _print_corrections(editor.marks)


def merge_classes(
    run: RunName,
    classes: Annotated[
        list[str],
        typer.Argument(metavar="CLASS...", help="The classes to merge, or one to rename."),
    ],
    into: Annotated[str, typer.Option(metavar="NAME", help="A class, or a new name.")],
    as_json: Json = False,
) -> None:
    """Merge classes, or rename one.

    It takes effect in `retrain` and `export-corpus`, and `mark --undo` undoes it.
    """
    editor = open_run(run).editor
    editor.merge(classes, into)
    if as_json:
        print_json(editor.marks.renames)
    else:
        _print_corrections(editor.marks)


def ignore(
    run: RunName,
    text: Annotated[
        str | None, typer.Argument(metavar="[WORD]", help="With none, list what is ignored.")
    ] = None,
    pattern: Annotated[
        bool, typer.Option("--pattern", help="Read WORD as a regular expression.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Remove a word or a pattern from every text.

    It takes effect in `retrain` and `export-corpus`, and `mark --undo` undoes it.
    """
    editor = open_run(run).editor
    if text is not None:
        editor.ignore(text, is_pattern=pattern)
    if as_json:
        print_json(
            [{"text": each.text, "is_pattern": each.is_pattern} for each in editor.marks.ignored]
        )
    else:
        _print_corrections(editor.marks)


def _print_corrections(marks: "Marks") -> None:
    if marks.outcomes:
        print_table(["Id", "Mark"], ((key, str(each)) for key, each in marks.outcomes.items()))
    if marks.renames:
        print_table(["Class", "Becomes"], marks.renames.items())
    for each in marks.ignored:
        say(one_line(f"Ignored {'pattern' if each.is_pattern else 'word'}: {each.text}"))
    if not (marks.outcomes or marks.renames or marks.ignored):
        say("No marks.")
