"""All the cells of a table that goes with a corpus, such as its classes or its links."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.compression import inner_name
from textgraph_tui.corpus.readers.dialects import Dialect, find_quoting
from textgraph_tui.corpus.readers.formats import READERS, format_by_name
from textgraph_tui.corpus.readers.json_objects import json_values
from textgraph_tui.corpus.readers.limits import LESS_NESTING
from textgraph_tui.corpus.readers.records import Row, row_by_row
from textgraph_tui.corpus.readers.spreadsheet import first_sheet
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.corpus.readers.unpacking import on_disk
from textgraph_tui.errors import InputError
from textgraph_tui.utils.paths import user_path

# A rule, a Markdown fence, a comment or Excel's "sep=;".
_FILLER = re.compile(r'(\|\s*:?)?(---|===)[-=\s,;:|]*|(```|# ).*\s*|"?sep=."?\s*')
_LINES_TO_SEARCH = 2000


class Line(NamedTuple):
    """A row that is not blank, with its cells stripped."""

    number: int
    cells: list[str]


class SmallTable(NamedTuple):
    """A file's content. One of the three is filled, by its format."""

    rows: list[Line]  # of a spreadsheet or a Parquet file, the header among them
    values: list[object]  # of JSON
    text: list[str]  # lines, of which those that hold no data are blank

    def split(self, delimiter: str) -> list[Line]:
        """The text's rows, by that delimiter."""
        dialect = find_quoting(self.text[:_LINES_TO_SEARCH], delimiter)
        if delimiter == " ":  # any number of them
            dialect = Dialect(delimiter, is_padded=True)
        records = dialect.records(self.text)
        return [Line(each.first_line, each.cells) for each in records if any(each.cells)]


def read_small_table(name: str, flag: str, encoding: str) -> SmallTable:
    """Read the file that `flag` names, in any format that a corpus's table may have."""
    if not user_path(name).is_file():
        raise InputError(f"{name} is not a file. Check the path after {flag}.")
    finder = ColumnFinder(name, ReadSettings(encoding=encoding), roles=(), required=())
    with on_disk(name) as path:
        if path.is_dir():
            raise InputError(f"{name} holds several files. Give {flag} just one.")
        match format_by_name(path, name):
            case "json":
                return SmallTable([], [value for _, value in json_values(path, finder)], [])
            case "excel":
                rows = first_sheet(path, name)
                return SmallTable([Line(at, [*map(str.strip, row)]) for at, row in rows], [], [])
            case "csv" | None:
                return SmallTable([], [], _text(path, name, encoding))
            case kind:
                found = (
                    each.cells
                    for each in row_by_row(READERS[kind](path, finder))
                    if isinstance(each, Row)
                )
                return SmallTable(as_lines(found, name), [], [])


def is_named_csv(name: str) -> bool:
    """Whether the name says that commas or semicolons part the cells."""
    return inner_name(Path(name)).suffix == ".csv"


def as_lines(values: Iterable[object], name: str) -> list[Line]:
    """Objects as a header and rows. A list is a row too, and any other value a row of one cell."""
    values = list(values)
    keys = list({key: None for each in values if isinstance(each, dict) for key in each})
    lines = [Line(0, keys)] if keys else []
    for number, each in enumerate(values, start=1):
        if isinstance(each, dict):
            each = list(map(each.get, keys))
        try:
            cells = list(map(cell_text, each if isinstance(each, list) else [each]))
        except RecursionError as error:
            raise InputError(f"{name} is nested too deeply. {LESS_NESTING}") from error
        if any(cells):
            lines.append(Line(number, [cell.strip() for cell in cells]))
    return lines


def _text(path: Path, name: str, encoding: str) -> list[str]:
    return ["\n" if _FILLER.fullmatch(line) else line for line in read_lines(path, name, encoding)]
