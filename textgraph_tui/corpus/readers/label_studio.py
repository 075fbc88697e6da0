"""Label Studio's exports: the full JSON, and the flat CSV and JSON-MIN."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from textgraph_tui.config.options import as_tuple
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import canonical
from textgraph_tui.corpus.origins import is_provenance_column
from textgraph_tui.corpus.readers.columns import ColumnFinder, is_usual_name
from textgraph_tui.corpus.readers.label_cells import label_studio_names
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.corpus.readers.votes import majority, merge_rows, ties_notice, vote_of
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import listing, quoted

_BOOKKEEPING = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
_TEMPLATE_CONTROLS = {"sentiment", "choice", "topic", "intent", "taxonomy"}
_FEW_TASKS = 20  # among more, a column of distinct values is no class


def has_text(names: Iterable[str]) -> bool:
    """Whether one of these is a usual name for the text."""
    return any(is_usual_name(name, ["text"]) for name in names)


def is_flat_export(names: Collection[str]) -> bool:
    """Whether these are the columns of a CSV or JSON-MIN export."""
    return {"annotation_id", "annotator", "id"} <= set(names)


def read_tasks(tasks: list[Row], finder: ColumnFinder) -> Items:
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
    """A row is one annotator's answers, beside the task's data. Each task gives one row."""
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
    trained = as_tuple(finder.trained.label_column) if finder.trained else ()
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
