"""CSV and TSV, as spreadsheets, scripts and R save them."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path

from textgraph_tui.corpus.readers.columns import ColumnFinder, MissingColumnError, is_usual_name
from textgraph_tui.corpus.readers.compression import open_bytes
from textgraph_tui.corpus.readers.dialects import DELIMITERS, Dialect, find_quoting
from textgraph_tui.corpus.readers.limits import MAX_FIELD_LENGTH
from textgraph_tui.corpus.readers.records import BLOCK_ROWS, Block, Items, Row, numbered
from textgraph_tui.corpus.readers.tables import ROWS_TO_SEARCH, Heading, find_heading, table_items
from textgraph_tui.corpus.readers.textfile import first_lines, read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.utils.csv_files import is_own_header, unescape_formula
from textgraph_tui.utils.display import counted

_QUOTED_NAMES = re.compile(r'"[^"]*"(?:([,;\t| ])"[^"]*")+\s*')
_QUOTED_OR_NA = re.compile(r'("(?:[^"]|"")*")|\bNA\b')
_ROW_NAME = re.compile(r"\S*\d\S*")


def read_delimited(path: Path, finder: ColumnFinder) -> Items:
    """Find the dialect and the header, then stream the rows."""

    def lines(start: int) -> Iterator[str]:
        return islice(read_lines(path, finder.source, finder.encoding), start, None)

    top = first_lines(path, finder.source, finder.encoding)
    usual = "\t" if ".tsv" in path.name.lower() else ","
    dialects = _dialects(top, usual, finder)
    if not (headings := _headings(top, dialects)):
        return
    try:
        heading = find_heading(headings, finder)
    except MissingColumnError as error:
        heading = _displaced_heading(lines(0), dialects, finder, error)
    start, dialect = heading.rows_to_skip, dialects[heading.delimiter]
    header_line = top[(heading if start else headings[0]).first_row - 1]
    if header_line.count(heading.delimiter + " ") == len(heading.names) - 1 > 0:
        dialect = dialect._replace(is_padded=True)
    body = lines(start)
    if _has_row_names(heading, headings, header_line):
        heading = heading._replace(names=["", *heading.names])
        dialect = dialect._replace(has_backslashes=bool(dialect.quote))
    elif finder.settings.quote is None and _quotes_are_text(lines(start), heading, dialect):
        dialect = dialect._replace(quote="", has_backslashes=False)
    if start and _QUOTED_NAMES.fullmatch(header_line) and not heading.names[0]:
        body = _without_na(body, dialect)
    # Python's csv module on Windows ends lines in \r\r\n unless told not to.
    if header_line.endswith("\r") and next(lines(start), "") == "\r\n":
        finder = replace(finder, keeps_blank_rows=False)
    advice = partial(_other_dialect, partial(lines, start), heading, dialect, header_line)
    is_escaped = start == 1 and is_own_header(heading.names) and _has_byte_order_mark(path)
    if is_escaped:
        heading = heading._replace(names=list(map(unescape_formula, heading.names)))
    rows = _rows(body, heading, dialect, finder, advice)
    yield from table_items(headings, heading, map(_unescaped, rows) if is_escaped else rows, finder)


def headings_of(line: str, usual_delimiter: str = ",") -> list[Heading]:
    """Split a line by each delimiter in turn, the usual one first."""
    return _headings([line], {each: Dialect(each) for each in usual_delimiter + DELIMITERS})


def _dialects(top: list[str], usual: str, finder: ColumnFinder) -> dict[str, Dialect]:
    """The dialect for each delimiter that the file could have, the likeliest first."""
    quoted_names = _QUOTED_NAMES.fullmatch(next(filter(str.strip, top), ""))
    if quoted_names and quoted_names[1] == " ":
        usual = " "  # the default of R's write.table
    delimiters = dict.fromkeys(finder.settings.delimiter or usual + DELIMITERS)
    return {each: find_quoting(top, each, finder.settings.quote) for each in delimiters}


def _headings(top: list[str], dialects: Mapping[str, Dialect]) -> list[Heading]:
    """The first rows in each dialect, in the file's order. No line within a cell is a row."""
    headings = [
        Heading(record.first_line, record.last_line, record.cells, delimiter)
        for delimiter, dialect in dialects.items()
        for record in islice(dialect.records(top), ROWS_TO_SEARCH)
    ]
    within_cells = {
        line
        for each in headings
        if len(each.names) > 1
        for line in range(each.first_row + 1, each.rows_to_skip + 1)
    }
    rows = (each for each in headings if each.first_row not in within_cells)
    return sorted(rows, key=lambda each: each.first_row)


