"""Choosing the reader for a file, a folder or rows in memory."""

from pathlib import Path

from textgraph_tui.config.ignored_flags import ignored_by_format
from textgraph_tui.config.settings import INPUT_FORMATS
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.folders import read_folders
from textgraph_tui.corpus.readers.formats import READERS, format_of, is_table
from textgraph_tui.corpus.readers.json_objects import read_objects
from textgraph_tui.corpus.readers.records import Items, Rows
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import listing


def read_items(origin: Path | Rows, finder: ColumnFinder) -> Items:
    """Read an input with the reader for its format."""
    if not isinstance(origin, Path):
        yield from _ignored_flags("rows", finder)
        yield from read_objects((f"Item {at}", row) for at, row in enumerate(origin))
    elif origin.is_dir():
        yield from _ignored_flags("folder", finder)
        yield from _read_folder(origin, finder)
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


def _read_folder(origin: Path, finder: ColumnFinder) -> Items:
    inside = sorted(origin.glob("[!.]*"))
    if (tables := list(filter(is_table, inside))) and not any(map(Path.is_dir, inside)):
        raise InputError(
            f"{finder.source} has no folders of classes, but has tables: "
            f"{listing(each.name for each in tables)}. Give one of those, and any others with "
            "--validation-file and --test-file."
        )
    return read_folders(origin, finder)
