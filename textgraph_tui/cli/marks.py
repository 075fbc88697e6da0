"""Commands that find doubtful labels and correct them."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.flags import Force, Json, Limit, RunName
from textgraph_tui.cli.labelling import Answers, export_answers
from textgraph_tui.cli.output import print_json, print_table, reporting, say, warn
from textgraph_tui.config.settings import ComputeSettings, ReadSettings
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, one_line, percent, quoted

if TYPE_CHECKING:
    from textgraph_tui.runs.marks import Marks


def suspects(
    run: RunName,
    limit: Limit = None,
    every: Annotated[
        bool, typer.Option("--all", help="List the weak disagreements too, as --json does.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List doubtful labels, and copies that conflict or leak."""
    from textgraph_tui.analysis.scored_run import Review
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
    found = [each for each in found if every or each.confident]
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
    from textgraph_tui.analysis.editing import Editor
    from textgraph_tui.runs.run import Run

    actions = bool(names) + exclude + clear
    if actions != bool(ids) or (undo and actions):
        raise InputError(
            "Give an ID with one of --label LABEL, --exclude and --clear; or give --undo alone."
        )
    editor = Editor(Run(run))
    if ids and names:
        known = set(editor.classes)
        editor.relabel(ids, names)
        for name in sorted(set(editor.classes) - known):
            warn(f"{quoted(name)} is a new label.")
    elif ids:
        (editor.exclude if exclude else editor.clear)(ids)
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
    from textgraph_tui.analysis.editing import Editor
    from textgraph_tui.runs.run import Run

    editor = Editor(Run(run))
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
    from textgraph_tui.analysis.editing import Editor
    from textgraph_tui.runs.run import Run

    editor = Editor(Run(run))
    if text is not None:
        (editor.ignore_pattern if pattern else editor.ignore_word)(text)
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


def retrain(
    run: RunName,
    compute: ComputeSettings,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new folder for the new run.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train again on the corrected corpus, and compare the two runs."""
    from textgraph_tui.api.marks import retrain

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
        exported = export_answers(run, output, answers, reading, force)
    elif answers or reading.changed():
        raise InputError(f"{run} is a run. Drop --answers and the flags for reading a file.")
    else:
        exported = export_corrected(Run(run), output, force=force)
    if as_json:
        print_json(exported)
    else:
        say(str(exported))


COMMANDS = (suspects, mark, merge_classes, ignore, retrain, export_corpus)
