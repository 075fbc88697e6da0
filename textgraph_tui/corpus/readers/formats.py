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
_OTHER_ARCHIVES = (".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz")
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
    if path.name.lower().endswith(".parquet.gzip"):  # pandas' name for one compressed within
        return "parquet"
    if suffix in _OTHER_ARCHIVES:
        raise InputError(f"{finder.source} cannot be read as {suffix}. Unpack it first.")
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if settings.header:
        return "csv"
    lines = filter(str.strip, text_lines(path, finder.source, finder.encoding))
    if kind := format_of_lines([line[:100_000] for line in islice(lines, ROWS_TO_SEARCH)], finder):
        return kind
    if usual_texts(path).is_file():
        return "textgcn"
    if settings.text_column:
        return "csv"
    return "lines" if suffix in _TEXT_SUFFIXES else None


def format_of_lines(top: list[str], finder: ColumnFinder) -> str | None:
    """What the first lines look like, if not prose."""
    if re.match(r'\s*(\[\s*)?\{\s*"', "".join(top[:3])):
        return "json"
    if top and FASTTEXT_LABEL.search(top[0]):
        return "fasttext"
    if top and is_index_line(top[0]):
        return "textgcn"
    # One known name, as in "Review, please", could be prose. So could two, further down.
    any_role = ColumnFinder(finder.source, finder.settings, likely_text=finder.likely_text)
    for number, line in enumerate(top):
        for heading in headings_of(line):
            with suppress(InputError):
                is_plain = number == 0 or heading.delimiter != ","
                if is_plain and len(any_role.positions(heading.names)) > 1:
                    return "csv"
    return None
