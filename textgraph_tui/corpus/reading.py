"""From a file of any supported format to checked documents, one at a time."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from textgraph_tui.corpus.columns import ColumnFinder, canonical
from textgraph_tui.corpus.delimited import read_delimited
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.json_lines import read_json_lines
from textgraph_tui.corpus.labels import Label, label_set
from textgraph_tui.corpus.records import Header, Record
from textgraph_tui.corpus.textfile import decoding, open_text
from textgraph_tui.display import quoted
from textgraph_tui.errors import InputError
from textgraph_tui.settings import ReadSettings

# A graph file's array of ids is as wide as the longest one.
MAX_ID_LENGTH = 1000

_READERS: dict[str, Callable[[Path, ColumnFinder], Iterator[Header | Record]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json_lines,
}
_SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev", "development"], Split.VALIDATION),
    **dict.fromkeys(["test", "testing"], Split.TEST),
    **dict.fromkeys(["", "unlabelled", "unlabeled"], None),
}


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    return format_of(path) in _READERS


class TableReader:
    """The documents of a CSV, TSV or JSON Lines file. `header` is known once they are read."""

    def __init__(self, path: Path, finder: ColumnFinder) -> None:
        if not is_table(path):
            raise InputError(
                f"The name of {path} does not say what format it is in. "
                "It should end in .csv, .tsv or .jsonl, with .gz after that if it is gzipped."
            )
        self.path = path
        self.header = Header([], {})
        self._finder = finder

    def __iter__(self) -> Iterator[Document]:
        count = 0
        for item in _READERS[format_of(self.path)](self.path, self._finder):
            if isinstance(item, Header):
                self.header = item
            else:
                yield self._document(item, count)
                count += 1

    def _document(self, record: Record, position: int) -> Document:
        cells = record.cells
        split = canonical(cells.get("split", ""))
        if split not in _SPLIT_NAMES:
            raise InputError(
                f"{self.path}, line {record.line}: the split {quoted(cells['split'])} is not "
                "train, val or test. Correct it, or pass --split-column '' to draw the splits."
            )
        identifier = cells.get("id", "").strip()
        if len(identifier) > MAX_ID_LENGTH:
            raise InputError(
                f"{self.path}, line {record.line}: the id has over {MAX_ID_LENGTH:,} characters. "
                "Choose another column with --id-column, or pass --id-column '' to number the rows."
            )
        return Document(
            identifier or str(position),
            cells.get("text", ""),
            self._label(record),
            _SPLIT_NAMES[split],
        )

    def _label(self, record: Record) -> Label | None:
        if record.labels is not None:
            return label_set(record.labels)
        cell, separator = record.cells.get("label", ""), self._finder.settings.label_separator
        if not cell.strip():
            return None
        return label_set(map(str.strip, cell.split(separator))) if separator else cell


def read_new_documents(
    name: str, settings: ReadSettings, likely_text: str | None = None
) -> Iterator[Document]:
    """Texts to label: a table's rows, or else a document a line. `-` is standard input."""
    path = Path(name)
    if name == "-":
        with decoding(sys.stdin.buffer, "Standard input", settings.encoding, newline="\n") as lines:
            yield from _one_a_line(lines)
    elif not path.exists() or path.is_dir():
        raise InputError(f"There is no file {name}. Give a file's path, or - for standard input.")
    elif is_table(path):
        finder = ColumnFinder(name, settings, roles=("text", "id"), likely_text=likely_text)
        yield from TableReader(path, finder)
    else:
        with open_text(path, settings.encoding, newline="\n") as lines:
            yield from _one_a_line(lines)


def _one_a_line(lines: Iterable[str]) -> Iterator[Document]:
    return (Document(str(number), line.rstrip("\r\n")) for number, line in enumerate(lines))
