"""A `--classes` file: the classes' names, their descriptions, and the numbers that they go by."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from textgraph_tui.classification.labels import (
    normalized,
)
from textgraph_tui.corpus.cells import cell_at, cell_text
from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.origins import with_classes_renamed
from textgraph_tui.corpus.readers.limits import MAX_CLASSES
from textgraph_tui.corpus.readers.small_tables import (
    Line,
    SmallTable,
    as_lines,
    is_named_csv,
    read_small_table,
)
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing, quoted

_NOUNS = "class|label|category|intent|topic|tag"
_PLURALS = "classes|labels|categories|intents|topics|tags"
_HEADERS = {
    "name": re.compile(rf"(({_NOUNS})_?)?(name|text|title)|{_NOUNS}|{_PLURALS}|names"),
    "description": re.compile(rf"(({_NOUNS})_?)?(descriptions?|definition|desc|keywords)"),
    "number": re.compile(rf"(({_NOUNS})_?)?(id|idx|index|number|code|value)|#"),
}
_TITLE = re.compile(rf".*:|(?=[A-Z])(?i:(.* )?({_PLURALS}|({_NOUNS}) (list|names))( .*)?)")
_SEPARATOR = re.compile(r"[,;|]|:\s|：|\s[-–—=]\s")
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_NUMBER = re.compile(r"(?:LABEL_)?(-?\d{1,18})(?:\.0*)?")
_NUMBER_AND_NAME = re.compile(r"(\d+) +(\D.*)")


class _Entry(NamedTuple):
    line: int
    name: str
    description: str = ""
    number: str = ""


class ClassList(NamedTuple):
    """What a `--classes` file says.

    Attributes:
        descriptions: Each class's description, which may be empty, in the file's order.
        numbered: The class that each number stands for, where the file or the labels have numbers.
        title: The first row, if it was taken for a title.
    """

    descriptions: dict[str, str]
    numbered: dict[str, str]
    title: str | None = None


def read_class_list(name: str, labels: Iterable[str] = (), encoding: str = "utf-8") -> ClassList:
    """Read a `--classes` file: a class a row, perhaps with a description and a number.

    Args:
        name: Its path.
        labels: The corpus's labels. A class that differs from one only in case or spacing is it.
        encoding: Unless the file has a byte-order mark.
    """
    known = set(labels)
    spellings = {_folded(label): label for label in sorted(known)}
    rows = _lines(read_small_table(name, "--classes", encoding), name, spellings)
    title = rows.pop(0).cells[0] if _has_title(rows, spellings) else None
    classes, numbered = dict[str, str](), dict[str, str]()
    for line, first, description, cell in _entries(rows, spellings):
        if not first:
            raise InputError(f"{name}, line {line}: the class has no name. Put it first.")
        first, number = normalized(first), _number(cell)
        label = first if first in known else spellings.get(_folded(first), first)
        if number in numbered or (label in classes and number is None):
            twice = quoted(number or first)
            raise InputError(f"{name}, line {line}: {twice} is listed twice. Keep one.")
        classes[label] = classes.get(label) or description
        if number is not None:
            numbered[number] = label
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{name} lists {len(classes):,} classes. "
            f"Give --classes a file with one class a line, and at most {MAX_CLASSES:,}."
        )
    if all(map(_number, classes)) or any(map(_number, known & classes.keys())):
        numbered = {}  # the numbers are the classes
    elif known and all(map(_number, known)):
        numbered = _numbering(numbered, list(classes), known, name)
    return ClassList(classes, numbered, title)


def with_class_names(
    documents: Iterable[Document], numbered: Mapping[str, str]
) -> Iterator[Document]:
    """Replace each label that is one of these numbers by its class's name."""

    @cache
    def named(name: str) -> str:
        return numbered.get(_number(name) or "", name)

    for each in documents:
        yield with_classes_renamed(each, named) if numbered else each


def _folded(name: str) -> str:
    return " ".join(normalized(name).casefold().split())


