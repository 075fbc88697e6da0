"""Which format a file is in."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from textgraph_tui.corpus.readers.authors_pair import is_index_line, read_authors_pair, usual_texts
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.delimited import headings_of, read_delimited
from textgraph_tui.corpus.readers.json_objects import read_json
from textgraph_tui.corpus.readers.lines import (
    FASTTEXT_LABEL,
    read_fasttext,
    read_plain_lines,
    text_lines,
)
from textgraph_tui.corpus.readers.parquet import read_parquet
from textgraph_tui.corpus.readers.records import Items
from textgraph_tui.corpus.readers.spreadsheet import read_spreadsheet
from textgraph_tui.corpus.readers.tables import ROWS_TO_SEARCH
from textgraph_tui.errors import InputError

READERS: dict[str, Callable[[Path, ColumnFinder], Items]] = {
    "csv": read_delimited,
    "json": read_json,
    "parquet": read_parquet,
    "excel": read_spreadsheet,
    "fasttext": read_fasttext,
    "textgcn": read_authors_pair,
    "lines": read_plain_lines,
}
_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
}
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_TEXT_SUFFIXES = ("", ".txt", ".text")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    return suffix_of(path) in _BY_SUFFIX


def is_data_file(path: Path) -> bool:
    """By its name, for a list of files to choose from."""
    return is_table(path) or suffix_of(path) in (".txt", ".train")


def format_of(path: Path, finder: ColumnFinder) -> str | None:
    """By the flags, else by the name, else by the first lines. None if nothing says."""
    settings, suffix = finder.settings, suffix_of(path)
    if settings.input_format:
        return settings.input_format
    if settings.texts_file:
        return "textgcn"
    if suffix in _OTHER_SPREADSHEETS:
        raise InputError(f"{finder.source} cannot be read as {suffix}. Save it as .xlsx or as CSV.")
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if settings.header:
        return "csv"
    return _by_content(path, finder) or ("lines" if suffix in _TEXT_SUFFIXES else None)


def _by_content(path: Path, finder: ColumnFinder) -> str | None:
    lines = text_lines(path, finder.source, finder.encoding)
    top = [line[:100_000] for line in islice(filter(str.strip, lines), ROWS_TO_SEARCH)]
    if not top:
        return "lines"
    if re.match(r'\s*(\[\s*)?\{\s*"', "".join(top[:3])):
        return "json"
    if FASTTEXT_LABEL.search(top[0]):
        return "fasttext"
    if is_index_line(top[0]) or usual_texts(path).is_file():
        return "textgcn"
    # One known name, as in "Review, please", could be prose.
    any_role = ColumnFinder(finder.source, finder.settings, likely_text=finder.likely_text)
    for heading in (heading for line in top for heading in headings_of(line)):
        with suppress(InputError):
            if len(any_role.positions(heading.names)) > 1:
                return "csv"
    return None
