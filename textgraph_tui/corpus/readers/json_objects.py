"""JSON: objects one after another, in an array, or in any of the layouts that pandas writes."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from textgraph_tui.corpus.cells import JSON_DECODER, JsonLiteral, cell_text
from textgraph_tui.corpus.documents import split_in_name
from textgraph_tui.corpus.readers.column_guesses import suggest_header
from textgraph_tui.corpus.readers.columns import ColumnFinder, is_usual_name
from textgraph_tui.corpus.readers.limits import LESS_NESTING, MAX_JSON_LENGTH, MAX_JSON_LINE_LENGTH
from textgraph_tui.corpus.readers.paths import dotted_names, follow, turns_of
from textgraph_tui.corpus.readers.records import BLOCK_ROWS, Block, Header, Items, Row, numbered
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted, listing

_NOT_WHITESPACE = re.compile(r"\S")
_ERRORS = (json.JSONDecodeError, RecursionError)
Placed = tuple[str, Any]  # a value, after its place for messages


class _InSplit(NamedTuple):
    """A row that is a list, and so has no key to hold its split."""

    split: str
    values: list[Any]


def read_json(path: Path, finder: ColumnFinder) -> Items:
    """Read JSON Lines as a stream. Anything else is held in memory."""
    return read_json_lines(_lines_of(path, finder), finder, BLOCK_ROWS)


def json_values(path: Path, finder: ColumnFinder) -> Iterator[Placed]:
    """Yield a file's one value, or those that follow each other in it."""
    return _values(_lines_of(path, finder), finder.source)


def read_json_lines(lines: Iterator[str], finder: ColumnFinder, at_once: int = 1) -> Items:
    """Read JSON Lines that are decoded already, in blocks of up to `at_once` rows."""
    return _items(_values(lines, finder.source, at_once), finder)


def _lines_of(path: Path, finder: ColumnFinder) -> Iterator[str]:
    limit = MAX_JSON_LENGTH if ".json" in map(str.lower, path.suffixes) else MAX_JSON_LINE_LENGTH
    return read_lines(path, finder.source, finder.encoding, limit)


def _items(values: Iterator[Placed], finder: ColumnFinder) -> Items:
    first = list(islice(values, 1))
    if first and not _has_text(first[0][1], finder):
        first += islice(values, 1)
        if len(first) == 1 and (rows := _unwrapped(first[0][1], finder)) is not None:
            first = [(f"{finder.source}, item {n}", row) for n, row in enumerate(rows, 1)]
    if finder.settings.header and first and isinstance(first[0][1], dict):
        yield Notice(f"--header is ignored: the objects of {finder.source} name their values.")
    yield from read_objects(chain(first, values), finder)


def read_objects(objects: Iterable[Placed], finder: ColumnFinder) -> Items:
    """Turn parsed objects into rows. They need not have the same keys."""
    yield Header(is_ragged=True)
    objects = iter(objects)
    for place, value in objects:
        if isinstance(value, dict) and "paragraphs" not in value:
            yield Row(place, tuple(value), tuple(value.values()))
            continue
        match value:
            case Block():
                yield value
            # The two layouts of spaCy's training data.
            case [str(text), {"cats": _} as annotations]:
                yield Row.of(place, {"text": text} | annotations)
            case {"paragraphs": [{"raw": _}, *_] as parts} if all(type(p) is dict for p in parts):
                for part in parts:
                    yield Row.of(place, {"text": part.get("raw"), "cats": part.get("cats") or None})
            case dict():
                yield Row.of(place, value)
            case _InSplit(split, values):
                later = (each.values for _, each in objects if isinstance(each, _InSplit))
                yield Row.of(place, {"split": split} | _named(values, place, finder, later))
            case list():
                yield Row.of(place, _named(value, place, finder, (each for _, each in objects)))
            case _:
                raise InputError(f'{place} is not a JSON object. Write it as {{"text": ...}}.')


