"""Choosing the reader for a file, a folder or rows in memory."""

from pathlib import Path

from textgraph_tui.config.ignored_flags import ignored_by_format
from textgraph_tui.config.settings import INPUT_FORMATS
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.folders import is_one_document, read_folders, read_one_document
from textgraph_tui.corpus.readers.formats import READERS, format_of
from textgraph_tui.corpus.readers.json_objects import read_objects
from textgraph_tui.corpus.readers.records import Items, Rows
from textgraph_tui.corpus.readers.table_folders import read_tables, tables_in
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice


def read_items(origin: Path | Rows, finder: ColumnFinder) -> Items:
    """Read an input with the reader for its format."""
    if not isinstance(origin, Path):
        yield from _ignored_flags("rows", finder)
        yield from read_objects(((f"Item {at}", row) for at, row in enumerate(origin)), finder)
    elif origin.is_dir():
        if tables := tables_in(origin, finder):
            yield from read_tables(origin, tables, finder)
        else:
            yield from _ignored_flags("folder", finder)
            yield from read_folders(origin, finder)
    elif is_one_document(origin) and not finder.settings.input_format:
        yield from read_one_document(origin, finder)
    else:
        if (kind := format_of(origin, finder)) is None:
            raise InputError(
                f"The name of {finder.source} does not say what format it is in. "
                f"Give --input-format one of: {', '.join(INPUT_FORMATS)}."
            )
        yield from _ignored_flags(kind, finder)
        yield from READERS[kind](origin, finder)


def _ignored_flags(kind: str, finder: ColumnFinder) -> Items:
    return map(Notice, ignored_by_format(finder.settings, kind, finder.source))
