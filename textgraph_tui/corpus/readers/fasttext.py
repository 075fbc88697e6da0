"""fastText's format: a document a line, whose labels are the words that begin with __label__."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.compression import inner_name
from textgraph_tui.corpus.readers.dialects import Dialect
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.corpus.readers.textfile import first_lines, read_lines, text_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import quoted

PREFIX = "__label__"
# A label may stand anywhere. Commas that follow it separate, as in "__label__1 , text".
LABEL = re.compile(r"(?<![^\s,])__label__(\S+?)(?:\s*,(?=\s|$|__label__)|(?=\s|$))\s*")

_COMMENT = "__comment__"
# What a CSV writer makes of such a line.
_CSV_LINE = re.compile(r'^"__label__|^__label__[^\s,]+,(?!__label__)\S')
_ONE_COLUMN = Dialect("\x1f")
_NAMES = ("text", "label")
_ROWS_TO_SEARCH = 500


def read_fasttext(path: Path, finder: ColumnFinder) -> Items:
    """Read labels and texts. In a .csv or .tsv file, they may be cells."""
    top = first_lines(path, finder.source, finder.encoding)
    if is_from_doccano(top):
        yield from _doccano_rows(_joined_cells(path, finder, _ONE_COLUMN), finder.source)
        return
    dialect = _dialect(top, inner_name(path).suffix)
    lines = _joined_cells(path, finder, dialect) if dialect else _plain_lines(path, finder)
    for number, line in lines:
        if line.strip():
            line = line.partition(_COMMENT)[0]
            yield Row(f"{finder.source}, line {number}", _NAMES, _text_and_label(line))


def _text_and_label(line: str, names: Iterable[str] = ()) -> tuple[str, list[str] | str]:
    names = list(dict.fromkeys([*names, *LABEL.findall(line)]))
    return LABEL.sub("", line).strip(), names if len(names) > 1 else "".join(names)


def _dialect(top: list[str], suffix: str) -> Dialect | None:
    """How a CSV writer has quoted the lines, if one has."""
    lines = [line.rstrip("\r\n") for line in top[:_ROWS_TO_SEARCH] if line.strip()]
    if suffix not in (".csv", ".tsv"):
        return _ONE_COLUMN if any(line.startswith(f'"{PREFIX}') for line in lines) else None
    delimiter = "\t" if all("\t" in line for line in lines) else ","
    is_quoted = any(re.search(f'{delimiter}"[^"]*(""[^"]*)*"?$', line) for line in lines)
    return Dialect(delimiter) if is_quoted or any(map(_CSV_LINE.search, lines)) else None


def _plain_lines(path: Path, finder: ColumnFinder) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text_lines(path, finder.source, finder.encoding), start=1):
        if _CSV_LINE.search(line):
            raise InputError(
                f"{finder.source}, line {number}: a label has a quote or a comma against it. "
                "Separate the labels and the text with spaces, or name the file .csv."
            )
        yield number, line


def _joined_cells(path: Path, finder: ColumnFinder, dialect: Dialect) -> Iterator[tuple[int, str]]:
    reader = dialect.reader(read_lines(path, finder.source, finder.encoding))
    try:
        for cells in reader:
            labels = [cell for cell in cells if cell.startswith(PREFIX)]
            rest = dialect.delimiter.join(cell for cell in cells if cell and cell not in labels)
            yield reader.line_num, " ".join([*labels, rest])
    except csv.Error as error:
        raise InputError(
            f"{finder.source}, line {reader.line_num}: a quoted cell does not end properly "
            f"({error}). Close its quotes, or name the file .txt if they are part of the text."
        ) from error


def is_from_doccano(top: list[str]) -> bool:
    """Whether each row is one CSV cell: labels, a space, the text, a space and any comments."""
    records = list(islice(_ONE_COLUMN.records(top), _ROWS_TO_SEARCH))
    if top and not top[-1].endswith("\n"):  # the sample may end within a row
        records = records[: len(records) // 2] or records
    for record in records:
        written = "".join(top[record.first_line - 1 : record.last_line]).rstrip("\r\n")
        is_quoted = written.startswith('"')
        if not record.is_valid or (not is_quoted and re.search('[,"]', written)):
            return False
        if not written.removeprefix('"').startswith((PREFIX, " ")):
            return False
        if _COMMENT not in written and not written.removesuffix('"').endswith(" "):
            return False
    return bool(records)


def _doccano_rows(lines: Iterable[tuple[int, str]], source: str) -> Items:
    """Parse the lines of doccano's fastText export.

    doccano's labels may hold spaces. Such a name is known where another label follows it.
    """
    rows = [(number, *line.partition(_COMMENT)[::2]) for number, line in lines if line.strip()]
    before_last = re.compile(rf"{PREFIX}(\S+(?: \S+){{1,5}}?) (?={PREFIX})")
    whole = {
        name for _, line, _ in rows for name in before_last.findall(line) if PREFIX not in name
    }
    spaced = sorted(whole, key=len, reverse=True)
    openings: dict[str, list[str]] = {}
    for number, line, comments in rows:
        names = []
        for name in spaced:
            if f"{PREFIX}{name} " in line:
                line = line.replace(f"{PREFIX}{name} ", "")
                names.append(name)
        text, label = _text_and_label(line, names)
        if label and isinstance(label, str):
            openings.setdefault(label, []).append(text.partition(" ")[0])
        cells = {"text": text, "label": label, "Comments": comments.replace(_COMMENT, "").strip()}
        yield Row.of(f"{source}, line {number}", cells)
    for label, words in openings.items():
        others = (word for name, each in openings.items() if name != label for word in each)
        if len(words) > 1 and len(set(words)) == 1 and words[0] not in others:
            yield Notice(
                f"In {source}, every text of {quoted(label)} begins with {quoted(words[0])}. If "
                "that is part of the label, it gives the answer away. fastText's format cannot "
                "hold a label with a space, so export JSON Lines instead."
            )
