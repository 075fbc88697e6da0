"""From a file of any supported format, or a folder, to checked documents, one at a time."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from textgraph_tui.corpus.documents import SPLIT_NAMES, Document, Split
from textgraph_tui.corpus.labels import Label, label_set
from textgraph_tui.corpus.limits import MAX_FIELD_LENGTH, MAX_ID_LENGTH
from textgraph_tui.corpus.readers.columns import ColumnFinder, canonical
from textgraph_tui.corpus.readers.folders import read_folders
from textgraph_tui.corpus.readers.formats import READERS, format_of, is_table
from textgraph_tui.corpus.readers.lines import text_lines
from textgraph_tui.corpus.readers.records import Header, Items, Record
from textgraph_tui.corpus.textfile import decode_lines
from textgraph_tui.display import listing, quoted
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, Report, ignore
from textgraph_tui.files import user_path
from textgraph_tui.settings import INPUT_FORMATS, STANDARD_INPUT, ReadSettings


class FileReader:
    """`header` is known once the documents are read."""

    def __init__(self, finder: ColumnFinder, report: Report = ignore) -> None:
        self.header = Header([], {})
        self._finder, self._report = finder, report

    def documents(
        self, path: Path, first_number: int = 0, split: Split | None = None
    ) -> Iterator[Document]:
        """A row with no id is numbered. `split` is that of a file which holds only one."""
        number = first_number
        for item in self._items(path):
            match item:
                case Record():
                    yield self._document(item, number, split)
                    number += 1
                case Header():
                    self.header = item
                case Notice():
                    self._report(item)

    def _items(self, path: Path) -> Items:
        finder = self._finder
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
        text, split = cells.get("text", ""), _split(record, of_file)
        return Document(identifier or str(number), text, self._label(record), split)

    def _label(self, record: Record) -> Label | None:
        if record.labels is not None:
            return label_set(record.labels)
        cell, separator = record.cells.get("label", ""), self._finder.settings.label_separator
        if not cell.strip():
            return None
        return label_set(map(str.strip, cell.split(separator))) if separator else cell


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


@contextmanager
def on_disk(name: str) -> Iterator[Path]:
    """Readers go through a file more than once, so a pipe's content is set down first."""
    is_standard, path = name == STANDARD_INPUT, user_path(name)
    if not is_standard and (path.is_file() or path.is_dir()):
        yield path
        return
    if not (is_standard or path.is_fifo()):
        raise InputError(f"There is no file {name}. Give a file's path, or - for standard input.")
    with (
        nullcontext(sys.stdin.buffer) if is_standard else path.open("rb") as pipe,
        tempfile.NamedTemporaryFile(prefix="textgraph-", suffix="".join(path.suffixes)) as copy,
    ):
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Path(copy.name)


def title_of(name: str) -> str:
    return "Standard input" if name == STANDARD_INPUT else name


def read_new_documents(
    name: str, settings: ReadSettings, likely_text: str | None = None, report: Report = ignore
) -> Iterator[Document]:
    """Texts to label. Where nothing says otherwise, every line is one, even a blank one."""
    if settings.validation_file or settings.test_file:
        raise InputError("--validation-file and --test-file are for training. Give one FILE.")
    finder = ColumnFinder(title_of(name), settings, ("text", "id"), likely_text=likely_text)
    if name == STANDARD_INPUT and settings.input_format in (None, "lines") and not settings.header:
        lines = decode_lines(sys.stdin.buffer, finder.source, settings.encoding, newline="\n")
        yield from _one_a_line(line.rstrip("\r\n") for line in lines)
        return
    with on_disk(name) as path:
        if path.is_dir() or format_of(path, finder) not in (None, "lines"):
            yield from FileReader(finder, report).documents(path)
        else:
            yield from _one_a_line(text_lines(path, name, settings.encoding))


def _one_a_line(lines: Iterator[str]) -> Iterator[Document]:
    return (Document(str(number), line) for number, line in enumerate(lines))
