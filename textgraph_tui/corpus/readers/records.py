"""What every format's reader yields: a header, and each row's cells by role."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import quoted


class Record(NamedTuple):
    place: str  # for messages, such as "a.csv, line 3"
    cells: Mapping[str, str]  # by role; a role with no column is left out
    labels: Sequence[str] | None  # where the format has a list in the label's cell
    columns: Mapping[str, str]  # the cells that have no role


class Header(NamedTuple):
    names: list[str]
    roles: dict[str, str]  # the column name for each role that has one


Items = Iterator[Header | Record | Notice]
Rows = Iterable[dict[str, object]]  # a table in memory


def record_of(place: str, row: Mapping[str, object], keys: Mapping[str, str]) -> Record:
    """From a row of typed values, in which a label may be a list."""
    values, labels = {role: row[key] for role, key in keys.items()}, None
    if isinstance(listed := values.get("label"), list):
        labels, values["label"] = [_cell(each, keys["label"], place) for each in listed], None
    cells = {role: _cell(values[role], keys[role], place) for role in keys}
    others = {name: cell_text(each) for name, each in row.items() if name not in keys.values()}
    return Record(place, cells, labels, others)


def _cell(value: object, key: str, place: str) -> str:
    if isinstance(value, list | dict | tuple):
        raise InputError(
            f"{place}: {quoted(key)} holds several values. "
            "Give each document one text, and a label or a flat list of them. "
            'From pandas, write JSON with orient="records".'
        )
    return str(cell_text(value))
