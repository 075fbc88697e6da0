"""The exports of Prodigy, doccano and Label Studio, flattened into one labelled row a text."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.origins import is_provenance_column
from textgraph_tui.corpus.readers import paths
from textgraph_tui.corpus.readers.columns import ColumnFinder, is_usual_name
from textgraph_tui.corpus.readers.label_cells import complement, label_studio_names, parse_cell
from textgraph_tui.corpus.readers.records import Block, Items, Row, first_row, row_by_row
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted, listing, quoted

_PRODIGY_KEYS = {"label", "accept", "_input_hash", "_task_hash", "_view_id"}
_PRODIGY_ANSWERS = ("accept", "reject", "ignore")

_BOOKKEEPING = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
_TEMPLATE_CONTROLS = {"sentiment", "choice", "topic", "intent", "taxonomy"}
_FEW_TASKS = 20  # among more, a column of distinct values is no class

T = TypeVar("T", bound=Hashable)


def is_own_export(names: Sequence[str]) -> bool:
    """Whether these are the columns that export-corpus writes first."""
    return tuple(names[:4]) == Document._fields


def flatten_annotations(items: Items, finder: ColumnFinder) -> Items:
    """Recognise a labelling tool or a chat by the first row. Any other input passes through."""
    if paths.dotted_names(finder):
        items = paths.with_paths(row_by_row(items), finder)
    for item in items:
        if isinstance(item, Row | Block):
            break
        yield item
    else:
        return
    first, items = first_row(item), chain([item], items)
    if paths.repeated_columns(first.names, finder):
        yield from paths.with_repeats_merged(row_by_row(items), first.names, finder)
    elif flatten := tool_of(first, finder):
        everything = list(row_by_row(items))
        yield from (each for each in everything if not isinstance(each, Row))
        yield from flatten([each for each in everything if isinstance(each, Row)], finder)
    elif paths.turns_of(first.cells) and not _has_named_text(first.names, finder):
        yield from paths.with_chats(row_by_row(items))
    else:
        yield from items


def tool_of(first: Row, finder: ColumnFinder) -> Callable[[list[Row], ColumnFinder], Items] | None:
    """The reader of the labelling tool whose export begins with this row, if any."""
    cells = first.cells
    if is_own_export(first.names):
        return None
    if isinstance(cells.get("data"), dict) and not has_text(cells):
        return None if _has_named_text(cells, finder) else read_tasks
    is_one_for_each_row = finder.keeps_blank_rows and "label" not in finder.roles
    if is_flat_export(cells) and not is_one_for_each_row:
        return read_flat_export
    if cells.get("answer") in _PRODIGY_ANSWERS and cells.keys() & _PRODIGY_KEYS:
        return None if is_one_for_each_row else _prodigy
    return _doccano if "id" in cells and is_doccano(cells) else None


def _has_named_text(names: Collection[str], finder: ColumnFinder) -> bool:
    """Whether a path has given the text, now or in training."""
    return any(name in names for name in paths.dotted_names(finder) if finder.names_text(name))


def _prodigy(rows: list[Row], finder: ColumnFinder) -> Items:
    """Merge Prodigy's rows for each text into one, by the majority.

    The rows of one text become one. In a task with one label, a rejection is a label too.
    """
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
    """The options that a choice task accepted. One whose id is a number goes by its text."""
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
    return isinstance(cells.get("data"), str) and not has_text(cells)


def _doccano(rows: list[Row], finder: ColumnFinder) -> Items:
    """Yield doccano's rows with their labels decoded.

    doccano joins labels with # in CSV, and gives a row that nobody has annotated [].
    """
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


def has_text(names: Iterable[str]) -> bool:
    """Whether one of these is a usual name for the text."""
    return any(is_usual_name(name, ["text"]) for name in names)


def is_flat_export(names: Collection[str]) -> bool:
    """Whether these are the columns of a CSV or JSON-MIN export."""
    return {"annotation_id", "annotator", "id"} <= set(names)


def read_tasks(tasks: list[Row], finder: ColumnFinder) -> Items:
    """Read Label Studio's full JSON export, a row for each task.

    A task's `data` become its columns, and so does each choices or taxonomy control.
    """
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
        if len(cells) == 1 and not has_text(cells) and finder.chosen("text") is None:
            cells = {"text": cells.popitem()[1]}
        for control in controls:
            name = control if finder.chosen("label") or len(controls) > 1 else "label"
            if name in cells:  # imported with the task, before it was annotated
                cells[f"input_{name}"] = cells[name]
            cells[name] = majority(votes.get(control, []))
            ties += cells[name] is None and control in votes
        yield Row.of(task.place, {"id": task.cells["id"]} | cells if "id" in task.names else cells)
    if ties:
        yield ties_notice(finder.source, ties)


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


def read_flat_export(rows: list[Row], finder: ColumnFinder) -> Items:
    """Read Label Studio's CSV or JSON-MIN export.

    A row is one annotator's answers, beside the task's data. Each task gives one row.
    """
    by_id: dict[str, list[Row]] = {}
    for row in rows:
        by_id.setdefault(cell_text(row.cells.get("id")) or row.place, []).append(row)
    tasks, names = list(by_id.values()), list({name: None for row in rows for name in row.names})
    control = None
    if "label" in finder.roles and finder.chosen("label") is None:
        control = _control(tasks, names, finder)
    elif "label" in finder.roles:
        control = next((names[at] for at in finder.find(names).get("label", ())), None)
    is_renamed = control not in (None, "label") and finder.chosen("label") is None
    if is_renamed:
        yield Notice(f"In {finder.source}, the answers are taken to be {quoted(str(control))}.")
    for item in merge_rows(tasks, control, finder.source):
        if is_renamed and isinstance(item, Row):
            cells = {
                f"input_{k}" if canonical(k) == "label" else k: v for k, v in item.cells.items()
            }
            cells["label"] = cells.pop(str(control), None)
            item = Row.of(item.place, cells)
        yield item


def _control(tasks: list[list[Row]], names: list[str], finder: ColumnFinder) -> str | None:
    """The column of the answers. The file does not say which were imported with the tasks."""
    used = {names[at] for role in ("text", "id", "split") for at in finder.find_role(role, names)}
    used |= _BOOKKEEPING | set(finder.settings.named_columns)
    others = [name for name in names if name and not (name in used or is_provenance_column(name))]
    trained = finder.trained.label_column if finder.trained else ()
    if len(trained) == 1 and trained[0] in others and trained[0] != "label":
        return trained[0]
    rows = [[row.cells for row in task] for task in tasks]
    possible = [name for name in others if _may_be_answers(name, rows)]
    possible = [name for name in possible if _must_be_answers(name, rows)] or possible
    usual = [n for n in possible if is_usual_name(n, ["label"]) or n in _TEMPLATE_CONTROLS]
    if len(possible) > 1 and len(usual) == 1 and usual[0] in _TEMPLATE_CONTROLS:
        return usual[0]
    if len(possible) > 1:
        raise InputError(
            f"{finder.source} is a Label Studio export, and does not say which of these columns "
            f"holds the annotators' answers: {listing(possible)}. Choose one with --label-column."
        )
    return possible[0] if possible else None


def _may_be_answers(name: str, tasks: Sequence[Sequence[dict[str, Any]]]) -> bool:
    """Whether the column holds classes, and only in the rows that have an annotation."""
    filled = [row for task in tasks for row in task if cell_text(row.get(name))]
    if not filled or not all(cell_text(row.get("annotation_id")) for row in filled):
        return False
    cells = {cell_text(row[name]) for row in filled}
    are_spans = any('"start"' in cell for cell in cells)
    return not are_spans and len(cells) <= max(_FEW_TASKS, 0.8 * len(filled))


def _must_be_answers(name: str, tasks: Sequence[Sequence[dict[str, Any]]]) -> bool:
    """Whether a task's annotators differ in the column, or it looks like a control's result."""
    for task in tasks:
        cells = [cell_text(row.get(name)) for row in task]
        if len(set(map(vote_of, cells))) > 1:
            return True
        if '{"choices"' in cells[0] or '{"taxonomy"' in cells[0]:
            return True
    return False


def majority(votes: Iterable[T]) -> T | None:
    """The commonest vote, or None if there is none or a tie."""
    top = Counter(votes).most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None


def vote_of(cell: object) -> frozenset[str]:
    """The names in a label cell, so that cells which differ only in form or order are equal."""
    text = cell_text(cell).strip()
    names = parse_cell(text)
    return frozenset(filter(None, [text] if names is None else names))


def merge_rows(groups: Iterable[Sequence[Row]], column: str | None, source: str) -> Items:
    """Yield one row for each group: the first that has the majority's answer in `column`."""
    ties = 0
    for rows in groups:
        if column is None or len(rows) == 1:
            yield rows[0]
            continue
        votes = [vote_of(row.cells.get(column)) for row in rows]
        if winner := majority(filter(None, votes)):
            yield rows[votes.index(winner)]
        elif any(votes):
            ties += 1
            yield Row.of(rows[0].place, rows[0].cells | {column: None})
        else:
            yield rows[0]
    if ties:
        yield ties_notice(source, ties)


def ties_notice(source: str, ties: int) -> Notice:
    """The warning for answers that have no majority."""
    return Notice(
        f"In {source}, annotators are tied on {counted(ties, 'answer')}, which "
        "count as unlabelled. Elsewhere the ground truth or the majority is taken."
    )
