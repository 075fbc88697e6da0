"""Excel workbooks, through openpyxl."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.readers.column_guesses import suggest_header
from textgraph_tui.corpus.readers.columns import ColumnFinder, MissingColumnError
from textgraph_tui.corpus.readers.limits import check_expansion
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.corpus.readers.tables import ROWS_TO_SEARCH, Heading, find_heading, table_items
from textgraph_tui.errors import InputError, TextgraphError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import listing, quoted
from textgraph_tui.utils.optional_imports import optional

_MAX_ROWS = 1 << 20  # that Excel has
_MERGED = re.compile(rb'[<:]mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def read_spreadsheet(path: Path, finder: ColumnFinder) -> Items:
    """Read the sheet that --sheet names, or else the only one with a text column."""
    with _opened(path, finder.source) as book:
        filled = {sheet: headings for sheet in book.sheets if (headings := book.headings(sheet))}
        if (sheet := _chosen_sheet(book, filled, finder)) not in filled:
            return
        if len(filled) > 1 and finder.settings.sheet is None:
            yield Notice(
                f"Of {finder.source}, only the sheet {quoted(sheet)} was read, and not: "
                f"{listing(each for each in filled if each != sheet)}."
            )
        heading = find_heading(filled[sheet], finder)
        rows = _rows(book, sheet, heading, finder.keeps_blank_rows)
        yield from table_items(filled[sheet], heading, rows, finder)


def first_sheet(path: Path, name: str) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, with their numbers, of the first sheet that has any."""
    with _opened(path, name) as book:
        return next(filter(None, (list(book.rows(sheet)) for sheet in book.sheets)), [])


def _rows(book: "_Workbook", sheet: str, heading: Heading, keeps_blank: bool) -> Iterator[Row]:
    """Yield the rows under the header. A merged cell's value fills every row that it spans."""
    width, merges = len(heading.names), book.merged_rows(sheet)
    names = tuple(heading.names)
    spanning: dict[int, tuple[int, str]] = {}
    previous = heading.rows_to_skip
    for number, row in book.rows(sheet):
        if number <= heading.rows_to_skip:
            continue
        if keeps_blank:
            for at in range(previous + 1, number):
                yield Row(book.place(sheet, at), names, [""] * width)
        previous = number
        # Beside a header, that is a note. Under --header, the names may be on the wrong columns.
        if len(row) > width and not heading.rows_to_skip:
            raise InputError(
                f"{book.place(sheet, number)} has {len(row)} cells, and --header names {width}. "
                f"Name every column from A on, as in --header {_example_header(book, sheet)}."
            )
        row += [""] * (width - len(row))
        for column in range(width):
            if last := merges.get((number, column)):
                spanning[column] = last, row[column]
            elif column in spanning and number <= spanning[column][0]:
                row[column] = spanning[column][1]
        yield Row(book.place(sheet, number), names, row)


def _example_header(book: "_Workbook", sheet: str) -> str:
    rows = [each.names for each in book.headings(sheet)]
    width = max(map(len, rows))
    return str(suggest_header([row + [""] * (width - len(row)) for row in rows], needs_label=False))


@contextmanager
def _opened(path: Path, name: str) -> Iterator["_Workbook"]:
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            with zipfile.ZipFile(file) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            check_expansion(name, unpacked, path.stat().st_size)
            yield _Workbook(file, name)
    except (TextgraphError, MemoryError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on whatever damage makes its parsers raise
        raise InputError(
            f"{name} is not a whole .xlsx workbook ({error}). "
            "Save it again as .xlsx, without a password, or as CSV."
        ) from error


class _Workbook:
    def __init__(self, file: Any, name: str) -> None:
        openpyxl = optional("openpyxl", "Reading Excel files")
        self._name, self._unescape = name, openpyxl.utils.escape.unescape
        self._bounds = openpyxl.utils.range_boundaries
        self._written = openpyxl.load_workbook(file, read_only=True)
        self._computed = cache(lambda: openpyxl.load_workbook(file, read_only=True, data_only=True))
        self.sheets: list[str] = [sheet.title for sheet in self._written.worksheets]

    def place(self, sheet: str, number: int) -> str:
        return f"{self._name}, sheet {quoted(sheet)}, row {number}"

    def merged_rows(self, sheet: str) -> dict[tuple[int, int], int]:
        """Each merged cell's last row, by its first row and column. A streamed sheet lacks them."""
        with self._written[sheet]._get_source() as source:
            ranges = (self._bounds(each.decode()) for each in _MERGED.findall(source.read()))
        return {(top, left - 1): bottom for left, top, _, bottom in ranges}

    def headings(self, sheet: str) -> list[Heading]:
        return [
            Heading(number, number, [cell.strip() for cell in row])
            for number, row in islice(self.rows(sheet), ROWS_TO_SEARCH)
        ]

    def rows(self, sheet: str) -> Iterator[tuple[int, list[str]]]:
        """Yield the non-blank rows with their numbers, each up to its last value."""
        computed = None
        for number, cells in _numbered_rows(self._written[sheet]):
            if number > _MAX_ROWS:
                raise ValueError("it has too many rows")
            if formulas := [at for at, cell in enumerate(cells) if cell.data_type == "f"]:
                computed = computed or _numbered_rows(self._computed()[sheet])
                cells = next(row for at, row in computed if at == number)
                if any(cells[at].value is None and cells[at].data_type == "n" for at in formulas):
                    raise InputError(
                        f"{self.place(sheet, number)}: a formula has no saved value. Open and save "
                        "the file in a spreadsheet, or store a text that begins with = as text."
                    )
            row = list(map(self._display_value, cells))
            while row and not row[-1].strip():
                row.pop()
            if row:
                yield number, row

    def _display_value(self, cell: Any) -> str:
        if isinstance(cell.value, str):
            return str(self._unescape(cell.value))
        if type(cell.value) is int and re.fullmatch("0+", cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))  # a code such as 007
        return cell_text(cell.value)


def _numbered_rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs write wrong ones, and the rest would be cut off
    return enumerate(sheet.iter_rows(), start=1)


def _chosen_sheet(book: _Workbook, filled: dict[str, list[Heading]], finder: ColumnFinder) -> str:
    if (chosen := finder.settings.sheet) is not None:
        if chosen not in book.sheets:
            raise InputError(
                f"{finder.source} has no sheet {quoted(chosen)}. "
                f"Give --sheet one of: {listing(book.sheets)}."
            )
        return chosen
    fitting = []
    for sheet, headings in filled.items():
        with suppress(MissingColumnError):
            find_heading(headings, finder)
            fitting.append(sheet)
    if len(fitting) > 1:
        raise InputError(
            f"{finder.source} has documents on several sheets: {listing(fitting)}. "
            "Choose one with --sheet."
        )
    return next(iter(fitting or filled), "")
