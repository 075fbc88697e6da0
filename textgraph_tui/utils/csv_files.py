"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from textgraph_tui.utils.files import atomic_write

# Some spreadsheets trim a cell first, and East Asian ones take the wide signs too.
_FORMULA = re.compile(r"(?![+-][0-9.]+\Z)([\t\r]|\s*[=+\-@＝＋－＠])")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """A byte-order mark names the encoding, and an apostrophe keeps a cell from running."""
    with atomic_write(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        csv.writer(text).writerows(map(_inert, row) for row in chain([header], rows))


def _inert(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell
