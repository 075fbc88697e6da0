"""Labels that were given in a table, such as the one that `suggest -o` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from textgraph_tui.classification.labels import Label, names_in, shown
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.origins import LabelOrigin, Origin
from textgraph_tui.corpus.readers.label_column import spelled_as
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice
from textgraph_tui.labelling.answers import Answer
from textgraph_tui.labelling.pool import NONE, Pool, PoolLabels, as_set
from textgraph_tui.runs.edits import Exclude, OriginName, Relabel
from textgraph_tui.utils.display import counted, listing, one_line, quoted

_NO_FLAGS = "Flags for reading apply to DATA alone: --from needs UTF-8, and columns text and label."
_KEPT_ORIGINS: dict[Origin, OriginName] = {Origin.RANDOM: "random", Origin.MODEL: "model"}


def new_answers(
    path: Path, pool: Pool, present: PoolLabels, ids_last: bool, separator: str, report: Listener
) -> list[Answer]:
    """The table's label, with its origin, for each node that does not have that label yet.

    A label that differs from a class only in case is that class.

    Args:
        path: The table. A row is found by its text.
        pool: The corpus.
        present: Its labels so far.
        ids_last: Whether the corpus has a column of ids. These find a row whose text a spreadsheet
            has changed, unless they merely number the rows.
        separator: What joins a cell's labels, if the corpus is multi-label.
        report: Receives warnings.
    """
    reading = ReadSettings(label_separator=separator if present.is_multi_label else None)
    source = Source(str(path), reading, report, required=("text", "label"))
    try:
        rows = [each for each in source.read() if each.split is not Split.TEST]
    except InputError as error:  # its remedy may be a flag
        raise InputError(f"{error}\n{_NO_FLAGS}") from error
    by_id = {}
    if ids_last and "id" in source.header.roles and not _are_row_numbers(pool.documents):
        by_id = dict(zip((each.id for each in pool.documents), pool.nodes.tolist(), strict=True))
    filled = list(spelled_as([each for each in rows if each.label is not None], present.classes))

    labels, sources = dict[int, Label](), dict[int, Document]()
    for row, node in _matched(path, filled, pool, by_id, report):
        sources.setdefault(node, row)
        names = tuple(map(present.spelling, names_in(row.label)))
        for label in [as_set(names)] if present.is_multi_label else names:
            if labels.setdefault(node, label) != label:
                both = f"{quoted(shown(labels[node]))} and {quoted(shown(label))}"
                raise InputError(f"{path} gives {_shown(row)} the labels {both}. Keep one.")
    given = {name for label in labels.values() for name in names_in(label)}
    if present.classes and (new := sorted(given - set(present.classes))):
        report(Notice(f"{path} adds {counted(len(new), 'class', 'classes')}: {listing(new)}."))
    fresh = {
        node: each for node, each in labels.items() if _is_new(each, sources[node], present, node)
    }
    return [*_grouped(pool, fresh, sources), *_passed_over(rows, pool, present, fresh)]


def _are_row_numbers(documents: Sequence[Document]) -> bool:
    """Whether the ids count up, so that the next export of the table may give them to others."""
    if not documents[0].id.isdecimal():
        return False
    return all(each.id == str(at) for at, each in enumerate(documents, int(documents[0].id)))


def _matched(
    path: Path, rows: list[Document], pool: Pool, by_id: Mapping[str, int], report: Listener
) -> list[tuple[Document, int]]:
    """The rows that the corpus has, with their nodes. It warns of the doubtful and the missing."""
    found, changed, missing = list[tuple[Document, int]](), [], []
    for row in rows:
        if (node := pool.node_of(row.plain_text)) != NONE:
            found.append((row, node))
        elif (node := by_id.get(row.id, NONE)) != NONE:
            changed.append((row, node))
        else:
            missing.append(row)
    if changed:
        row, node = changed[0]
        report(
            Notice(
                f"{counted(len(changed), 'row was', 'rows were')} found by id alone: {path} has "
                f"{_shown(row)} for {_shown(pool.document(node))}. If that is wrong, give --undo."
            )
        )
    if missing:
        report(
            Notice(
                f"{counted(len(missing), 'row was', 'rows were')} left out: the corpus lacks the "
                f"text {_shown(missing[0])} of {path}. If it was changed there, restore it."
            )
        )
    return found + changed


def _is_new(label: Label, row: Document, present: PoolLabels, node: int) -> bool:
    """Whether the row changes the node's label, or puts a person's in the place of a model's."""
    if present.labels[node] == NONE:
        return True
    is_by_model = LabelOrigin.of(row).kind is Origin.MODEL
    if is_by_model != (present.origins[node] == Origin.MODEL):
        return not is_by_model
    return present.label(node) != label


def _grouped(pool: Pool, labels: dict[int, Label], rows: dict[int, Document]) -> list[Answer]:
    """One answer for each row, or for each group that the column `label_origin` names."""
    origins = {node: LabelOrigin.of(rows[node]) for node in labels}
    groups: dict[tuple[str, Label, bool], list[int]] = {}
    for node in sorted(labels, key=lambda node: origins[node].kind is Origin.GROUP):
        kind, group = origins[node]
        key = group or rows[node].id, labels[node], kind is Origin.MODEL
        groups.setdefault(key, []).append(node)
    return [
        Relabel(
            [pool.original(node).plain_text for node in nodes],
            label,
            _KEPT_ORIGINS.get(origins[nodes[0]].kind, "group" if nodes[1:] else "chosen"),
        )
        for (_, label, _), nodes in groups.items()
    ]


def _passed_over(
    rows: list[Document], pool: Pool, present: PoolLabels, labels: dict[int, Label]
) -> list[Answer]:
    """Skips for the random rows that were left empty above a filled one.

    Those would be drawn for ever.
    """
    drawn = [
        pool.node_of(row.plain_text) for row in rows if LabelOrigin.of(row).kind is Origin.RANDOM
    ]
    last = max((at for at, node in enumerate(drawn) if node in labels), default=0)
    empty = set(present.undrawn.tolist()) - labels.keys()
    return [
        Exclude([pool.original(node).plain_text], "random")
        for node in drawn[:last]
        if node in empty
    ]


def _shown(document: Document) -> str:
    return quoted(one_line(document.plain_text))
