"""The small files that go with a corpus: its list of classes, and its links."""

import codecs
import csv
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.readers.compression import open_bytes
from textgraph_tui.corpus.readers.limits import MAX_CLASSES
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, Report, ignore
from textgraph_tui.labels.names import normalized
from textgraph_tui.utils.display import counted, listing, quoted
from textgraph_tui.utils.paths import user_path

_CLASS_HEADERS = {"class", "label", "classes", "labels", "name", "category"}
_DESCRIPTION_HEADERS = {"description", "descriptions", "definition"}
_END_HEADERS = {"source", "target", "from", "to", "src", "dst"}
# A blank line, a rule, a Markdown fence, a comment or Excel's "sep=;".
_FILLER = re.compile(r"[\s,;]*|(---|===)[-=\s,;]*|(```|# ).*\n?|sep=.\n?")
_QUOTED = re.compile(r'"[^"]*"|(?<=[,;])"[^"]*$')
_MAX_LINES_OF_ROW = 20  # a quoted cell may have line breaks

_Row = tuple[int, list[str]]  # a line's number, and its cells


def read_classes(name: str, labels: Iterable[str] = (), encoding: str = "utf-8") -> dict[str, str]:
    """Read a `--classes` file: one class a line, then optionally a tab and a description.

    Args:
        name: Its path. One that ends in .csv may have a comma or a semicolon for the tab.
        labels: The corpus's labels. A class that differs from one only in case or spacing is it.
        encoding: Unless the file has a byte-order mark.

    Returns:
        Each class's description, which may be empty, in the file's order.
    """
    known, classes = set(labels), dict[str, str]()
    spellings = {_folded(label): label for label in sorted(known)}
    separators = ("\t", "[,;]") if name.lower().endswith(".csv") else ("\t",)
    rows = _rows(_lines(name, "--classes", encoding), separators)
    for number, (first, *rest) in _class_columns(rows, known):
        if not first:
            raise InputError(f"{name}, line {number}: the class has no name. Put it first.")
        first = normalized(first)
        label = first if first in known else spellings.get(_folded(first), first)
        if label in classes:
            raise InputError(f"{name}, line {number}: {quoted(first)} is listed twice. Keep one.")
        classes[label] = " ".join(filter(None, rest))
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{name} lists {len(classes):,} classes. "
            f"Give --classes a file with one class a line, and at most {MAX_CLASSES:,}."
        )
    return classes


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _class_columns(rows: list[_Row], labels: Collection[str]) -> list[_Row]:
    """The class and its description, from the rows below the header if there is one."""
    for at, (_, cells) in enumerate(rows):
        titles = [cell.lower() for cell in cells]
        names = [column for column, each in enumerate(titles) if each in _CLASS_HEADERS]
        others = [column for column, each in enumerate(titles) if each in _DESCRIPTION_HEADERS]
        is_alone = at == 0 and not any(cells[1:]) and cells[0] not in labels
        if names and (others or is_alone):
            return _columns(rows[at + 1 :], [names[0], *others]) if others else rows[1:]
    return rows


def read_links(
    name: str,
    rows: Mapping[str, int],
    columns: Mapping[str, int] | None = None,
    encoding: str = "utf-8",
    report: Report = ignore,
) -> csr_array:
    """Read a `--links` file: two ids a line, then optionally a weight. Links have no direction.

    Tabs, commas, semicolons or spaces part the cells, and a header may name the columns. Comments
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
    table = [
        (number, cells)
        for number, cells in _rows(_lines(name, "--links", encoding), "\t;, ")
        if cells[0] in ids or not cells[0].startswith("#")
    ]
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


def _link_columns(rows: list[_Row], ids: Collection[str]) -> list[_Row]:
    """The two ids and any weight. A first row whose ids are both unknown is a header."""
    first = rows[0][1] if rows else []
    if any(_spelled_as_id(each, ids) in ids for each in first[:2]):
        return rows
    titles = {at: cell.lower() for at, cell in enumerate(first) if cell}  # pandas' index has none
    weight = [at for at in titles if titles[at] == "weight"]
    ends = [at for at in titles if titles[at] in _END_HEADERS]
    rest = [at for at in titles if at not in weight]
    if len(rest) < 2:
        return rows
    if len(ends) != 2:
        ends = rest[:2]
    third = weight or [at for at in rest if at > ends[1]] or [len(first)]
    return _columns(rows[1:], ends + third[:1])


def _spelled_as_id(cell: str, ids: Collection[str]) -> str:
    """One empty cell turns a data frame's column of ids into floats."""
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


def _lines(name: str, flag: str, encoding: str) -> list[tuple[int, str]]:
    """The lines that hold data, with their numbers."""
    if not (path := user_path(name)).is_file():
        raise InputError(f"{name} is not a file. Check the path after {flag}.")
    with open_bytes(path) as file:
        start = file.read(len(codecs.BOM_UTF8))
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif start == codecs.BOM_UTF8:
        encoding = "utf-8"
    lines = enumerate(read_lines(path, name, encoding, newline=None), start=1)
    return [(number, line) for number, line in lines if not _FILLER.fullmatch(line)]


def _rows(lines: list[tuple[int, str]], separators: Sequence[str]) -> list[_Row]:
    """Split each line at the first of these patterns that it has outside quotes."""
    rows, at = list[_Row](), 0
    while at < len(lines):
        number, line = lines[at]
        bare = _QUOTED.sub("", line).strip(" \n")
        separator = next(
            (found[0] for each in separators if (found := re.search(each, bare))), "\t"
        )
        ahead = (text for _, text in lines[at : at + _MAX_LINES_OF_ROW])
        reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, at = next(reader), at + reader.line_num
        except csv.Error:  # the quotes are part of the text
            cells, at = line.split(separator), at + 1
        rows.append((number, [cell.strip() for cell in cells]))
    return rows


def _columns(rows: list[_Row], chosen: list[int]) -> list[_Row]:
    return [(number, ["".join(cells[at : at + 1]) for at in chosen]) for number, cells in rows]
