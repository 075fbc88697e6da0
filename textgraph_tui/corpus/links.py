"""A `--links` file: which documents are related, and how strongly."""

import math
from collections.abc import Collection, Mapping

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.cells import cell_at
from textgraph_tui.corpus.documents import canonical
from textgraph_tui.corpus.readers.small_tables import Line, SmallTable, as_lines, read_small_table
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.utils.display import counted, listing, quoted

_END_HEADERS = {"source", "target", "from", "to", "src", "dst"}
_LINES_TO_SEARCH = 200  # for the delimiter


def read_links(
    name: str,
    rows: Mapping[str, int],
    columns: Mapping[str, int] | None = None,
    encoding: str = "utf-8",
    report: Listener = silent,
) -> csr_array:
    """Read a `--links` file: two ids a line, then optionally a weight. Links have no direction.

    It is a table in any format, whose header, if it has one, may name the columns. Comments
    are skipped, and so is a row with one id empty, such as a message that replies to none.

    Args:
        name: Its path.
        rows: Each document's row, by its id. Ids may share a row.
        columns: The same for the documents at the other end. By default, `rows`. If both
            of a line's ids are in both, the first is taken for the row.
        encoding: Unless the file has a byte-order mark.
        report: Receives a notice of the links whose ids are unknown.

    Returns:
        The weights, rows by columns. A link that is given twice has the larger weight.
    """
    columns = rows if columns is None else columns
    ids, weights, unknown = rows.keys() | columns.keys(), dict[tuple[int, int], float](), []
    table = _link_rows(read_small_table(name, "--links", encoding), name, ids)
    for number, cells in _link_columns(table, ids):
        if len(cells) < 2 or any(cells[3:]) or (any(cells[2:]) and not all(cells[:2])):
            raise InputError(
                f"{name}, line {number}: {quoted(', '.join(cells))} is not a link. "
                "Give two ids a line, then optionally a weight."
            )
        if not all(both := [_spelled_as_id(each, ids) for each in cells[:2]]):
            continue
        unknown += [each for each in both if each not in ids][:1]
        weight = _weight(cells[2], f"{name}, line {number}") if any(cells[2:]) else 1.0
        for source, target in (both, both[::-1]):
            if source in rows and target in columns and weight:
                pair = rows[source], columns[target]
                if columns is not rows or pair[0] != pair[1]:
                    weights[pair] = max(weight, weights.get(pair, 0))
                if columns is not rows:
                    break
    if not weights:
        raise InputError(
            f"No link in {name} joins two of the documents, whose ids are such as "
            f"{listing(rows, 3)}. Check the file, or choose the ids with --id-column."
        )
    if unknown:
        skipped = counted(len(unknown), "link names", "links name")
        report(Notice(f"In {name}, {skipped} an unknown id: {listing(dict.fromkeys(unknown), 3)}."))
    values = np.array(list(weights.values()))
    ends = np.array(list(weights), np.int32).T
    shape = max(rows.values()) + 1, max(columns.values()) + 1
    return csr_array(((values / values.max()).astype(np.float32), tuple(ends)), shape)


def _link_columns(rows: list[Line], ids: Collection[str]) -> list[Line]:
    """Each row's two ids and any weight. Rows above the first known id are a header or a title."""
    has_ids = (any(_spelled_as_id(cell, ids) in ids for cell in row.cells) for row in rows)
    start = next((at for at, is_data in enumerate(has_ids) if is_data), len(rows))
    above = [at for at in range(start) if sum(map(bool, rows[at].cells)) > 1]
    if not above:
        return rows[start:]
    header = max(above, key=lambda at: len(_END_HEADERS & set(map(canonical, rows[at].cells))))
    first = rows[header].cells
    # pandas' index has no title.
    titles = {at: canonical(cell) for at, cell in enumerate(first) if cell}
    weight = [at for at in titles if titles[at] == "weight"]
    ends = [at for at in titles if titles[at] in _END_HEADERS]
    rest = [at for at in titles if at not in weight]
    if len(rest) < 2:
        return rows[start:]
    if len(ends) != 2:
        ends = rest[:2]
    third = weight or [at for at in rest if at > ends[1]] or [len(first)]
    chosen = ends + third[:1]
    return [
        Line(number, [cell_at(cells, at) for at in chosen]) for number, cells in rows[header + 1 :]
    ]


def _spelled_as_id(cell: str, ids: Collection[str]) -> str:
    """The id that a cell means, so that 3.0 is 3.

    One empty cell turns a data frame's column of ids into floats.
    """
    return whole if cell not in ids and (whole := cell.removesuffix(".0")) in ids else cell


def _weight(cell: str, place: str) -> float:
    try:
        weight = float(cell.replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise InputError(
            f"{place}: the weight cannot be {quoted(cell)}. Give a number, at least 0."
        )
    return weight


def _link_rows(table: SmallTable, name: str, ids: Collection[str]) -> list[Line]:
    """The rows that are no comments, by the delimiter that leaves the most ids."""

    def known_ids(delimiter: str) -> tuple[int, int]:
        rows = table._replace(text=table.text[:_LINES_TO_SEARCH]).split(delimiter)
        cells = [cell for row in rows for cell in row.cells]
        return sum(_spelled_as_id(cell, ids) in ids for cell in cells), len(cells)

    match table.values:
        case [{"links": list(values)} | {"edges": list(values)}]:  # NetworkX's and D3's layout
            rows = as_lines(values, name)
        case [[list() | dict(), *_] as values] | ([_, *_] as values):
            rows = as_lines(values, name)
        case _:
            rows = table.rows or table.split(max("\t;, |", key=known_ids))
    return [row for row in rows if row.cells[0] in ids or not row.cells[0].startswith("#")]
