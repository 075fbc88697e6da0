"""Labels that take several columns: a 0/1 column for each, or a column for each level."""

from collections.abc import Sequence

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, canonical, column_names
from textgraph_tui.corpus.origins import is_provenance_column
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

_VALUES = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y", "x"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n"], False),
    **dict.fromkeys(["", "-1", "-1.0", "na", "n/a", "#n/a", "nan", "null"], None),
}


def find_indicators(documents: Sequence[Document], tolerance: float = 0) -> list[str]:
    """The other columns of 0s and 1s, with at most the share `tolerance` of other values."""
    allowed = tolerance * len(documents)
    names = [name for name in column_names(documents[:1]) if not is_provenance_column(name)]
    return [name for name in names if _is_indicator(documents, name, allowed)]


def _is_indicator(documents: Sequence[Document], name: str, allowed: float) -> bool:
    has_one, others = False, 0
    for document in documents:
        cell = document.columns.get(name, "").strip().lower()
        if (others := others + (cell not in _VALUES)) > allowed:
            return False
        has_one |= bool(_VALUES.get(cell))
    return has_one


def gather_labels(documents: Sequence[Document], names: Sequence[str]) -> list[Document]:
    """Move these columns into each document's label cell: as 0/1 values, or as a path of names.

    A row in which all of them are missing keeps the label that it has, if any.
    """
    label_of = {canonical(name): name for name in names}
    spelled = {
        c: label_of[canonical(c)] for c in column_names(documents) if canonical(c) in label_of
    }
    if spelled and all(_holds_names(documents, column) for column in spelled):
        levels = sorted(spelled, key=lambda column: names.index(spelled[column]))
        return [_with_path(document, levels) for document in documents]
    cells: dict[tuple[bool | None, ...], str] = {}
    gathered = []
    for document in documents:
        values = tuple(_value(document, column) for column in spelled)
        if values not in cells:
            pairs = zip(spelled.values(), values, strict=True)
            cells[values] = cell_text([{"label": name, "value": bool(v)} for name, v in pairs])
        is_missing = all(value is None for value in values)
        rest = {name: cell for name, cell in document.columns.items() if name not in spelled}
        label = document.label if is_missing else cells[values]
        gathered.append(document._replace(label=label).with_columns(rest))
    return gathered


def _holds_names(documents: Sequence[Document], column: str) -> bool:
    cells = [cell for each in documents if (cell := each.columns.get(column, "").strip().lower())]
    return 2 * sum(cell in _VALUES for cell in cells) <= len(cells) > 0


def _with_path(document: Document, levels: Sequence[str]) -> Document:
    names = [document.columns.get(column, "").strip() for column in levels]
    while names and not names[-1]:
        names.pop()
    if "" in names:
        raise InputError(
            f"Document {quoted(document.id)} has {quoted(names[-1])}, and nothing in the column "
            f"{quoted(levels[names.index('')])} above it. Fill that in."
        )
    rest = {name: cell for name, cell in document.columns.items() if name not in levels}
    return document._replace(label=" > ".join(names) or document.label).with_columns(rest)


def _value(document: Document, column: str) -> bool | None:
    cell = document.columns.get(column, "")
    try:
        return _VALUES[cell.strip().lower()]
    except KeyError:
        raise InputError(
            f"The column {quoted(column)} holds {quoted(cell)}, in document {quoted(document.id)}. "
            "When --label-column is repeated, the columns must all hold 0 or 1, or all hold names."
        ) from None