def _number(cell: str) -> str | None:
    """The whole number that a cell spells, as 3 does, and 3.0 and LABEL_3."""
    match = _NUMBER.fullmatch(cell)
    return str(int(match[1])) if match else None


def _numbering(
    given: dict[str, str], classes: list[str], labels: Collection[str], name: str
) -> dict[str, str]:
    """Each number's class: by the file's own numbers, or else by position from 0 or from 1."""
    used = sorted({int(_number(label) or 0) for label in labels})
    starts = [start for start in (0, 1) if start <= used[0] and used[-1] < start + len(classes)]
    if not given and len(starts) == 1:
        given = {str(number): each for number, each in enumerate(classes, starts[0])}
    if unnamed := [str(number) for number in used if str(number) not in given]:
        remedy = "Give each class a line that has its number, a tab and its name."
        if used[0] < 0:
            remedy += f" If {used[0]} means no label, give --missing-label={used[0]}."
        raise InputError(
            f"{name} does not say which of its {len(classes):,} classes these labels stand for: "
            f"{listing(unnamed)}. {remedy}"
        )
    return given


def _lines(table: SmallTable, name: str, labels: Collection[str]) -> list[Line]:
    if table.values:
        return as_lines(_json_rows(table.values), name)
    if not table.text:
        return _without_margin(table.rows)
    rows = table.split("\t")
    separator = _separator([row.cells[0] for row in rows], labels, is_named_csv(name))
    if any(len(row.cells) > 1 for row in rows) and not (separator and is_named_csv(name)):
        return rows
    if separator in (",", ";", "|"):
        return _without_margin(table.split(separator))
    if separator:
        return [Line(at, [*map(str.strip, line.split(separator, 1))]) for at, (line, *_) in rows]
    numbered = [_NUMBER_AND_NAME.fullmatch(row.cells[0]) for row in rows]
    if all(numbered) and not any(_folded(row.cells[0]) in labels for row in rows) and labels:
        return [Line(r.number, [*m.groups()]) for r, m in zip(rows, numbered, strict=True) if m]
    return rows


def _separator(lines: list[str], labels: Collection[str], is_csv: bool) -> str | None:
    """The mark between a name and its description, in a file with no tabs, if there is one."""
    firsts = [_SEPARATOR.search(re.sub('^"[^"]*"', "", line)) for line in lines]
    marks = [each[0] for each in firsts if each]
    if is_csv and (cell_marks := [each for each in marks if each in ",;"]):
        return max(",;", key=cell_marks.count)
    if not marks or 2 * marks.count(mark := max(marks, key=marks.count)) < len(lines):
        return None
    if any(mark in line and _folded(line) in labels for line in lines):
        return None
    names = [line.removeprefix("|").partition(mark)[0] for line in lines]
    return mark if len(set(names)) == len(names) else None


