"""JSON Lines: one object a line, which need not all have the same keys."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from textgraph_tui.corpus.columns import ColumnFinder, canonical
from textgraph_tui.corpus.records import Header, Record
from textgraph_tui.corpus.textfile import open_text
from textgraph_tui.display import quoted
from textgraph_tui.errors import InputError

# Numbers stay as typed, and NaN is how Python writes a table's missing value.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
# A tweet cut short can end in half an emoji, which JSON allows and UTF-8 does not.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def read_json_lines(path: Path, finder: ColumnFinder) -> Iterator[Header | Record]:
    seen: dict[str, None] = {}
    roles: dict[str, str] = {}
    keys_for: dict[tuple[str, ...], dict[str, str]] = {}
    with open_text(path, finder.settings.encoding, newline=None) as file:
        for number, line in enumerate(file, start=1):
            if not line.strip():
                continue
            place = f"{path}, line {number}"
            row = _parse(line, place)
            if (names := tuple(row)) not in keys_for:
                keys_for[names] = {role: names[at] for role, at in finder.find(list(row)).items()}
                for role, key in keys_for[names].items():
                    if canonical(roles.setdefault(role, key)) != canonical(key):
                        raise finder.ambiguous(role, [roles[role], key])
                seen.update(dict.fromkeys(names))
                yield Header(list(seen), dict(roles))
            yield _record(number, row, keys_for[names], place)
    if seen:
        finder.check_complete(roles, list(seen))
    elif keys_for:
        raise InputError(f'{path} has only empty objects. Give each a "text".')


def _parse(line: str, place: str) -> dict[str, Any]:
    try:
        row = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place} is not JSON: {error.msg} at column {error.colno}. "
            "Put one whole object on each line."
        ) from error
    except RecursionError as error:
        raise InputError(f"{place} is nested too deeply. Use a flat object.") from error
    if not isinstance(row, dict):
        raise InputError(f'{place} is not a JSON object. Put one {{"text": ...}} on each line.')
    return row


def _record(line: int, row: dict[str, Any], keys: dict[str, str], place: str) -> Record:
    labels = None
    if "label" in keys and isinstance(row[key := keys["label"]], list):
        labels, row[key] = [_cell(each, key, place) for each in row[key]], None
    return Record(line, {role: _cell(row[key], key, place) for role, key in keys.items()}, labels)


def _cell(value: Any, key: str, place: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() else _HALF_CHARACTER.sub("�", value)
    if isinstance(value, list | dict):
        raise InputError(
            f"{place}: {quoted(key)} holds several values. "
            "Give each document one text, and a label or a flat list of them."
        )
    return "" if value is None else json.dumps(value)
