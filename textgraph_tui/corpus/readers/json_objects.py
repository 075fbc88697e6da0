"""JSON objects, one a line or all in an array. They need not have the same keys."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from textgraph_tui.corpus.cells import JSON_DECODER
from textgraph_tui.corpus.documents import canonical
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.records import Header, Items, record_of
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted, quoted


def read_json(path: Path, finder: ColumnFinder) -> Items:
    lines = read_lines(path, finder.source, finder.encoding, newline=None)
    return read_objects(_values(lines, finder.source), finder)


def read_objects(objects: Iterable[tuple[str, Any]], finder: ColumnFinder) -> Items:
    """From parsed objects, each after its place for messages."""
    seen: dict[str, None] = {}
    roles: dict[str, str] = {}
    keys_for: dict[tuple[str, ...], dict[str, str]] = {}
    textless = 0
    for place, row in objects:
        if not isinstance(row, dict):
            raise InputError(f'{place} is not a JSON object. Write it as {{"text": ...}}.')
        if (names := tuple(row)) not in keys_for:
            keys_for[names] = {role: names[at] for role, at in finder.find(list(row)).items()}
            for role, key in keys_for[names].items():
                if canonical(roles.setdefault(role, key)) != canonical(key):
                    raise finder.ambiguous(role, [roles[role], key])
            seen.update(dict.fromkeys(names))
        textless += "text" not in keys_for[names]
        yield record_of(place, row, keys_for[names])
    if keys_for and not seen:
        raise InputError(f'{finder.source} has only empty objects. Give each a "text".')
    if seen and (error := finder.missing(roles, list(seen))):
        raise error
    if textless:
        lacking = counted(textless, "object lacks", "objects lack")
        yield Notice(f"In {finder.source}, {lacking} {quoted(roles['text'])}, and so any text.")
    yield Header(list(seen), roles)


def _values(lines: Iterable[str], name: str) -> Iterator[tuple[str, Any]]:
    lines, is_first = iter(lines), True
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        if is_first and line.lstrip().startswith("["):
            items = enumerate(_parse("".join(chain([line], lines)), name, number), start=1)
            yield from ((f"{name}, item {count}", item) for count, item in items)
        else:
            yield f"{name}, line {number}", _parse(line.rstrip(), name, number)
        is_first = False


def _parse(text: str, name: str, first_line: int) -> Any:
    try:
        return JSON_DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1} is not JSON: {error.msg} at column "
            f"{error.colno}. Put one whole object on each line, or all of them in one array."
        ) from error
    except RecursionError as error:
        raise InputError(
            f"{name}, line {first_line} is nested too deeply. Use flat objects."
        ) from error
