"""CSV files that are safe to open in a spreadsheet."""

import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from textgraph_tui.utils.files import atomic_write

# Some spreadsheets trim a cell first, and East Asian ones take the wide signs too.
# A cell that already looks escaped is escaped again, so that reading can undo exactly one.
_FORMULA = re.compile(r"'*(?![+-][0-9.]+\Z)([\t\r]|\s*[=+\-@＝＋－＠])")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write atomically, with a byte-order mark, and an apostrophe before any formula."""
    with atomic_write(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        text.write("\ufeff")
        # A blank line would be no row.
        lines = (",".join(map(_cell, row)) or '""' for row in chain([header], rows))
        text.writelines(f"{line}\r\n" for line in lines)


def is_own_header(names: Sequence[str]) -> bool:
    """Whether these are the columns of a table of documents that textgraph wrote."""
    present = set(names)
    return (
        names[0] == "id"
        and {"text", "label"} <= present
        and bool({"split", "probability"} & present)
    )


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `write_csv` put before a cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> str:
    """The value as `csv.writer` quotes it. That takes longer over a text than a prediction does."""
    if isinstance(value, str):
        cell = "'" + value if _FORMULA.match(value) else value
    else:
        cell = "" if value is None else str(value)
    if '"' in cell or "," in cell or "\n" in cell or "\r" in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell
