"""Correct a run's corpus and train again. Corrections are kept in the run, never in the data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from textgraph_tui.analysis.compare import Comparison, compare
from textgraph_tui.analysis.corrections import retraining_request
from textgraph_tui.analysis.editing import Editor
from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.api.inputs import RunLike, StrPath, run_path
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, Progress, warn_of_notices
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.edits import Step
from textgraph_tui.runs.folders import remember_run
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.paths import user_path


@dataclass(frozen=True)
class Retrained:
    """The new run, and its comparison with the old one if they share held-out documents."""

    folder: Path
    record: RunRecord
    comparison: Comparison | None


def mark(
    run: RunLike,
    ids: str | Iterable[str],
    label: str | Iterable[str] | None = None,
    *,
    exclude: bool = False,
) -> None:
    """Relabel or exclude documents, as one step of the undo history.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        ids: The id of a document, or of several.
        label: Their new label; in a multi-label run, their labels.
        exclude: Leave them out instead. With neither, their marks are cleared.
    """
    if exclude and label is not None:
        raise InputError("A document is relabelled or excluded, not both. Give only one.")
    editor = Editor(Run(run_path(run)))
    if label is not None:
        editor.relabel(_several(ids), _several(label))
    else:
        (editor.exclude if exclude else editor.clear)(_several(ids))


def merge_classes(run: RunLike, classes: str | Iterable[str], into: str) -> None:
    """Merge classes, or rename one.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        classes: The class or classes that take another name.
        into: An existing class, or a new name.
    """
    Editor(Run(run_path(run))).merge(_several(classes), into)


def ignore(run: RunLike, text: str, *, pattern: bool = False) -> None:
    """Remove a word or a pattern from every text of the corrected corpus.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        text: One token, or a regular expression.
        pattern: Whether `text` is a regular expression.
    """
    editor = Editor(Run(run_path(run)))
    (editor.ignore_pattern if pattern else editor.ignore_word)(text)


def undo(run: RunLike) -> Step | None:
    """Undo the run's last mark, merge or ignore, and return it; None if there was none."""
    return Editor(Run(run_path(run))).marks.undo()


def retrain(
    run: RunLike,
    *,
    output: StrPath | None = None,
    compute: ComputeSettings | None = None,
    report: Listener = warn_of_notices,
) -> Retrained:
    """Train a run's model on its corrected corpus, with the same settings and splits.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        output: A new folder for the new run. By default it goes among the user's runs.
        compute: Threads and device. By default, the old run's.
        report: Called with each event of the training.

    Returns:
        The new run, and its comparison with the old one.
    """
    before = Review(run_path(run))
    report(Progress("Applying the corrections"))
    request = retraining_request(before.run)
    if compute and compute.changed():
        request = replace(request, compute=compute)
    folder = user_path(Path(output)) if output else None
    if folder:
        remember_run(folder)
    folder, record = train(request, folder, report)
    if record.status is Status.STOPPED:
        raise KeyboardInterrupt
    try:
        return Retrained(folder, record, compare(before, Review(folder)))
    except InputError as error:
        report(Notice(str(error)))
        return Retrained(folder, record, None)


def _several(given: str | Iterable[str]) -> list[str]:
    """As text, since a table's ids and labels are often numbers."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return [str(given)] if is_one else list(map(str, given))
