"""Guessing a table's columns from their cells. The guesses are only ever given as advice."""

from collections import Counter
from collections.abc import Sequence

from textgraph_tui.corpus.cells import cell_at
from textgraph_tui.corpus.documents import SPLIT_NAMES
from textgraph_tui.corpus.origins import is_provenance_column
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.dialects import usual_width
from textgraph_tui.corpus.readers.hints import repeated_flag

Table = Sequence[Sequence[str]]

_LEAST_ROWS = 5  # for a cell to stand out from the rest of its column


def suggest_header(rows: Table, *, needs_label: bool = True) -> str | None:
    """Guess --header: the longest column is the text, and one that repeats is the label."""
    width = usual_width(rows)
    whole = [row for row in rows if len(row) == width]
    if width < 2 or len(whole) < 0.9 * len(rows):
        return None
    columns = _columns(whole, width)
    names = [f"column{number}" for number in range(1, width + 1)]
    names[text := max(range(width), key=lambda at: _length(columns[at]))] = "text"
    others = sorted(set(range(width)) - {text}, key=lambda at: len(set(columns[at])))
    for at in others:
        if "split" not in names and _holds_splits(columns[at]):
            names[at] = "split"
        elif "label" not in names and (_repeats(columns[at]) or (width == 2 and not needs_label)):
            is_numbered = len(set(columns[at])) == len(whole) and "".join(columns[at]).isdigit()
            names[at] = "id" if is_numbered else "label"
    return ",".join(names) if "label" in names or not needs_label else None


def column_flags(names: Sequence[str], rows: Table, finder: ColumnFinder) -> str | None:
    """The flags for the longest column, and for the label if only one column could be that."""
    found = finder.find(names)
    taken = {names[at] for role in found.keys() - {"text"} for at in found[role]}
    columns = {
        name: cells
        for name, cells in zip(names, _columns(rows, len(names)), strict=True)
        if name and name not in taken and not is_provenance_column(name)
    }
    if not (columns and rows):
        return None
    text = max(columns, key=lambda name: _length(columns[name]))
    labels = [
        name
        for name, cells in columns.items()
        if name != text and _repeats(cells) and not _holds_splits(cells)
    ]
    flags = repeated_flag("text", [text])
    if len(labels) == 1 and "label" in finder.roles and "label" not in found:
        flags += " " + repeated_flag("label", labels)
    return flags


def looks_like_header(first: Sequence[str], rows: Table) -> bool | None:
    """Whether the first row stands out from the others as a header does. None if it is unclear."""
    columns = _columns(rows, len(first))
    pairs = [(top, [*filter(None, cells)]) for top, cells in zip(first, columns, strict=True)]
    if any(top in cells for top, cells in pairs):
        return False
    if any(top.isdigit() and cells and "".join(cells).isdigit() for top, cells in pairs):
        return False
    pairs = [(top, cells) for top, cells in pairs if len(cells) >= _LEAST_ROWS]
    if not pairs:
        return None
    if any(top and not _has_digit(top) and all(map(_has_digit, cells)) for top, cells in pairs):
        return True
    top, texts = max(pairs, key=lambda pair: _length(pair[1]))
    is_short = 2 * len(top) < min(map(len, texts))
    is_lone_value = any(min(Counter(cells).values()) > 1 for _, cells in pairs)
    return True if is_short and is_lone_value else None


def _columns(rows: Table, width: int) -> list[list[str]]:
    return [[cell_at(row, at).strip() for row in rows] for at in range(width)]


def _length(cells: Sequence[str]) -> int:
    """The number of letters in the distinct cells. Digits would make timestamps look like text."""
    return sum(sum(map(str.isalpha, cell[:1000])) for cell in set(cells))


def _repeats(cells: Sequence[str]) -> bool:
    return 1 < len(set(cells)) <= 0.8 * len(cells)


def _holds_splits(cells: Sequence[str]) -> bool:
    return any(cells) and set(cells) <= SPLIT_NAMES.keys()


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell[:100]))
