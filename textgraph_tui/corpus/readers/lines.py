"""Plain text, with a document on each line and no labels."""

from itertools import islice
from pathlib import Path

from textgraph_tui.corpus.readers import fasttext
from textgraph_tui.corpus.readers.column_guesses import (
    column_flags,
    looks_like_header,
    suggest_header,
)
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.corpus.readers.tables import ROWS_TO_SEARCH
from textgraph_tui.corpus.readers.textfile import text_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted

_NAMES = ("text",)


def read_plain_lines(path: Path, finder: ColumnFinder) -> Items:
    """Read a document from each line. Blank lines count, except at the end."""
    hint = _other_format(path, finder)
    if "label" in finder.required:
        raise InputError(
            f"{finder.source} was read as a text a line, which gives no labels. "
            + (hint or "If it is in another format, name that with --input-format.")
        )
    blank = kept_blank = 0
    for number, line in enumerate(text_lines(path, finder.source, finder.encoding), start=1):
        if not line.strip():
            blank += 1
            continue
        for text in [""] * blank + [line]:
            yield Row(f"{finder.source}, line {number}", _NAMES, (text,))
        blank, kept_blank = 0, kept_blank + blank
        if not hint and fasttext.PREFIX in line and not finder.settings.input_format:
            hint = f"Line {number} has a label. To read labels, give --input-format fasttext."
    if hint:
        yield Notice(f"{finder.source} was read as a text a line. {hint}")
    if kept_blank:
        yield Notice(
            f"{finder.source} has {counted(kept_blank, 'blank line')}. Each is an empty document, "
            "so that the documents line up with the file."
        )


def _other_format(path: Path, finder: ColumnFinder) -> str | None:
    lines = filter(str.strip, text_lines(path, finder.source, finder.encoding))
    top = list(islice(lines, ROWS_TO_SEARCH))
    if any(map(fasttext.LABEL.search, top)) and not finder.settings.input_format:
        return "But it has fastText's labels. To read them, give --input-format fasttext."
    if top and all("\t" in line for line in top):
        advice = _table_flags([line.split("\t") for line in top], finder, needs_label=False)
        return (
            f"But every line has a tab. If it is a table, give {advice or '--header label,text'}."
        )
    for delimiter in ";|,":
        if advice := _table_flags([line.split(delimiter) for line in top], finder):
            return f"If it is a table separated by {delimiter!r}, give {advice}."
    return None


def _table_flags(
    rows: list[list[str]], finder: ColumnFinder, *, needs_label: bool = True
) -> str | None:
    if not (header := suggest_header(rows, needs_label=needs_label)):
        return None
    first = [cell.strip() for cell in rows[0]]
    if looks_like_header(first, rows[1:]):
        return column_flags(first, rows[1:], finder)
    return f"--header {header}"
