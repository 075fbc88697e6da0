"""Detecting a file's format."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from textgraph_tui.corpus.readers import fasttext
from textgraph_tui.corpus.readers.arrow import read_arrow, read_parquet
from textgraph_tui.corpus.readers.authors_pair import is_index_line, read_authors_pair, usual_texts
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.compression import inner_name
from textgraph_tui.corpus.readers.delimited import headings_of, read_delimited
from textgraph_tui.corpus.readers.docbin import read_docbin
from textgraph_tui.corpus.readers.json_objects import read_json
from textgraph_tui.corpus.readers.lines import read_plain_lines
from textgraph_tui.corpus.readers.records import Items
from textgraph_tui.corpus.readers.spreadsheet import read_spreadsheet
from textgraph_tui.corpus.readers.tables import ROWS_TO_SEARCH
from textgraph_tui.corpus.readers.textfile import first_lines
from textgraph_tui.errors import InputError

READERS: dict[str, Callable[[Path, ColumnFinder], Items]] = {
    "csv": read_delimited,
    "json": read_json,
    "parquet": read_parquet,
    "excel": read_spreadsheet,
    "fasttext": fasttext.read_fasttext,
    "textgcn": read_authors_pair,
    "lines": read_plain_lines,
    "arrow": read_arrow,
    "spacy": read_docbin,
}
_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
    **dict.fromkeys([".arrow", ".feather"], "arrow"),
    ".spacy": "spacy",
}
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_OTHER_ARCHIVES = (".7z", ".rar")
_TEXT_SUFFIXES = ("", ".txt", ".text")
_LINES_TO_SEARCH = 1000  # for a fastText label, below rows that have none


def is_table(path: Path) -> bool:
    """Whether the name is that of a format with columns."""
    return inner_name(path).suffix in _BY_SUFFIX


def is_data_file(path: Path) -> bool:
    """Whether a file chooser should offer this name."""
    return is_table(path) or inner_name(path).suffix in (".txt", ".train", ".zip")


def needs_seeking(path: Path) -> bool:
    """Whether the name is that of a binary format, which cannot be read as it is decompressed."""
    return _BY_SUFFIX.get(inner_name(path).suffix, "csv") not in ("csv", "json")


def format_by_name(path: Path, name: str) -> str | None:
    """Return the format that the suffix stands for, or raise if that cannot be read."""
    suffix = inner_name(path).suffix
    if suffix in _OTHER_SPREADSHEETS:
        raise InputError(f"{name} cannot be read as {suffix}. Save it as .xlsx or as CSV.")
    if suffix in _OTHER_ARCHIVES:
        raise InputError(f"{name} cannot be read as {suffix}. Unpack it first.")
    if path.name.lower().endswith(".parquet.gzip"):  # pandas' name for one compressed within
        return "parquet"
    return _BY_SUFFIX.get(suffix)


def format_of(path: Path, finder: ColumnFinder) -> str | None:
    """Return the format by the flags, the name or the first lines, or None if nothing says."""
    settings, suffix = finder.settings, inner_name(path).suffix
    if settings.input_format:
        return settings.input_format
    if settings.texts_file:
        return "textgcn"
    named = format_by_name(path, finder.source) or ("csv" if settings.says_delimited else None)
    if named and (named != "csv" or settings.says_delimited):
        return named
    lines = filter(str.strip, first_lines(path, finder.source, finder.encoding))
    count = ROWS_TO_SEARCH if named else _LINES_TO_SEARCH
    top = [line[:100_000].rstrip("\r\n") for line in islice(lines, count)]
    if named:
        return "fasttext" if format_of_lines(top, finder) == "fasttext" else named
    if kind := format_of_lines(top, finder):
        return kind
    if usual_texts(path).is_file():
        return "textgcn"
    if settings.text_column:
        return "csv"
    return "lines" if suffix in _TEXT_SUFFIXES else None


def format_of_lines(top: list[str], finder: ColumnFinder) -> str | None:
    """Return the format that the first lines look like, or None for prose."""
    if re.match(r'\s*(\[\s*)?\{\s*"', "".join(top[:3])):
        return "json"
    if top and is_index_line(top[0]) and not fasttext.LABEL.search(top[0]):
        return "textgcn"
    # One known name, as in "Review, please", could be prose. So could two, further down.
    any_role = ColumnFinder(finder.source, finder.settings, trained=finder.trained)
    for number, line in enumerate(top[:ROWS_TO_SEARCH]):
        for heading in headings_of(line, usual_delimiter=" " if line.startswith('"') else ","):
            with suppress(InputError):
                is_plain = number == 0 or heading.delimiter not in ", "
                if is_plain and len(found := any_role.find(heading.names)) > 1 and "text" in found:
                    return "csv"
    if top and fasttext.LABEL.search(top[0]):
        return "fasttext"
    is_labelled = (line.lstrip('" ').startswith(fasttext.PREFIX) for line in top)
    has_header = top and not finder.missing(finder.find(names := top[0].split(",")), names)
    return "fasttext" if any(is_labelled) and not has_header else None