def _named(
    row: list[Any], place: str, finder: ColumnFinder, later: Iterable[Any]
) -> dict[str, Any]:
    """A row that is a list, such as [text, label], by the names that --header gives."""
    names = [name.strip() for name in (finder.settings.header or "").split(",")]
    if finder.settings.header and len(names) == len(row):
        return dict(zip(names, row, strict=True))
    rows = [each for each in (row, *islice(later, 100)) if isinstance(each, list)]
    example = suggest_header([list(map(cell_text, each)) for each in rows], needs_label=False)
    raise InputError(
        f"{place} is a list of {counted(len(row), 'value')}, and not a JSON object. "
        f"Name each of them, as in --header {example or 'text'}."
    )


def _values(lines: Iterator[str], name: str, at_once: int = 1) -> Iterator[Placed]:
    """Each line's value. After the first two, `at_once` objects with the same keys are a Block."""
    number = count = 0
    while batch := list(islice(lines, at_once if count > 1 else 1)):
        if len(batch) > 1 and (block := _block(batch, name, number + 1)):
            number += len(batch)
            yield name, block
            continue
        for line in batch:
            number += 1
            if not line or line.isspace():
                continue
            try:
                value = _decode(line)
            except _ERRORS as error:
                if count:
                    raise _not_json(error, name, number) from error
                yield from _spread_values("".join(chain([line], lines)), name, number)
                return
            yield f"{name}, line {number}", value
            count += 1


def _block(lines: list[str], name: str, first_line: int) -> Block | None:
    """The lines as columns, if each is an object in strict JSON and all have the same keys."""
    try:
        objects = list(map(_object_decoder(), lines))
    except (ValueError, RecursionError):
        return None
    names = tuple(objects[0])
    if not names or "paragraphs" in names or set(map(tuple, objects)) != {names}:
        return None
    place = numbered(f"{name}, line ", range(first_line, first_line + len(lines)))
    return Block(place, names, list(zip(*map(dict.values, objects), strict=True)))


@cache
def _object_decoder() -> Callable[[str], dict[str, Any]]:
    """msgspec's, which is several times as fast as Python's, but has no NaN or lone surrogate."""
    from msgspec.json import Decoder

    return Decoder(dict[str, Any], float_hook=JsonLiteral).decode


def _decode(line: str) -> Any:
    """Parse one line. For the usual line this is faster than `JSONDecoder.decode`."""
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
        return InputError(f"{name}, line {first_line} is nested too deeply. {LESS_NESTING}")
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
    if not isinstance(value, dict):
        return False
    texts = [cell for key, cell in value.items() if _is_text(key, finder)]
    texts += [follow(value, name) for name in dotted_names(finder) if finder.names_text(name)]
    return any(isinstance(each, str) for each in texts) or bool(turns_of(value))


def _is_text(key: str, finder: ColumnFinder) -> bool:
    return key in (finder.chosen("text") or ()) or is_usual_name(key, ["text"])


def _transposed(columns: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """The rows of a table that is stored by column, each a list or an object keyed by index."""
    cells = {key: dict(enumerate(c)) if isinstance(c, list) else c for key, c in columns.items()}
    index = next(iter(cells.values())).keys()
    if any(column.keys() != index for column in cells.values()):
        raise InputError(f"The columns of {name} differ in length. Give each a value for each row.")
    return [{key: column[row] for key, column in cells.items()} for row in index]


def _listed_rows(wrapper: dict[str, Any], finder: ColumnFinder) -> list[Any] | None:
    """The rows in an object's one list of them, or in its list for each split."""
    lists = {
        key: rows
        for key, rows in wrapper.items()
        if isinstance(rows, list) and rows and all(isinstance(row, dict | list) for row in rows)
    }
    objects = {key: rows for key, rows in lists.items() if isinstance(rows[0], dict)}
    fitting = {k: rows for k, rows in objects.items() if any(_is_text(n, finder) for n in rows[0])}
    lists = fitting or objects or lists
    if len(lists) < 2:
        return next(iter(lists.values()), None)
    splits = {key: split for key in lists if (split := split_in_name(key)) is not None}
    if len(splits) < len(lists):
        raise InputError(
            f"{finder.source} has several lists of rows: {listing(lists)}. Keep one, or name them "
            "train, validation and test."
        )
    return [
        _InSplit(splits[key].title, row)
        if isinstance(row, list)
        else {"split": splits[key].title} | row
        for key, rows in lists.items()
        for row in rows
    ]
