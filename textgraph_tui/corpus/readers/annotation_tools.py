"""Flattening the exports of Label Studio, Prodigy and doccano into rows with a label column."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.readers.columns import ColumnFinder, is_usual_name
from textgraph_tui.corpus.readers.label_cells import complement, label_studio_names
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted, listing

_PRODIGY_KEYS = {"_input_hash", "_task_hash", "_view_id"}
_PRODIGY_ANSWERS = ("accept", "reject", "ignore")


def is_own_export(names: Sequence[str]) -> bool:
    """Whether these are the columns that export-corpus writes first."""
    return tuple(names[:4]) == Document._fields


def flatten_annotations(items: Items, finder: ColumnFinder) -> Items:
    """Recognise a labelling tool by the first row. Any other input passes through."""
    for item in items:
        if not isinstance(item, Row):
            yield item
        elif flatten := _tool_of(item, finder):
            rest = list(items)
            yield from (each for each in rest if not isinstance(each, Row))
            yield from flatten([item, *(each for each in rest if isinstance(each, Row))], finder)
        else:
            yield from chain([item], items)


def _tool_of(first: Row, finder: ColumnFinder) -> Callable[[list[Row], ColumnFinder], Items] | None:
    cells = first.cells
    if is_own_export(first.names):
        return None
    if isinstance(cells.get("data"), dict) and not _has_text(cells):
        return _label_studio
    if cells.get("answer") in _PRODIGY_ANSWERS and cells.keys() & {
        "label",
        "accept",
        *_PRODIGY_KEYS,
    }:
        return _prodigy if "label" in finder.roles else None
    if {"id", "label"} <= cells.keys() and ("Comments" in cells or _is_old_doccano(cells)):
        return _doccano
    if _nested_names(finder, cells):
        return _nested
    return None


def _has_text(cells: Iterable[str]) -> bool:
    return any(is_usual_name(name, ["text"]) for name in cells)


def _label_studio(tasks: list[Row], finder: ColumnFinder) -> Items:
    """A task's `data` become its columns, and so does each choices or taxonomy control."""
    try:
        answers = [_answers(task.cells) for task in tasks]
        fields = [dict(task.cells["data"]) for task in tasks]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{finder.source} begins like a Label Studio export, but a task is malformed "
            f"({error}). Export it again as JSON or CSV."
        ) from error
    controls = list({name: None for each in answers for name in each})
    if len(controls) > 1 and "label" in finder.roles and finder.chosen("label") is None:
        raise InputError(
            f"{finder.source} has answers to several questions: {listing(controls)}. "
            "Choose one with --label-column."
        )
    ties = 0
    for task, votes, cells in zip(tasks, answers, fields, strict=True):
        if len(cells) == 1 and not _has_text(cells) and finder.chosen("text") is None:
            cells = {"text": cells.popitem()[1]}
        for control in controls:
            name = control if finder.chosen("label") or len(controls) > 1 else "label"
            if name in cells:  # imported with the task, before it was annotated
                cells[f"input_{name}"] = cells[name]
            cells[name] = _majority(votes.get(control, []))
            ties += cells[name] is None and control in votes
        yield Row.of(task.place, {"id": task.cells["id"]} | cells if "id" in task.names else cells)
    if ties:
        yield Notice(
            f"In {finder.source}, annotators are tied on {counted(ties, 'answer')}, which "
            "count as unlabelled. Elsewhere the ground truth or the majority is taken."
        )


def _answers(task: dict[str, Any]) -> dict[str, list[tuple[str, ...]]]:
    """Each control's answers, one for each annotator. Predictions are not answers."""
    annotations = task.get("annotations") or task.get("completions") or []
    kept = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    answers: dict[str, list[tuple[str, ...]]] = {}
    for annotation in [each for each in kept if each.get("ground_truth")] or kept:
        for result in annotation.get("result") or ():
            value = result.get("value") or {}
            is_about_a_span = "start" in value
            if not is_about_a_span and (names := label_studio_names(value)):
                control = cell_text(result.get("from_name", "label"))
                answers.setdefault(control, []).append(tuple(sorted(names)))
    return answers


def _majority(votes: list[tuple[str, ...]]) -> tuple[str, ...] | None:
    top = Counter(votes).most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None


def _prodigy(rows: list[Row], finder: ColumnFinder) -> Items:
    """Only an accepted answer is a label, but in a task with one label a rejection is too."""
    asked = {cell_text(row.cells.get("label")) for row in rows} - {""}
    dropped = 0
    for row in rows:
        cells = row.cells
        if "accept" in cells:
            cells["label"] = _chosen_options(cells.pop("accept"), cells.pop("options", None))
        elif len(asked) == 1 and cells.get("answer") == "reject":
            yield Row.of(row.place, cells | {"label": complement(*asked)})
            continue
        if cells.get("answer", "accept") != "accept":
            cells |= {name: None for name in ("label", "cats") if name in cells}
            dropped += 1
        yield Row.of(row.place, cells)
    if dropped:
        rows_are = counted(dropped, "rejected or ignored row is", "rejected or ignored rows are")
        yield Notice(f"In {finder.source}, {rows_are} read as unlabelled.")


def _chosen_options(accepted: object, options: object) -> object:
    """An option whose id is a number goes by its text."""
    if not (isinstance(accepted, list) and isinstance(options, list)):
        return accepted
    texts = {cell_text(o.get("id")): o.get("text") for o in options if isinstance(o, dict)}
    return [texts.get(key) or key if key.isdigit() else key for key in map(cell_text, accepted)]


def _is_old_doccano(cells: dict[str, object]) -> bool:
    return isinstance(cells.get("data"), str) and not _has_text(cells)


def _doccano(rows: list[Row], finder: ColumnFinder) -> Items:
    """doccano joins labels with # in CSV, and gives a row that nobody has annotated []."""
    settings, unannotated = finder.settings, 0
    splits_cells = not (settings.label_separator or settings.literal_labels)
    for row in rows:
        cells = row.cells
        if _is_old_doccano(cells) and finder.chosen("text") is None:
            cells["text"] = cells.pop("data")
        label = cells.get("label")
        if label == [] and not settings.multi_label:
            cells["label"], unannotated = None, unannotated + 1
        elif splits_cells and isinstance(label, str) and "#" in label:
            names = label.split("#")
            if all(name and name == name.strip() for name in names):  # unlike "C#" or "Issue #1"
                cells["label"] = names
        yield Row.of(row.place, cells)
    if unannotated and "label" in finder.roles:
        yield empty_lists_notice(unannotated)


def empty_lists_notice(count: int) -> Notice:
    return Notice(
        f"An empty list of labels is read as unlabelled, in {counted(count, 'row')}. "
        "If it means that no label applies, give --multi-label."
    )


def _nested_names(finder: ColumnFinder, cells: dict[str, object]) -> list[str]:
    """The columns given by flag that lie within an object, such as meta.source."""
    groups = filter(None, [finder.settings, finder.trained])
    return [
        name
        for settings in groups
        for name in settings.named_columns
        if canonical(name) not in map(canonical, cells)
        and isinstance(cells.get(name.partition(".")[0]), dict)
    ]


def _nested(rows: list[Row], finder: ColumnFinder) -> Iterator[Row]:
    names = _nested_names(finder, rows[0].cells)
    for row in rows:
        cells = row.cells
        for name in names:
            value: object = cells
            for key in name.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                cells[name] = value
        yield Row.of(row.place, cells)
