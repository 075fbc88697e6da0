"""What every file format's reader gives: cells by role, before they are checked."""

import datetime
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import quoted

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class Record(NamedTuple):
    place: str  # for messages, such as "a.csv, line 3"
    cells: Mapping[str, str]  # by role; a role with no column is left out
    labels: Sequence[str] | None = None  # where the format has a list in the label's cell


class Header(NamedTuple):
    names: list[str]
    roles: dict[str, str]  # the column name for each role that has one


Items = Iterator[Header | Record | Notice]


def as_typed(value: object) -> str:
    """A typed cell as its author would have written it."""
    match value:
        case None:
            return ""
        case bytes():
            return value.decode()
        case bool():
            return str(value).lower()
        case float() if math.isnan(value):
            return ""
        case float() if value.is_integer():
            # One empty cell turns a table's whole numbers into floats.
            return str(int(value))
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
    return str(value)


def record_of(place: str, row: Mapping[str, object], keys: Mapping[str, str]) -> Record:
    """From a row of typed values, in which a label may be a list."""
    values, labels = {role: row[key] for role, key in keys.items()}, None
    if isinstance(listed := values.get("label"), list):
        labels, values["label"] = [_cell(each, keys["label"], place) for each in listed], None
    return Record(place, {role: _cell(values[role], keys[role], place) for role in keys}, labels)


def _cell(value: object, key: str, place: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() else whole_characters(value)
    if isinstance(value, list | dict | tuple):
        raise InputError(
            f"{place}: {quoted(key)} holds several values. "
            "Give each document one text, and a label or a flat list of them. "
            'From pandas, write JSON with orient="records".'
        )
    return as_typed(value)


def whole_characters(text: str) -> str:
    """A tweet cut short can end in half an emoji, which JSON allows and UTF-8 does not."""
    return _HALF_CHARACTER.sub("�", text)
