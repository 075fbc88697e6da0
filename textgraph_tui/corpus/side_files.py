"""The small files that go with a corpus: its list of classes, and its links."""

import codecs
import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping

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

_CLASS_HEADERS = ("class", "label", "classes", "labels", "name", "category")
# A blank line, a rule, a Markdown fence or a comment.
_FILLER = re.compile(r"[\s,;]*|(---|===)[-=\s,;]*|(```|# ).*\n?")


def read_classes(name: str, labels: Iterable[str] = (), encoding: str = "utf-8") -> dict[str, str]:
    """Read a `--classes` file: one class a line, then optionally a tab and a description.

    Args:
        name: Its path. One that ends in .csv may have a comma or a semicolon for the tab.
        labels: The corpus's labels. A class that differs from one only in case is that label.
        encoding: Unless the file has a byte-order mark.

    Returns:
        Each class's description, which may be empty, in the file's order.
    """
    spellings = {label.casefold(): label for label in labels}
    known, classes = set(spellings.values()), dict[str, str]()
    is_csv = name.lower().endswith(".csv")
    for index, (number, line) in enumerate(_lines(name, "--classes", encoding)):
        separator = re.search("[,;]", line) if is_csv and "\t" not in line else None
        first, *rest = _cells(line, separator[0] if separator else "\t")
        description = " ".join(filter(None, rest))
        if not first:
            raise InputError(
                f"{name}, line {number}: the class has no name. Put one before the tab."
            )
        is_header = first.lower() in _CLASS_HEADERS and description.lower() in ("", "description")
        if index == 0 and is_header and first not in known:
            continue
        first = normalized(first)
        label = first if first in known else spellings.get(first.casefold(), first)
        if label in classes:
            raise InputError(f"{name}, line {number}: {quoted(first)} is listed twice. Keep one.")
        classes[label] = description
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{name} lists {len(classes):,} classes. "
            f"Give --classes a file with one class a line, and at most {MAX_CLASSES:,}."
        )
    return classes


def read_links(
    name: str,
    rows: Mapping[str, int],
    columns: Mapping[str, int] | None = None,
    encoding: str = "utf-8",
    report: Report = ignore,
) -> csr_array:
    """Read a `--links` file: two ids a line, then optionally a weight. Links have no direction.

    Tabs, commas, semicolons or spaces part the cells. A header is skipped, and so are comments.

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
    weights: dict[tuple[int, int], float] = {}
    unknown = []
    for index, (number, line) in enumerate(_lines(name, "--links", encoding)):
        separator = next((each for each in "\t;," if each in line), " ")
        cells = [cell for cell in _cells(line, separator) if cell]
        strangers = [each for each in cells[:2] if each not in rows and each not in columns]
        if line.startswith("#") and cells[0] in strangers:
            continue
        if len(cells) not in (2, 3):
            raise InputError(
                f"{name}, line {number}: {quoted(line.strip())} is not a link. "
                "Give two ids a line, then optionally a weight."
            )
        if index == 0 and len(strangers) == 2:
            continue
        unknown += strangers[:1]
        weight = _weight(cells[2], f"{name}, line {number}") if cells[2:] else 1.0
        for source, target in (cells[:2], cells[1::-1]):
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


def _lines(name: str, flag: str, encoding: str) -> Iterator[tuple[int, str]]:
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
    return ((number, line.rstrip("\n")) for number, line in lines if not _FILLER.fullmatch(line))


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:  # the quotes are part of the text
        cells = line.split(separator)
    return [cell.strip() for cell in cells]
