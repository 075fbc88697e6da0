"""Recognising the exports of labelling tools, and flattening them into rows with a label."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import chain
from typing import Any

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.readers import label_studio, paths
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.label_cells import complement
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.corpus.readers.votes import majority, merge_rows
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted

_PRODIGY_KEYS = {"label", "accept", "_input_hash", "_task_hash", "_view_id"}
_PRODIGY_ANSWERS = ("accept", "reject", "ignore")


def is_own_export(names: Sequence[str]) -> bool:
    """Whether these are the columns that export-corpus writes first."""
    return tuple(names[:4]) == Document._fields


def flatten_annotations(items: Items, finder: ColumnFinder) -> Items:
    """Recognise a labelling tool or a chat by the first row. Any other input passes through."""
    if paths.dotted_names(finder):
        items = paths.with_paths(items, finder)
    for first in items:
        if isinstance(first, Row):
            break
        yield first
    else:
        return
    items = chain([first], items)
    if paths.repeated_columns(first.names, finder):
        yield from paths.with_repeats_merged(items, first.names, finder)
    elif flatten := _tool_of(first, finder):
        everything = list(items)
        yield from (each for each in everything if not isinstance(each, Row))
        yield from flatten([each for each in everything if isinstance(each, Row)], finder)
    elif paths.turns_of(first.cells) and not _has_named_text(first.names, finder):
        yield from paths.with_chats(items)
    else:
        yield from items


def _tool_of(first: Row, finder: ColumnFinder) -> Callable[[list[Row], ColumnFinder], Items] | None:
    cells = first.cells
    if is_own_export(first.names):
        return None
    if isinstance(cells.get("data"), dict) and not label_studio.has_text(cells):
        return None if _has_named_text(cells, finder) else label_studio.read_tasks
    is_one_for_each_row = finder.keeps_blank_rows and "label" not in finder.roles
    if label_studio.is_flat_export(cells) and not is_one_for_each_row:
        return label_studio.read_flat_export
    if cells.get("answer") in _PRODIGY_ANSWERS and cells.keys() & _PRODIGY_KEYS:
        return None if is_one_for_each_row else _prodigy
    return _doccano if "id" in cells and is_doccano(cells) else None


def _has_named_text(names: Collection[str], finder: ColumnFinder) -> bool:
    """Whether a path has given the text, now or in training."""
    return any(name in names for name in paths.dotted_names(finder) if finder.names_text(name))


def _prodigy(rows: list[Row], finder: ColumnFinder) -> Items:
    """The rows of one text become one. In a task with one label, a rejection is a label too."""
    asked = {cell_text(row.cells.get("label")) for row in rows} - {""}
    by_text: dict[Hashable, list[Row]] = {}
    for number, row in enumerate(rows):
        by_text.setdefault(cell_text(row.cells.get("_input_hash")) or number, []).append(row)
    groups = [[row.cells for row in group] for group in by_text.values()]
    verdicts = list(map(_verdicts, groups))
    is_multi_label = any(sum(each.values()) > 1 for each in verdicts)
    dropped = 0
    for (first, *_), group, verdict in zip(by_text.values(), groups, verdicts, strict=True):
        kept = [each for each in group if each.get("answer", "accept") == "accept"]
        cells, accepted = (kept or group)[0], [name for name in verdict if verdict[name]]
        if "accept" in cells:
            cells["label"] = majority(map(_chosen_options, kept))
            cells = {
                name: cell for name, cell in cells.items() if name not in ("accept", "options")
            }
        elif accepted:
            cells["label"] = accepted if len(accepted) > 1 else accepted[0]
        elif asked and verdict.keys() == asked and (len(asked) == 1 or is_multi_label):
            cells["label"] = [] if is_multi_label else complement(*asked)
        elif asked or not kept:
            cells |= {name: None for name in ("label", "cats") if name in cells}
        dropped += not kept and cells.get("label") is None
        yield Row.of(first.place, cells)
    if dropped and "label" in finder.roles:
        texts_are = counted(dropped, "text that was", "texts that were")
        yield Notice(f"In {finder.source}, no label is read for {texts_are} rejected or ignored.")


def _verdicts(rows: list[dict[str, Any]]) -> dict[str, bool]:
    """Whether each label that was asked of one text was accepted, by the majority."""
    answers: dict[str, list[bool]] = {}
    for cells in rows:
        label, answer = cell_text(cells.get("label")), cells.get("answer", "accept")
        if label and answer != "ignore" and "accept" not in cells:
            answers.setdefault(label, []).append(answer == "accept")
    verdicts = {label: majority(votes) for label, votes in answers.items()}
    return {label: verdict for label, verdict in verdicts.items() if verdict is not None}


def _chosen_options(cells: dict[str, Any]) -> tuple[str, ...] | str:
    """An option whose id is a number goes by its text."""
    accepted, options = cells.get("accept"), cells.get("options")
    if not isinstance(accepted, list):
        return cell_text(accepted)
    listed = options if isinstance(options, list) else []
    texts = {
        cell_text(o.get("id")): cell_text(o.get("text")) for o in listed if isinstance(o, dict)
    }
    keys = map(cell_text, accepted)
    return tuple(sorted(texts.get(key) or key if key.isdigit() else key for key in keys))


def is_doccano(cells: dict[str, object]) -> bool:
    """Whether a row has the columns of doccano's exports."""
    return "label" in cells and ("Comments" in cells or _is_old_doccano(cells))


def merge_members(files: Sequence[Sequence[Row]], source: str) -> Items:
    """Join the files of doccano's zip, in which each member of a project labels the same texts."""
    groups: dict[Hashable, list[Row]] = {}
    for rows in files:
        seen = Counter[tuple[str, ...]]()
        for row in rows:
            key = tuple(cell_text(row.cells.get(name)) for name in ("id", "text", "data"))
            seen[key] += 1
            groups.setdefault((key, seen[key]), []).append(row)
    return merge_rows(groups.values(), "label", source)


def _is_old_doccano(cells: dict[str, object]) -> bool:
    return isinstance(cells.get("data"), str) and not label_studio.has_text(cells)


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
