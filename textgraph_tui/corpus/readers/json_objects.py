"""JSON: objects one after another, in an array, or in any of the layouts that pandas writes."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from textgraph_tui.corpus.cells import JSON_DECODER
from textgraph_tui.corpus.documents import split_in_name
from textgraph_tui.corpus.readers.columns import ColumnFinder, is_usual_name
from textgraph_tui.corpus.readers.limits import MAX_JSON_LENGTH, MAX_LINE_LENGTH
from textgraph_tui.corpus.readers.records import Header, Items, Row
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing

_NOT_WHITESPACE = re.compile(r"\S")
_ERRORS = (json.JSONDecodeError, RecursionError)
Placed = tuple[str, Any]  # a value, after its place for messages


def read_json(path: Path, finder: ColumnFinder) -> Items:
    """Read JSON Lines as a stream. Anything else is held in memory."""
    limit = MAX_JSON_LENGTH if ".json" in map(str.lower, path.suffixes) else MAX_LINE_LENGTH
    lines = read_lines(path, finder.source, finder.encoding, newline=None, max_length=limit)
    return read_json_lines(lines, finder)


def read_json_lines(lines: Iterator[str], finder: ColumnFinder) -> Items:
    """`read_json` for decoded lines. A row with a text is passed on before the next is read."""
    values = _values(lines, finder.source)
    first = list(islice(values, 1))
    if first and not _has_text(first[0][1], finder):
        first += islice(values, 1)
    if len(first) == 1 and (rows := _unwrapped(first[0][1], finder)) is not None:
        return read_objects((f"{finder.source}, item {n}", row) for n, row in enumerate(rows, 1))
    return read_objects(chain(first, values))


def read_objects(objects: Iterable[Placed]) -> Items:
    """Turn parsed objects into rows. They need not have the same keys."""
    yield Header(is_ragged=True)
    for place, value in objects:
        if isinstance(value, dict) and "paragraphs" not in value:
            yield Row(place, tuple(value), tuple(value.values()))
            continue
        match value:  # the two layouts of spaCy's training data
            case [str(text), {"cats": _} as annotations]:
                yield Row.of(place, {"text": text} | annotations)
            case {"paragraphs": [{"raw": _}, *_] as parts} if all(type(p) is dict for p in parts):
                for part in parts:
                    yield Row.of(place, {"text": part.get("raw"), "cats": part.get("cats") or None})
            case dict():
                yield Row.of(place, value)
            case _:
                raise InputError(f'{place} is not a JSON object. Write it as {{"text": ...}}.')


def _values(lines: Iterator[str], name: str) -> Iterator[Placed]:
    is_first = True
    for number, line in enumerate(lines, start=1):
        if not line or line.isspace():
            continue
        try:
            value = _decode(line)
        except _ERRORS as error:
            if not is_first:
                raise _not_json(error, name, number) from error
            yield from _spread_values("".join(chain([line], lines)), name, number)
            return
        yield f"{name}, line {number}", value
        is_first = False


def _decode(line: str) -> Any:
    """`decode`, which for the usual line would add a copy and two searches for space."""
    try:
        value, end = JSON_DECODER.raw_decode(line)
        if not line[end:].strip():
            return value
    except json.JSONDecodeError:
        pass
    return JSON_DECODER.decode(line.rstrip())


def _spread_values(text: str, name: str, first_line: int) -> Iterator[Placed]:
    """Values that span lines, as in an indented array or the output of jq."""
    end, count = 0, 0
    while next_value := _NOT_WHITESPACE.search(text, end):
        try:
            value, end = JSON_DECODER.raw_decode(text, next_value.start())
        except _ERRORS as error:
            raise _not_json(error, name, first_line) from error
        count += 1
        yield f"{name}, item {count}", value


def _not_json(error: Exception, name: str, first_line: int) -> InputError:
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"{name}, line {first_line} is nested too deeply. Use flat objects.")
    return InputError(
        f"{name}, line {first_line + error.lineno - 1} is not JSON: {error.msg} at column "
        f"{error.colno}. Put one whole object on each line, or all of them in one array."
    )


def _unwrapped(value: Any, finder: ColumnFinder) -> list[Any] | None:
    """The rows within a file's only value, or None if that is itself a row."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not value or "annotations" in value:
        return None
    match value:
        case {"columns": [*names], "data": [*rows]} if all(isinstance(r, list) for r in rows):
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]
        case {"rows": [{"row": _}, *_] as rows}:  # Hugging Face's dataset viewer
            return [row.get("row") if isinstance(row, dict) else row for row in rows]
    parts = list(value.values())
    if texts := [value[key] for key in value if _is_text(key, finder)]:
        if not isinstance(texts[0], list | dict):
            return None
        if all(type(part) is type(texts[0]) for part in parts):
            return _transposed(value, finder.source)
    if all(isinstance(part, dict) and any(_is_text(k, finder) for k in part) for part in parts):
        return [{"id": key} | row for key, row in value.items()] if "data" not in value else None
    return _listed_rows(value, finder)


def _has_text(value: Any, finder: ColumnFinder) -> bool:
    return isinstance(value, dict) and any(
        _is_text(key, finder) and isinstance(cell, str) for key, cell in value.items()
    )


def _is_text(key: str, finder: ColumnFinder) -> bool:
    return key in (finder.chosen("text") or ()) or is_usual_name(key, ["text"])


def _transposed(columns: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """From a list of values, or an object of them by index, for each column."""
    cells = {key: dict(enumerate(c)) if isinstance(c, list) else c for key, c in columns.items()}
    index = next(iter(cells.values())).keys()
    if any(column.keys() != index for column in cells.values()):
        raise InputError(f"The columns of {name} differ in length. Give each a value for each row.")
    return [{key: column[row] for key, column in cells.items()} for row in index]


def _listed_rows(wrapper: dict[str, Any], finder: ColumnFinder) -> list[Any] | None:
    """From the wrapper's one list of rows, or its list for each split."""
    lists = {
        key: rows
        for key, rows in wrapper.items()
        if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)
    }
    fitting = {k: rows for k, rows in lists.items() if any(_is_text(n, finder) for n in rows[0])}
    lists = fitting or lists
    if len(lists) < 2:
        return next(iter(lists.values()), None)
    splits = {key: split for key in lists if (split := split_in_name(key)) is not None}
    if len(splits) < len(lists):
        raise InputError(
            f"{finder.source} has several lists of rows: {listing(lists)}. Keep one, or name them "
            "train, validation and test."
        )
    return [{"split": splits[key].title} | row for key, rows in lists.items() for row in rows]
