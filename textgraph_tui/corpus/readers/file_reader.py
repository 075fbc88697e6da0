"""From a file of any supported format, or a folder, to checked documents, one at a time."""

from collections.abc import Iterator
from pathlib import Path

from textgraph_tui.config.settings import INPUT_FORMATS
from textgraph_tui.corpus.documents import SPLIT_NAMES, Document, Split, canonical
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.folders import read_folders
from textgraph_tui.corpus.readers.formats import READERS, format_of, is_table
from textgraph_tui.corpus.readers.json_objects import read_objects
from textgraph_tui.corpus.readers.limits import MAX_FIELD_LENGTH, MAX_ID_LENGTH
from textgraph_tui.corpus.readers.records import Header, Items, Record, Rows
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, Report, ignore
from textgraph_tui.labels.names import Label, label_set
from textgraph_tui.utils.display import listing, quoted


class FileReader:
    """`header` is known once the documents are read."""

    def __init__(self, finder: ColumnFinder, report: Report = ignore) -> None:
        self.header = Header([], {})
        self._finder, self._report = finder, report

    def documents(
        self, origin: Path | Rows, first_number: int = 0, split: Split | None = None
    ) -> Iterator[Document]:
        """A row with no id is numbered. `split` is that of a file which holds only one."""
        number = first_number
        # The folders of two splits often have the same names within.
        is_named = isinstance(origin, Path) and origin.is_dir() and self._finder.chosen("id") != ""
        prefix = f"{split.title}/" if split is not None and is_named else ""
        for item in self._items(origin):
            match item:
                case Record():
                    document = self._document(item, number, split)
                    yield document._replace(id=prefix + document.id) if prefix else document
                    number += 1
                case Header():
                    self.header = item
                case Notice():
                    self._report(item)

    def _items(self, path: Path | Rows) -> Items:
        finder = self._finder
        if not isinstance(path, Path):
            return read_objects(((f"Item {at}", row) for at, row in enumerate(path)), finder)
        if not path.is_dir():
            if (kind := format_of(path, finder)) is None:
                raise InputError(
                    f"The name of {finder.source} does not say what format it is in. "
                    f"Give --input-format one of: {', '.join(INPUT_FORMATS)}."
                )
            return READERS[kind](path, finder)
        inside = sorted(path.glob("[!.]*"))
        if (tables := list(filter(is_table, inside))) and not any(map(Path.is_dir, inside)):
            raise InputError(
                f"{finder.source} has no folders of classes, but has tables: "
                f"{listing(each.name for each in tables)}. Give one of those, and any others with "
                "--validation-file and --test-file."
            )
        return read_folders(path, finder)

    def _document(self, record: Record, number: int, of_file: Split | None) -> Document:
        cells = record.cells
        for role, cell in cells.items():
            if len(cell) > MAX_FIELD_LENGTH:
                raise InputError(
                    f"{record.place}: the {role} has over {MAX_FIELD_LENGTH:,} characters, which "
                    "is the limit. Shorten it."
                )
        identifier = cells.get("id", "").strip()
        if len(identifier) > MAX_ID_LENGTH:
            raise InputError(
                f"{record.place}: the id has over {MAX_ID_LENGTH:,} characters. "
                "Choose another column with --id-column, or pass --id-column '' to number the rows."
            )
        text, split = str(cells.get("text", "")), _split(record, of_file)
        document = Document(identifier or str(number), text, self._label(record), split)
        return document.with_columns(record.columns) if record.columns else document

    def _label(self, record: Record) -> Label | None:
        if record.labels is not None:
            return label_set(record.labels)
        cell, separator = record.cells.get("label", ""), self._finder.settings.label_separator
        if not cell.strip():
            return None
        return label_set(map(str.strip, cell.split(separator))) if separator else str(cell)


def _split(record: Record, of_file: Split | None) -> Split | None:
    cell = record.cells.get("split", "")
    if (name := canonical(cell)) not in SPLIT_NAMES:
        raise InputError(
            f"{record.place}: the split {quoted(cell)} is not train, val or test. "
            "Correct it, or pass --split-column '' to draw the splits."
        )
    if (own := SPLIT_NAMES[name]) is None:
        return of_file
    if of_file not in (None, Split.TRAIN, own):
        raise InputError(
            f"{record.place}: the split is {quoted(cell)}, but the file was given as another. "
            "Correct it, or pass --split-column '' to go by the files."
        )
    return own
