"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from textgraph_tui.corpus.columns import ColumnFinder, MissingColumnError
from textgraph_tui.corpus.records import Header, Record
from textgraph_tui.corpus.textfile import open_text
from textgraph_tui.display import counted
from textgraph_tui.errors import InputError

_DELIMITERS = ",;\t|"
_LINES_TO_SEARCH = 30  # for the header, under a title or notes


@dataclass(frozen=True)
class _Layout:
    lines_above: int
    delimiter: str
    names: list[str]
    padded: bool  # "text, label": the space belongs to the delimiter


def read_delimited(path: Path, finder: ColumnFinder) -> Iterator[Header | Record]:
    csv.field_size_limit(sys.maxsize)
    with open_text(path, finder.settings.encoding, newline="") as file:
        top = list(islice(file, _LINES_TO_SEARCH))
        if not any(line.strip() for line in top):
            return
        layout = _find_header(top, "\t" if ".tsv" in path.name.lower() else ",", finder)
        positions = finder.find(layout.names)
        yield Header(layout.names, {role: layout.names[at] for role, at in positions.items()})

        file.seek(0)
        literal = _quotes_are_text(islice(file, layout.lines_above + 1, None), layout)
        file.seek(0)
        for line, row in _rows(islice(file, layout.lines_above + 1, None), layout, literal, path):
            yield Record(line, {role: row[at] for role, at in positions.items()})


def _find_header(top: list[str], usual_delimiter: str, finder: ColumnFinder) -> _Layout:
    """The first line that names the needed columns, under whichever delimiter makes it do so."""
    if "\0" in top[0]:
        raise InputError(
            f"{finder.source} has zero bytes in its first line, as UTF-16 and binary files do. "
            "Give --encoding utf-16-le, or save it as CSV in UTF-8."
        )
    delimiters = usual_delimiter + _DELIMITERS.replace(usual_delimiter, "")
    layouts = [
        _layout(number, line, delimiter)
        for number, line in enumerate(top)
        if line.strip()
        for delimiter in delimiters
    ]
    complete = []
    for layout in layouts:
        try:
            finder.check_complete(finder.find(layout.names), layout.names)
        except MissingColumnError:
            continue
        if len(layout.names) > 1:
            return layout
        complete.append(layout)  # one column, unless this was a title such as "Review"
    if complete:
        return complete[0]

    # For the message, the likeliest header is the first line that is as wide as the next one.
    tables = [
        layout
        for layout, below in zip(layouts, layouts[len(delimiters) :], strict=False)
        if 1 < sum(map(bool, layout.names)) <= len(below.names)
    ]
    likeliest = max([*tables, layouts[0]], key=lambda layout: len(finder.find(layout.names)))
    finder.check_complete(finder.find(likeliest.names), likeliest.names)
    return likeliest


def _layout(number: int, line: str, delimiter: str) -> _Layout:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    padded = line.count(delimiter + " ") == len(cells) - 1 > 0
    return _Layout(number, delimiter, [cell.strip() for cell in cells], padded)


def _quotes_are_text(lines: Iterable[str], layout: _Layout) -> bool:
    """Spreadsheets quote a TSV's cells, but scripts often join cells with tabs and no more.

    It is the second kind if every line is a whole row and some line is not valid as the first.
    """
    if layout.delimiter != "\t":
        return False
    stray_quotes = False
    for line in lines:
        if line.strip() and line.count("\t") != len(layout.names) - 1:
            return False
        if '"' in line and not stray_quotes:
            try:
                next(csv.reader([line], delimiter="\t", strict=True))
            except csv.Error:
                # With one column, this could as well be the first line of a longer cell.
                stray_quotes = len(layout.names) > 1
    return stray_quotes


def _rows(
    lines: Iterable[str], layout: _Layout, literal_quotes: bool, path: Path
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        lines,
        delimiter=layout.delimiter,
        quoting=csv.QUOTE_NONE if literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=layout.padded,
        strict=True,
    )
    width = len(layout.names)
    named = max(at for at, name in enumerate(layout.names, start=1) if name)
    first_line = line = layout.lines_above + 2
    try:
        for row in reader:
            # A lone "" is how an empty text is written when there is no other column.
            if any(cell.strip() for cell in row) or (width == 1 and row == [""]):
                if len(row) < named or any(cell.strip() for cell in row[width:]):
                    raise InputError(
                        f"{path}, line {line}: the row has {counted(len(row), 'cell')} and the "
                        f"header has {width}. Give it a cell for each column, with double quotes "
                        f"around any that holds {layout.delimiter!r} or a line break."
                    )
                if row[0].strip() == layout.names[0] and list(map(str.strip, row)) == layout.names:
                    raise InputError(f"{path}, line {line}: this repeats the header. Delete it.")
                yield line, row
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell does not end properly ({error}). "
            'Close its quotes, and double any that are inside it ("").'
        ) from error
