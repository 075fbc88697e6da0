"""Correcting a run's corpus. Corrections are kept in the run, and never in the data."""

from collections.abc import Iterable

from textgraph_tui.analysis.editing import Editor
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.api.inputs import RunLike, open_run
from textgraph_tui.errors import InputError
from textgraph_tui.runs.edits import Step
from textgraph_tui.runs.marks import Marks

OneOrMore = str | Iterable[str]


def mark(
    run: RunLike,
    ids: OneOrMore,
    label: OneOrMore | None = None,
    *,
    exclude: bool = False,
    accept: bool = False,
    add: OneOrMore = (),
    remove: OneOrMore = (),
) -> None:
    """Relabel or exclude documents, as one step of the undo history.

    With none of the arguments after `ids`, their marks are cleared.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        ids: The id of a document, or of several.
        label: Their new label; in a multi-label run, their labels.
        exclude: Leave them out.
        accept: Give each the label that `suspects` suggests for it.
        add, remove: In a multi-label run, change these labels and keep the others.
    """
    added, removed = _several(add), _several(remove)
    if sum([label is not None, exclude, accept, bool(added or removed)]) > 1:
        raise InputError("Give only one of label, exclude, accept, and add with remove.")
    opened = open_run(run)
    editor, positions = _editor(opened), opened.positions(_several(ids))
    if label is not None:
        editor.relabel(positions, _several(label))
    elif exclude:
        editor.exclude(positions)
    elif accept:
        editor.accept_suggestions(positions)
    elif added or removed:
        editor.change_labels(positions, added, removed)
    else:
        editor.clear(positions)


def merge_classes(run: RunLike, classes: OneOrMore, into: str) -> None:
    """Merge classes into another, or rename one. `into` may be a new name."""
    _editor(open_run(run)).merge(_several(classes), into)


def ignore(run: RunLike, text: str, *, pattern: bool = False) -> None:
    """Remove a word, or with `pattern` a regular expression, from every corrected text."""
    _editor(open_run(run)).ignore(text, is_pattern=pattern)


def undo(run: RunLike) -> Step | None:
    """Undo the run's last mark, merge or ignore, and return it; None if there was none."""
    return marks(run).undo()


def marks(run: RunLike) -> Marks:
    """Read a run's corrections: its `steps`, and the `outcomes`, `renames` and `ignored` text."""
    return Marks(open_run(run).run.folder)


def _editor(opened: OpenRun) -> Editor:
    """Return the run's editor, up to date with what was marked since it was last used."""
    opened.editor.marks.reload()
    return opened.editor


def _several(given: OneOrMore) -> list[str]:
    """Convert to a list of strings, since a table's ids and labels are often numbers."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return [str(given)] if is_one else list(map(str, given))