def _without_margin(rows: list[Line]) -> list[Line]:
    """Drop the empty columns on the left, which a sheet or a Markdown table may have."""
    margin = min((next(at for at, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [Line(row.number, row.cells[margin:]) for row in rows]


def _json_rows(values: list[object]) -> list[object]:
    """The rows of a JSON file of classes: a list, or an object keyed by name or by number."""
    match values:
        case [list(rows)]:
            return rows
        case [{"id2label": dict(names)}]:  # a Hugging Face model's config.json
            return _json_rows([names])
        case [dict(keyed)]:
            wrapped = [keyed[key] for key in keyed if re.fullmatch(f"{_PLURALS}|names", key)]
            if len(wrapped) == 1 and isinstance(wrapped[0], list | dict):
                return _json_rows(wrapped)
            if all(isinstance(each, dict) for each in keyed.values()):
                keys = "id" if all(map(_number, keyed)) else "name"
                return [{keys: key} | each for key, each in keyed.items()]
            rows = [[key, *(v if isinstance(v, list) else [v])] for key, v in keyed.items()]
            return [["id", "name"], *rows] if all(map(_number, keyed)) else list(rows)
    return values


def _entries(rows: list[Line], labels: Collection[str]) -> list[_Entry]:
    """The classes, from below any header."""
    for at, (_, cells) in enumerate(rows):
        if at == 0 and _folded(cells[0]) in labels:
            break
        if columns := _header(cells, is_first=at == 0):
            return _under_header(rows[at + 1 :], columns, labels)
    return _without_header(rows, labels)


def _without_header(rows: list[Line], labels: Collection[str]) -> list[_Entry]:
    if all(_BULLET.match(row.cells[0]) and _folded(row.cells[0]) not in labels for row in rows):
        rows = [_without_bullet(row) for row in rows]
    are_numbered = not labels or all(map(_number, labels))
    if all(len(row.cells) > 1 and _number(row.cells[0]) for row in rows):
        seconds = [row.cells[1] for row in rows]
        are_labels = any(_folded(each) in labels for each in seconds)
        if are_labels or (are_numbered and _are_names(seconds)):
            return [_Entry(at, name, _joined(rest), number) for at, (number, name, *rest) in rows]
    if all(len(row.cells) == 2 and _number(row.cells[1]) for row in rows):
        return [_Entry(at, name, number=number) for at, (name, number) in rows]
    return [_Entry(at, name, _joined(rest)) for at, (name, *rest) in rows]


def _header(cells: list[str], is_first: bool) -> dict[str, list[int]]:
    """The positions of each role's columns, if this row is a header."""
    columns = {
        role: [at for at, cell in enumerate(cells) if pattern.fullmatch(canonical(cell))]
        for role, pattern in _HEADERS.items()
    }
    count, filled = sum(map(len, columns.values())), sum(map(bool, cells))
    is_named = columns["name"] or (columns["number"] and columns["description"])
    is_alone = is_first and filled == 1 and canonical(cells[0]) not in ("text", "title")
    return columns if is_named and (count > 1 or is_alone) else {}


def _under_header(
    rows: list[Line], columns: dict[str, list[int]], labels: Collection[str]
) -> list[_Entry]:
    if sum(map(len, columns.values())) == 1:  # which leaves the other columns unnamed
        return _without_header(rows, labels)
    # In "label, name", the label is the number.
    keys = columns["name"] + columns["number"]
    numbers = [at for at in keys if all(_number(cell_at(row.cells, at)) for row in rows)]
    filled = [at for at in keys if any(cell_at(row.cells, at) for row in rows)]
    name = next((at for at in filled if at not in numbers), keys[0])
    return [
        _Entry(
            row.number,
            cell_at(row.cells, name),
            _joined(cell_at(row.cells, at) for at in columns["description"]),
            cell_at(row.cells, numbers[0]) if numbers else "",
        )
        for row in rows
    ]


def _has_title(rows: Sequence[Line], labels: Collection[str]) -> bool:
    """Whether the first row is a title, by its words or by a gap that no other row has."""
    if len(rows) < 2 or any(rows[0].cells[1:]) or _folded(rows[0].cells[0]) in labels:
        return False
    if _header(rows[0].cells, is_first=True):
        return False
    steps = [below.number - above.number for above, below in pairwise(rows)]
    is_set_apart = steps[0] > 1 and len(steps) > 1 and max(steps[1:]) == 1
    is_worded = _TITLE.fullmatch(rows[0].cells[0]) and not _TITLE.fullmatch(rows[-1].cells[0])
    return is_set_apart or bool(is_worded)


def _without_bullet(row: Line) -> Line:
    bullet, name = row.cells[0].split(maxsplit=1)
    number = [bullet[:-1]] if bullet[0].isdigit() else []
    return Line(row.number, [*number, name.strip("*`"), *row.cells[1:]])


def _are_names(cells: Sequence[str]) -> bool:
    """Whether the cells after the numbers are names of classes, and not descriptions.

    After a number, a word or two is a class's name, and more is the number's description.
    """
    short = sum(0 < len(cell.split()) <= 2 and "," not in cell for cell in cells)
    return all(cells) and len(set(cells)) == len(cells) and 2 * short >= len(cells)


def _joined(cells: Iterable[str]) -> str:
    return " ".join(filter(None, map(cell_text, cells)))
