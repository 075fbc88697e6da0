"""What DATA names: a known corpus, a file or a folder, read the same way from here on."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from textgraph_tui.config.settings import IN_MEMORY, STANDARD_INPUT, ReadSettings
from textgraph_tui.corpus.documents import Document, Split, canonical, with_uniform_labels
from textgraph_tui.corpus.known.docstrings import read_docstrings
from textgraph_tui.corpus.known.download import fetch
from textgraph_tui.corpus.known.manifests import KnownCorpus, known_corpora
from textgraph_tui.corpus.readers.authors_pair import usual_texts
from textgraph_tui.corpus.readers.columns import ROLES, ColumnFinder
from textgraph_tui.corpus.readers.file_reader import FileReader
from textgraph_tui.corpus.readers.pipes import on_disk, title_of
from textgraph_tui.corpus.readers.records import Header, Rows
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, Report, ignore
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import user_path


class Source:
    """Iterating gives documents with distinct ids, and at least one."""

    def __init__(
        self,
        data: str | Rows,
        settings: ReadSettings,
        report: Report = ignore,
        *,
        roles: tuple[str, ...] = ROLES,
        required: tuple[str, ...] = ("text",),
    ) -> None:
        data, self._rows = (data, None) if isinstance(data, str) else (IN_MEMORY, data)
        # `data` and `settings` name the same files from any folder.
        self.data = data
        files: dict[str, Any] = {key: _absolute(name) for key, name in settings.files.items()}
        self.settings = replace(settings, **files)
        self.preset: str | None = None
        self.header = Header([], {})  # known once the documents have been read
        self._data, self._report = data, report
        self._finder = ColumnFinder(title_of(data), settings, roles, required)
        self._known = known_corpora().get(data.lower())
        if self._known:
            if flags := [option.flag for option, _ in settings.changed()]:
                raise InputError(f"{flags[0]} is for files, and {data} is a known corpus. Drop it.")
            if user_path(data).exists():
                report(Notice(f"{data} is read as the known corpus. For your own, give ./{data}."))
            fetch(self._known, report)
            self.data = self.name = self._known.name
            self.preset = self._known.preset
        elif self._rows is not None:
            self.name = IN_MEMORY
        elif data == STANDARD_INPUT:
            self.name = "stdin"
        elif data and user_path(data).exists():
            self.data = _absolute(data)
            self.name = Path(self.data).name
        else:
            raise InputError(
                f"{data} does not exist. Give a file, a folder of classes, "
                f"or a known corpus: {', '.join(known_corpora())}."
            )

    @property
    def is_benchmark(self) -> bool:
        """Whether it is a paper's corpus, whose published protocol is followed as it stands."""
        return bool(self._known and self._known.files)

    def read(self) -> list[Document]:
        return with_uniform_labels(list(self))

    def __iter__(self) -> Iterator[Document]:
        return _distinct(_read_known(self._known) if self._known else self._read_files(), self.name)

    def _read_files(self) -> Iterator[Document]:
        settings = self._finder.settings
        others = {Split.VALIDATION: settings.validation_file, Split.TEST: settings.test_file}
        files = [(self._data, self._finder, Split.TRAIN if any(others.values()) else None)]
        # These may have no labels, as a competition's test file has none.
        files += [
            (name, replace(self._finder, source=title_of(name), may_lack=("label", "split")), split)
            for split, name in others.items()
            if name
        ]
        count = 0
        for name, finder, split in files:
            reader, before = FileReader(finder, self._report), count
            rows = None if before else self._rows
            with on_disk(name) if rows is None else nullcontext(rows) as origin:
                for document in reader.documents(origin, before, split):
                    yield document
                    count += 1
            if count == before:
                raise InputError(
                    f"{finder.source} has no documents. Give a file with a row for each."
                )
            if not before:
                self.header = reader.header
            elif reader.header.roles:
                self._compare(reader.header, finder.source)

    def _compare(self, other: Header, name: str) -> None:
        """Each file's columns are found by themselves."""
        for role in ("text", "label"):
            first, its = self.header.roles.get(role), other.roles.get(role)
            if first and canonical(first) != canonical(its or ""):
                found = f"its {role}s from {quoted(its)}" if its else f"no {role}s"
                self._report(Notice(f"{name} has no column {quoted(first)}, and gave {found}."))


def _absolute(name: str) -> str:
    return name if name == STANDARD_INPUT else str(user_path(name).absolute())


def _distinct(documents: Iterable[Document], name: str) -> Iterator[Document]:
    positions: dict[str, int] = {}
    for position, document in enumerate(documents, start=1):
        if (first := positions.setdefault(document.id, position)) != position:
            raise InputError(
                f"{name} repeats the id {quoted(document.id)}, in documents {first:,} and "
                f"{position:,}. Make the ids unique, choose another column with --id-column, "
                "or pass --id-column '' to number the rows."
            )
        yield document


def files_read(data: str, settings: ReadSettings) -> list[Path]:
    """All that the documents may come from, without reading them."""
    names = [data] * (data.lower() not in known_corpora()) + list(settings.files.values())
    paths = [user_path(name) for name in names]
    paths += list(map(usual_texts, paths))
    return [
        file
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.is_file()
    ]


def checksum(documents: Iterable[Document]) -> str:
    """The same for the same documents, whatever format they came in."""
    digest = hashlib.sha256()
    for document in documents:
        digest.update(json.dumps(document).encode())
    return digest.hexdigest()


def _read_known(corpus: KnownCorpus) -> Iterator[Document]:
    if not corpus.files:
        return read_docstrings()
    settings = ReadSettings(encoding=corpus.encoding, texts_file=str(corpus.files["texts"].local))
    documents = FileReader(ColumnFinder(corpus.name, settings)).documents(
        corpus.files["index"].local
    )
    return (each._replace(id=each.id.removeprefix(corpus.id_prefix)) for each in documents)