def _displaced_heading(
    lines: Iterable[str],
    dialects: Mapping[str, Dialect],
    finder: ColumnFinder,
    error: MissingColumnError,
) -> Heading:
    """Search the rest of the file for a header that was shuffled into it, or raise `error`."""
    for line in lines:
        if len(line) < 200 and sum(map(is_usual_name, re.findall(r"\w+", line))) > 1:
            for heading in _headings([line], dialects):
                with suppress(InputError):
                    if sum(map(is_usual_name, heading.names)) > 1:
                        finder.positions(heading.names)
                        return heading._replace(rows_to_skip=0)
    raise error


def _has_row_names(heading: Heading, headings: Sequence[Heading], header_line: str) -> bool:
    """Whether each row begins with a name that has no column in the header.

    R's write.table begins each row with its name, for which the header has no cell.
    """
    below = heading.rows_below(headings) if heading.rows_to_skip else []
    width, is_quoted = heading.named_width, header_line.startswith('"')
    longer = [row for row in below if any(row[width : width + 1]) and not any(row[width + 1 :])]
    if not longer or len({row[0] for row in longer}) < len(longer):
        return False
    if 2 * len(longer) < len(below) and not (is_quoted and min(map(len, below)) > width):
        return False
    is_numbered = all(row[0].isdigit() for row in longer)
    if len(heading.names) > width:  # the last cells may belong to a column with no name
        return is_numbered and is_usual_name(heading.names[0], ["text"])
    is_named = len(longer) == len(below) > 1 and all(_ROW_NAME.fullmatch(r[0]) for r in longer)
    return is_numbered or is_quoted or (is_named and is_usual_name(heading.names[0]))


def _without_na(lines: Iterable[str], dialect: Dialect) -> Iterator[str]:
    """Empty the cells that are a bare NA, which is R's missing value: R quotes every string."""
    is_within_cell = False
    for line in lines:
        if dialect.has_backslashes:
            line = line.replace('\\"', '""')
        # The quotes that other lines open or close are supplied, and then taken off again.
        opening = '"' if is_within_cell else ""
        is_within_cell ^= bool(line.count('"') % 2)
        closing = '"' if is_within_cell else ""
        if "NA" in line and (opening or line.startswith('"')):
            whole = _QUOTED_OR_NA.sub(lambda match: match[1] or '""', opening + line + closing)
            line = whole.removeprefix(opening).removesuffix(closing)
        yield line


def _has_byte_order_mark(path: Path) -> bool:
    """Whether the file begins with UTF-8's mark, as those in which we escaped formulas do."""
    with open_bytes(path) as file:
        return file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8


def _unescaped(item: Row | Block) -> Row | Block:
    if isinstance(item, Block):
        return item._replace(columns=[list(map(unescape_formula, each)) for each in item.columns])
    return item._replace(values=list(map(unescape_formula, item.values)))


def _quotes_are_text(lines: Iterable[str], heading: Heading, dialect: Dialect) -> bool:
    """Whether a TSV's quotes are part of its text, as when a script joins cells with tabs.

    It is the second kind if every line is a whole row and some line is not valid as the first.
    """
    if heading.delimiter != "\t":
        return False
    stray_quotes, tabs = False, heading.named_width - 1
    for line in lines:
        if line.strip() and not line.rstrip().count("\t") <= tabs <= line.count("\t"):
            return False
        if dialect.quote in line and not stray_quotes:
            try:
                next(dialect.reader([line]))
            except csv.Error:
                # With one column, this could as well be the first line of a longer cell.
                stray_quotes = len(heading.names) > 1
                if line.count("\t") < len(heading.names) - 1:  # so it is, before unnamed columns
                    return False
    return stray_quotes


