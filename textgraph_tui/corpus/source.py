"""What DATA names: a known corpus or a file, read the same way from here on."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from textgraph_tui.corpus.columns import ROLES, ColumnFinder
from textgraph_tui.corpus.docstrings import read_docstrings
from textgraph_tui.corpus.documents import Document, Split, is_multi_label
from textgraph_tui.corpus.download import fetch
from textgraph_tui.corpus.known import KnownCorpus, known_corpora
from textgraph_tui.corpus.reading import TableReader
from textgraph_tui.corpus.records import Header
from textgraph_tui.corpus.textfile import open_text
from textgraph_tui.display import quoted
from textgraph_tui.errors import InputError
from textgraph_tui.events import Report, ignore
from textgraph_tui.files import user_path
from textgraph_tui.settings import ReadSettings


class Source:
    """Iterating gives documents with distinct ids, and at least one."""

    def __init__(
        self,
        data: str,
        settings: ReadSettings,
        report: Report = ignore,
        *,
        roles: tuple[str, ...] = ROLES,
        required: tuple[str, ...] = ("text",),
    ) -> None:
        self.path: Path | None = None
        self.preset: str | None = None
        self._documents: Iterable[Document]
        path = user_path(data)
        if data.lower() in known_corpora():
            corpus = known_corpora()[data.lower()]
            if flags := [option.flag for option, _ in settings.changed()]:
                raise InputError(f"{flags[0]} is for files, and {data} is a known corpus. Drop it.")
            fetch(corpus, report)
            self.name = corpus.name
            self.preset = corpus.preset
            self._documents = _read_index_and_texts(corpus) if corpus.files else read_docstrings()
        elif path.is_file():
            self.name = path.name
            self.path = path.absolute()
            self._documents = TableReader(path, ColumnFinder(data, settings, roles, required))
        else:
            problem = "is not a file" if path.exists() else "does not exist"
            raise InputError(
                f"{data} {problem}. Give a CSV, TSV or JSON Lines file, "
                f"or a known corpus: {', '.join(known_corpora())}."
            )

    @property
    def header(self) -> Header:
        """The columns, once the documents have been read. A known corpus has none."""
        reader = self._documents
        return reader.header if isinstance(reader, TableReader) else Header([], {})

    def read(self) -> list[Document]:
        """All of them. If one has a set of labels, a lone label is a set too."""
        documents = list(self)
        if not is_multi_label(documents):
            return documents
        return [
            each._replace(label=(each.label,)) if isinstance(each.label, str) else each
            for each in documents
        ]

    def __iter__(self) -> Iterator[Document]:
        positions: dict[str, int] = {}
        for position, document in enumerate(self._documents, start=1):
            if (first := positions.setdefault(document.id, position)) != position:
                raise InputError(
                    f"{self.name} repeats the id {quoted(document.id)}, in documents {first:,} and "
                    f"{position:,}. Make the ids unique, choose another column with --id-column, "
                    "or pass --id-column '' to number the rows."
                )
            yield document
        if not positions:
            raise InputError(f"{self.name} has no documents. Give a file with a row for each.")


def checksum(documents: Iterable[Document]) -> str:
    """The same for the same documents, whatever format they came in."""
    digest = hashlib.sha256()
    for document in documents:
        digest.update(json.dumps(document).encode())
    return digest.hexdigest()


def _read_index_and_texts(corpus: KnownCorpus) -> Iterator[Document]:
    """The TextGCN authors' pair of files. Only a line feed ends a line: texts hold the others."""
    splits = {theirs: Split[ours.upper()] for ours, theirs in corpus.splits.items()}
    with (
        open_text(corpus.files["index"].local, corpus.encoding, newline="\n") as index,
        open_text(corpus.files["texts"].local, corpus.encoding, newline="\n") as texts,
    ):
        for entry, text in zip(index, texts, strict=True):
            name, split, label = entry.strip().split("\t")
            identifier = name.removeprefix(corpus.id_prefix)
            yield Document(identifier, text.rstrip("\r\n"), label, splits[split])
