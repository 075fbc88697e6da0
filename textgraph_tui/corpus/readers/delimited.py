"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.limits import MAX_LINE_LENGTH
from textgraph_tui.corpus.readers.records import Items
from textgraph_tui.corpus.readers.tables import ROWS_TO_SEARCH, Heading, find_heading, table_items
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted

_DELIMITERS = ",;\t|"
_BLANK = _DELIMITERS + " \r\n"
_LONGEST_HEADER = 100_000


def read_delimited(path: Path, finder: ColumnFinder) -> Items:
    def lines(start: int) -> Iterator[str]:
        return islice(read_lines(path, finder.source, finder.encoding, newline=""), start, None)

    csv.field_size_limit(MAX_LINE_LENGTH)
    filled = ((at, line) for at, line in enumerate(lines(0), start=1) if line.strip(_BLANK))
    top = {number: line[:_LONGEST_HEADER] for number, line in islice(filled, ROWS_TO_SEARCH)}
    if not top:
        return
    usual = "\t" if ".tsv" in path.name.lower() else ","
    headings = [each for at, line in top.items() for each in headings_of(line, at, usual)]
    heading = find_heading(headings, finder)
    start, delimiter = heading.rows_to_skip, heading.delimiter
    # In "text, label" the space belongs to the delimiter.
    is_padded = top[start or min(top)].count(delimiter + " ") == len(heading.names) - 1 > 0
    rows = _rows(lines(start), heading, finder, is_padded, _quotes_are_text(lines(start), heading))
    yield from table_items(headings, heading, rows, finder)


def headings_of(line: str, number: int = 1, usual_delimiter: str = ",") -> Iterator[Heading]:
    """The line under each delimiter."""
    for delimiter in usual_delimiter + _DELIMITERS.replace(usual_delimiter, ""):
        first = line.partition("\r")[0]
        cells = next(csv.reader([first], delimiter=delimiter, skipinitialspace=True))
        yield Heading(number, [cell.strip() for cell in cells] or [""], delimiter)


def _quotes_are_text(lines: Iterable[str], heading: Heading) -> bool:
    """Spreadsheets quote a TSV's cells, but scripts often join cells with tabs and no more.

    It is the second kind if every line is a whole row and some line is not valid as the first.
    """
    if heading.delimiter != "\t":
        return False
    stray_quotes = False
    for line in lines:
        if line.strip() and line.count("\t") != len(heading.names) - 1:
            return False
        if '"' in line and not stray_quotes:
            try:
                next(csv.reader([line], delimiter="\t", strict=True))
            except csv.Error:
                # With one column, this could as well be the first line of a longer cell.
                stray_quotes = len(heading.names) > 1
    return stray_quotes


def _rows(
    lines: Iterable[str],
    heading: Heading,
    finder: ColumnFinder,
    is_padded: bool,
    literal_quotes: bool,
) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(
        lines,
        delimiter=heading.delimiter,
        quoting=csv.QUOTE_NONE if literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=is_padded,
        strict=True,
    )
    width = len(heading.names)
    named = max(at for at, name in enumerate(heading.names, start=1) if name)
    first_line = line = heading.rows_to_skip + 1
    try:
        for row in reader:
            # A lone "" is how an empty text is written when there is no other column.
            if any(cell.strip() for cell in row) or (width == 1 and row == [""]):
                place = f"{finder.source}, line {line}"
                if len(row) < named or any(cell.strip() for cell in row[width:]):
                    raise InputError(
                        f"{place}: the row has {counted(len(row), 'cell')} and the header has "
                        f"{width}. Give it a cell for each column, with double quotes around any "
                        f"that holds {heading.delimiter!r} or a line break."
                    )
                yield place, row
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{finder.source}, line {line}: a quoted cell does not end properly ({error}). "
            'Close its quotes, and double any that are inside it ("").'
        ) from error