def _rows(
    lines: Iterable[str],
    heading: Heading,
    dialect: Dialect,
    finder: ColumnFinder,
    advice: Callable[[], str],
) -> Iterator[Row | Block]:
    """The rows under the heading. They stay in blocks unless one is blank, short or long."""
    names, named = tuple(heading.names), heading.named_width
    width = len(names)
    blank: list[Row] = []  # those at the end are no rows
    for place, rows in _parsed(lines, heading.rows_to_skip + 1, dialect, finder.source, advice):
        columns = list(zip(*rows, strict=True)) if set(map(len, rows)) == {width} else []
        if any(all(map(str.strip, each)) for each in columns):
            yield from blank
            blank.clear()
            yield Block(place, names, columns)
            continue
        for at, row in enumerate(rows):
            # A lone "" is how an empty text is written when there is no other column.
            if any(map(str.strip, row)) or (width == 1 and row == [""]):
                if len(row) < named or any(map(str.strip, row[width:])):
                    remedy = advice() or (
                        "Give it a cell for each column, with double quotes around any that "
                        f"holds {heading.delimiter!r} or a line break."
                    )
                    raise InputError(
                        f"{place(at)}: the row has {counted(len(row), 'cell')} and the header has "
                        f"{width}. {remedy}"
                    )
                yield from blank
                blank.clear()
                yield Row(place(at), names, row)
            elif finder.keeps_blank_rows and (width == 1 or len(row) > 1):
                blank.append(Row(place(at), names, [""] * width))


def _parsed(
    lines: Iterable[str], first_line: int, dialect: Dialect, name: str, advice: Callable[[], str]
) -> Iterator[tuple[Callable[[int], str], list[list[str]]]]:
    """Batches of rows, each with its rows' places. A faulty row raises after those before it."""
    reader = dialect.reader(lines)
    while True:
        rows, failure, start = list[list[str]](), None, first_line + reader.line_num
        try:
            rows += islice(reader, BLOCK_ROWS)
        except (csv.Error, InputError) as error:
            failure = error
        starts: Sequence[int] = range(start, first_line + reader.line_num + 1)
        if len(starts) != len(rows) + 1:  # a row spans lines, or the faulty one has begun
            starts = list(accumulate(map(_height, rows), initial=start))
        place = numbered(f"{name}, line ", starts)
        if rows:
            yield place, rows
        if isinstance(failure, csv.Error):
            raise InputError(f"{place(len(rows))}: {_fault(failure, dialect, advice)}") from failure
        if failure:
            raise failure
        if not rows:
            return


def _height(row: list[str]) -> int:
    """The number of lines that a row was read from."""
    text = ",".join(row)
    return 1 + text.count("\n") + text.count("\r") - text.count("\r\n")


def _fault(error: csv.Error, dialect: Dialect, advice: Callable[[], str]) -> str:
    if "field limit" in str(error):
        return (
            f"a cell has over {MAX_FIELD_LENGTH:,} characters, which is the limit. "
            "Shorten it, or close its quotes."
        )
    return (
        f"a quoted cell does not end properly ({error}). Close its quotes, and "
        f"double any that are inside it ({2 * dialect.quote}). {advice()}"
    ).strip()


def _other_dialect(
    lines: Callable[[], Iterator[str]], heading: Heading, dialect: Dialect, header_line: str
) -> str:
    """Advise a flag, but only one with which every row of the file fits the header."""
    if heading.rows_to_skip and '"' in header_line:
        return ""
    plain = dialect._replace(has_backslashes=False)
    others = {
        plain._replace(quote=""): "If its quotes are part of the text, give --quote ''.",
        plain._replace(quote="'"): 'If single quotes enclose its cells, give --quote "\'".',
        plain._replace(quote='"'): "If double quotes enclose its cells, give --quote '\"'.",
    }
    if len(heading.names) == 1:
        others[plain._replace(delimiter="\t")] = "If it has just one column, give --delimiter tab."
    for other, advice in others.items():
        with suppress(csv.Error):
            widths = (len(row) for row in other.reader(lines()) if any(row))
            if other != dialect and all(each == len(heading.names) for each in widths):
                return advice
    return ""
