"""CSV and TSV, as spreadsheets, scripts and R save them."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from textgraph_tui.corpus.readers.columns import ColumnFinder, MissingColumnError, is_usual_name
from textgraph_tui.corpus.readers.compression import open_bytes
from textgraph_tui.corpus.readers.limits import MAX_LINE_LENGTH
from textgraph_tui.corpus.readers.records import Items
from textgraph_tui.corpus.readers.tables import ROWS_TO_SEARCH, Heading, find_heading, table_items
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.utils.csv_files import is_own_header, unescape_formula
from textgraph_tui.utils.display import counted

_DELIMITERS = ",;\t|"
_BLANK = _DELIMITERS + " \r\n"
_LONGEST_HEADER = 100_000
_QUOTED_NAMES = re.compile(r'"[^"]*"(?:([,;\t| ])"[^"]*")+\s*')
_QUOTED_OR_NA = re.compile(r'("(?:[^"]|"")*")|\bNA\b')


def read_delimited(path: Path, finder: ColumnFinder) -> Items:
    """Find the delimiter and the header, then stream the rows."""

    def lines(start: int) -> Iterator[str]:
        return islice(read_lines(path, finder.source, finder.encoding, newline=""), start, None)

    csv.field_size_limit(MAX_LINE_LENGTH)
    filled = ((at, line) for at, line in enumerate(lines(0), start=1) if line.strip(_BLANK))
    top = {number: line[:_LONGEST_HEADER] for number, line in islice(filled, ROWS_TO_SEARCH)}
    if not top:
        return
    usual = "\t" if ".tsv" in path.name.lower() else ","
    if (quoted_names := _QUOTED_NAMES.fullmatch(top[min(top)])) and quoted_names[1] == " ":
        usual = " "  # the default of R's write.table
    headings = [each for at, line in top.items() for each in headings_of(line, at, usual)]
    try:
        heading = find_heading(headings, finder)
    except MissingColumnError as error:
        heading = _displaced_heading((line for _, line in filled), usual, finder, error)
    start = heading.rows_to_skip
    header_line, body = top[start or min(top)], lines(start)
    if has_row_names := _has_row_names(heading, headings, header_line):
        heading = heading._replace(names=["", *heading.names])
    if start and _QUOTED_NAMES.fullmatch(header_line) and not heading.names[0]:
        body = _from_r(body, uses_backslashes=has_row_names)
    # In "text, label" the space belongs to the delimiter.
    is_padded = header_line.count(heading.delimiter + " ") == len(heading.names) - 1 > 0
    literal_quotes = not has_row_names and _quotes_are_text(lines(start), heading)
    # Python's csv module on Windows ends lines in \r\r\n unless told not to.
    if header_line.endswith("\r") and next(lines(start), "") == "\r\n":
        finder = replace(finder, keeps_blank_rows=False)
    rows = _rows(body, heading, finder, is_padded, literal_quotes)
    if start == 1 and is_own_header(heading.names) and _has_byte_order_mark(path):
        heading = heading._replace(names=list(map(unescape_formula, heading.names)))
        rows = ((place, list(map(unescape_formula, row))) for place, row in rows)
    yield from table_items(headings, heading, rows, finder)


def headings_of(line: str, number: int = 1, usual_delimiter: str = ",") -> Iterator[Heading]:
    """Split a line by each delimiter in turn, the usual one first."""
    for delimiter in usual_delimiter + _DELIMITERS.replace(usual_delimiter, ""):
        first = line.partition("\r")[0]
        cells = next(csv.reader([first], delimiter=delimiter, skipinitialspace=delimiter != " "))
        yield Heading(number, [cell.strip() for cell in cells] or [""], delimiter)


def _displaced_heading(
    lines: Iterable[str], usual: str, finder: ColumnFinder, error: MissingColumnError
) -> Heading:
    """Search the rest of the file for a header that was shuffled into it, or raise `error`."""
    for line in lines:
        if len(line) < 200 and sum(map(is_usual_name, re.findall(r"\w+", line))) > 1:
            for heading in headings_of(line, 0, usual):
                with suppress(InputError):
                    if sum(map(is_usual_name, heading.names)) > 1 and finder.positions(
                        heading.names
                    ):
                        return heading
    raise error


def _has_row_names(heading: Heading, headings: Sequence[Heading], header_line: str) -> bool:
    """R's write.table begins each row with its name, for which the header has no cell."""
    below = [
        each.names
        for each in headings
        if each.rows_to_skip > heading.rows_to_skip > 0 and each.delimiter == heading.delimiter
    ]
    width = _named_width(heading)
    longer = [row for row in below if any(row[width : width + 1]) and not any(row[width + 1 :])]
    if 2 * len(longer) < len(below) or not longer or len({r[0] for r in longer}) < len(longer):
        return False
    is_numbered = all(row[0].isdigit() for row in longer)
    if len(heading.names) > width:  # the last cells may belong to a column with no name
        return is_numbered and is_usual_name(heading.names[0], ["text"])
    return is_numbered or header_line.startswith('"')


def _from_r(lines: Iterable[str], uses_backslashes: bool) -> Iterator[str]:
    """R quotes every string, so a bare NA is missing. write.table puts \\ before a quote."""
    is_within_cell = False
    for line in lines:
        if uses_backslashes:
            line = line.replace('\\"', '""')
        is_open = is_within_cell != bool(line.count('"') % 2)
        if "NA" in line and line.startswith('"') and not (is_within_cell or is_open):
            line = _QUOTED_OR_NA.sub(lambda match: match[1] or '""', line)
        is_within_cell = is_open
        yield line


def _has_byte_order_mark(path: Path) -> bool:
    with open_bytes(path) as file:
        return file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8


def _quotes_are_text(lines: Iterable[str], heading: Heading) -> bool:
    """Spreadsheets quote a TSV's cells, but scripts often join cells with tabs and no more.

    It is the second kind if every line is a whole row and some line is not valid as the first.
    """
    if heading.delimiter != "\t":
        return False
    stray_quotes, tabs = False, _named_width(heading) - 1
    for line in lines:
        if line.strip() and not line.rstrip().count("\t") <= tabs <= line.count("\t"):
            return False
        if '"' in line and not stray_quotes:
            try:
                next(csv.reader([line], delimiter="\t", strict=True))
            except csv.Error:
                # With one column, this could as well be the first line of a longer cell.
                stray_quotes = len(heading.names) > 1
    return stray_quotes


def _named_width(heading: Heading) -> int:
    return max(at for at, name in enumerate(heading.names, start=1) if name)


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
    width, named = len(heading.names), _named_width(heading)
    first_line = line = heading.rows_to_skip + 1
    blank: list[str] = []  # their positions; those at the end are no rows
    try:
        for row in reader:
            place = f"{finder.source}, line {line}"
            # A lone "" is how an empty text is written when there is no other column.
            if any(map(str.strip, row)) or (width == 1 and row == [""]):
                if len(row) < named or any(map(str.strip, row[width:])):
                    raise InputError(
                        f"{place}: the row has {counted(len(row), 'cell')} and the header has "
                        f"{width}. Give it a cell for each column, with double quotes around any "
                        f"that holds {heading.delimiter!r} or a line break."
                    )
                while blank:
                    yield blank.pop(), [""] * width
                yield place, row
            elif finder.keeps_blank_rows and (width == 1 or len(row) > 1):
                blank.append(place)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{finder.source}, line {line}: a quoted cell does not end properly ({error}). "
            'Close its quotes, and double any that are inside it ("").'
        ) from error
