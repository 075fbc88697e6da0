"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from textgraph_tui.utils.files import atomic_write

# Some spreadsheets trim a cell first, and East Asian ones take the wide signs too.
# A cell that already looks escaped is escaped again, so that reading can undo exactly one.
_FORMULA = re.compile(r"'*(?![+-][0-9.]+\Z)([\t\r]|\s*[=+\-@＝＋－＠])")
_FORMULA_START = re.compile(r"['\s=+\-@＝＋－＠]")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write atomically, with a byte-order mark, and an apostrophe before any formula."""
    with _csv_file(path, header) as write_rows:
        write_rows(map(_escape_formula, row) for row in rows)


def write_csv_columns(
    path: Path, header: Sequence[str], batches: Iterable[Iterable[Sequence[object]]]
) -> None:
    """`write_csv` for batches of rows, each given as its columns, which is quicker."""
    with _csv_file(path, header) as write_rows:
        for columns in batches:
            write_rows(zip(*map(_escape_formulas, columns), strict=True))


@contextmanager
def _csv_file(
    path: Path, header: Sequence[str]
) -> Iterator[Callable[[Iterable[Iterable[object]]], None]]:
    with atomic_write(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        text.write("\ufeff")  # the codec utf-8-sig is slow
        writer = csv.writer(text)
        writer.writerow(map(_escape_formula, header))
        yield writer.writerows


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


def _escape_formula(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _escape_formulas(column: Sequence[object]) -> Iterable[object]:
    # Few cells even begin as a formula may, and that is quicker to look for.
    firsts = "".join({cell[:1] for cell in column if isinstance(cell, str)})
    return map(_escape_formula, column) if _FORMULA_START.search(firsts) else column
