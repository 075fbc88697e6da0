"""Table cells as text, with the JSON type of those that had one."""

import datetime
import json
import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

MAX_NESTING = 100  # far enough below the recursion limit that a stored cell can be read again

_SURROGATE = re.compile("[\ud800-\udfff]")
_to_json = json.JSONEncoder(ensure_ascii=False).encode


class JsonLiteral(str):
    """A cell that JSON output leaves unquoted: a number, a boolean, a list or an object.

    The empty literal is null.
    """

    __slots__ = ()


# Numbers keep their spelling, and NaN is how Python writes a table's missing value.
JSON_DECODER = json.JSONDecoder(
    parse_int=JsonLiteral, parse_float=JsonLiteral, parse_constant=lambda _: None
)


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas' NA or NaT."""
    if isinstance(value, Real):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def cell_text(value: object, depth: int = 0) -> str:
    """Format a typed cell as it would appear in a CSV file. A missing value is empty.

    Raises:
        RecursionError: Lists and objects are nested over `MAX_NESTING` deep.
    """
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("�", value)  # UTF-8 forbids them
    if depth > MAX_NESTING:
        raise RecursionError("a cell is nested too deeply")
    match value:
        case bool():
            return JsonLiteral(str(value).lower())
        case int():
            return JsonLiteral(value)
        case _ if is_missing(value):
            return JsonLiteral()
        case float() if math.isfinite(value):
            # One missing value turns a table's integers into floats.
            return JsonLiteral(int(value) if value.is_integer() else float(value))
        case bytes():
            return value.decode(errors="backslashreplace")
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case list() | tuple():
            items = (_json_value(cell_text(each, depth + 1)) for each in value)
            return JsonLiteral(f"[{', '.join(items)}]")
        case set() | frozenset():
            return cell_text(sorted(value, key=str))
        case dict():
            cells = {cell_text(key): cell_text(each, depth + 1) for key, each in value.items()}
            return JsonLiteral(json_object(cells))
    return cell_text(value.tolist()) if hasattr(value, "tolist") else str(value)  # NumPy's types


def column_text(values: Sequence[Any]) -> Sequence[str]:
    """The `cell_text` of each value."""
    types = set(map(type, values))
    if types == {int}:
        return list(map(JsonLiteral, values))
    if types == {str} and ((joined := "".join(values)).isascii() or not _SURROGATE.search(joined)):
        return values
    return list(map(cell_text, values))


def cell_at(row: Sequence[str], position: int) -> str:
    """The row's cell at this position, or "" if the row is shorter."""
    return row[position] if position < len(row) else ""


def json_object(row: Mapping[str, object]) -> str:
    """Serialise a row as one JSON object, in which each `JsonLiteral` regains its type."""
    members = (f"{_to_json(name)}: {_json_value(cell)}" for name, cell in row.items())
    return f"{{{', '.join(members)}}}"


def _json_value(cell: object) -> str:
    return (cell or "null") if isinstance(cell, JsonLiteral) else _to_json(cell)
