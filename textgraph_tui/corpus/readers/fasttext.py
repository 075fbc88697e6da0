"""fastText's format: a document a line, whose labels are the words that begin with __label__."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.compression import inner_name
from textgraph_tui.corpus.readers.limits import MAX_LINE_LENGTH
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.corpus.readers.textfile import read_lines, text_lines
from textgraph_tui.errors import InputError

PREFIX = "__label__"
# A label may stand anywhere. Commas that follow it separate, as in "__label__1 , text".
LABEL = re.compile(r"(?<![^\s,])__label__(\S+?)(?:\s*,(?=\s|$|__label__)|(?=\s|$))\s*")

# What a CSV writer makes of such a line.
_CSV_LINE = re.compile(r'^"__label__|^__label__[^\s,]+,(?!__label__)\S')
_NAMES = ("text", "label")


def read_fasttext(path: Path, finder: ColumnFinder) -> Items:
    """Read labels and texts. In a .csv or .tsv file, they may be cells."""
    for number, line in _lines(path, finder):
        if line.strip():
            names = list(dict.fromkeys(LABEL.findall(line)))
            values = LABEL.sub("", line).strip(), names if len(names) > 1 else "".join(names)
            yield Row(f"{finder.source}, line {number}", _NAMES, values)


def _lines(path: Path, finder: ColumnFinder) -> Iterator[tuple[int, str]]:
    lines = enumerate(text_lines(path, finder.source, finder.encoding), start=1)
    if inner_name(path).suffix in (".csv", ".tsv"):
        top = [line for _, line in islice(lines, 100) if line.strip()]
        delimiter = "\t" if all("\t" in line for line in top) else ","
        is_quoted = any(re.search(f'{delimiter}"[^"]*(""[^"]*)*"?$', line) for line in top)
        if is_quoted or any(map(_CSV_LINE.search, top)):
            yield from _joined_cells(path, finder, delimiter)
        else:
            yield from enumerate(text_lines(path, finder.source, finder.encoding), start=1)
        return
    for number, line in lines:
        if _CSV_LINE.search(line):
            raise InputError(
                f"{finder.source}, line {number}: a label has a quote or a comma against it. "
                "Separate the labels and the text with spaces, or name the file .csv."
            )
        yield number, line


def _joined_cells(path: Path, finder: ColumnFinder, delimiter: str) -> Iterator[tuple[int, str]]:
    csv.field_size_limit(MAX_LINE_LENGTH)
    lines = read_lines(path, finder.source, finder.encoding, newline="")
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        for cells in reader:
            labels = [cell for cell in cells if cell.startswith(PREFIX)]
            rest = delimiter.join(cell for cell in cells if cell and cell not in labels)
            yield reader.line_num, " ".join([*labels, rest])
    except csv.Error as error:
        raise InputError(
            f"{finder.source}, line {reader.line_num}: a quoted cell does not end properly "
            f"({error}). Close its quotes, or name the file .txt if they are part of the text."
        ) from error
