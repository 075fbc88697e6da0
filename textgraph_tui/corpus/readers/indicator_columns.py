"""Labels that are given as one 0/1 column each."""

from collections.abc import Sequence

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, canonical, column_names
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
    return [n for n in column_names(documents[:1]) if _is_indicator(documents, n, allowed)]


def _is_indicator(documents: Sequence[Document], name: str, allowed: float) -> bool:
    has_one, others = False, 0
    for document in documents:
        cell = document.columns.get(name, "").strip().lower()
        if (others := others + (cell not in _VALUES)) > allowed:
            return False
        has_one |= bool(_VALUES.get(cell))
    return has_one


def gather_indicators(documents: Sequence[Document], names: Sequence[str]) -> list[Document]:
    """Move these columns into each document's label cell, as an object of 0/1 values.

    A row in which all of them are missing keeps the label that it has, if any.
    """
    label_of = {canonical(name): name for name in names}
    spelled = {
        c: label_of[canonical(c)] for c in column_names(documents) if canonical(c) in label_of
    }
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


def _value(document: Document, column: str) -> bool | None:
    cell = document.columns.get(column, "")
    try:
        return _VALUES[cell.strip().lower()]
    except KeyError:
        raise InputError(
            f"The column {quoted(column)} holds {quoted(cell)}, in document {quoted(document.id)}. "
            "When --label-column is repeated, each column must hold 0 or 1."
        ) from None
