"""A corpus, whether it is a known one, a file, a folder or rows in memory."""

import gc
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from json.encoder import encode_basestring_ascii
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textgraph_tui.config.settings import (
    IN_MEMORY,
    STANDARD_INPUT,
    GraphSettings,
    Markup,
    ReadSettings,
)
from textgraph_tui.corpus.class_lists import read_class_list, with_class_names
from textgraph_tui.corpus.documents import Document, label_counts
from textgraph_tui.corpus.markup.visible import find_markup
from textgraph_tui.corpus.readers.authors_pair import usual_texts
from textgraph_tui.corpus.readers.columns import ROLES, ColumnFinder, Schema
from textgraph_tui.corpus.readers.corpus_reader import CorpusReader
from textgraph_tui.corpus.readers.records import BLOCK_ROWS, Rows
from textgraph_tui.corpus.readers.unpacking import title_of
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.utils.batching import batched
from textgraph_tui.utils.display import listing, quoted
from textgraph_tui.utils.paths import user_path

if TYPE_CHECKING:
    from textgraph_tui.corpus.known.manifests import KnownCorpus


class Source:
    """An iterable of at least one document, with distinct ids.

    Args:
        data: A known corpus's name, a path, "-" for standard input, or rows in memory.
        settings: The format and the columns.
        report: Receives notices and download progress.
        roles: The columns to read. Without "label", the documents are streamed.
        required: The roles that must have a column.
        trained: How a model's training data was read, if these documents are for that model.
        keeps_columns: Whether documents should carry their rows' other columns.
        classes: A `--classes` file, with which `read` gives names to labels that are numbers.

    Attributes:
        data: With `settings`, names the same files from any working directory.
        name: A short name for messages.
        preset: A known corpus's preset, or None.
        finder: Finds the columns.
        numbered_labels: The class that each number stands for. Known once `read` has returned.
    """

    def __init__(
        self,
        data: str | Rows,
        settings: ReadSettings,
        report: Listener = silent,
        *,
        roles: tuple[str, ...] = ROLES,
        required: tuple[str, ...] = ("text",),
        trained: ReadSettings | None = None,
        keeps_columns: bool = True,
        classes: str | None = None,
    ) -> None:
        self.numbered_labels: dict[str, str] = {}
        self._classes, self._report = classes, report
        origin, data = data, data if isinstance(data, str) else IN_MEMORY
        self.data = self.name = data
        files: dict[str, Any] = {key: _absolute(name) for key, name in settings.files.items()}
        self.settings = replace(settings, **files)
        self.preset: str | None = None
        self.finder = ColumnFinder(
            title_of(data), settings, roles, required, trained, keeps_columns=keeps_columns
        )
        self._reader = CorpusReader(origin, self.finder, report)
        self._known = _known_corpus(data)
        if self._known:
            if flags := [option.flag for option, _ in settings.changed()]:
                raise InputError(f"{flags[0]} is for files, and {data} is a known corpus. Drop it.")
            if user_path(data).exists():
                report(Notice(f"{data} is read as the known corpus. For your own, give ./{data}."))
            from textgraph_tui.corpus.known.download import fetch

            fetch(self._known, report)
            self.data = self.name = self._known.name
            self.preset = self._known.preset
        elif data == STANDARD_INPUT:
            self.name = "stdin"
        elif data and user_path(data).exists():
            self.data = _absolute(data)
            self.name = Path(self.data).name
        elif isinstance(origin, str):
            from textgraph_tui.corpus.known.manifests import known_corpora

            raise InputError(
                f"{data} does not exist. Give a file, a folder of classes, "
                f"or a known corpus: {', '.join(known_corpora())}."
            )

    @property
    def header(self) -> Schema:
        """The columns, and those read for each role. Known once the documents have been read."""
        return self._reader.schema

    @property
    def is_benchmark(self) -> bool:
        """Whether it is a paper's corpus, whose published protocol is followed as it stands."""
        return bool(self._known and self._known.files)

    @property
    def is_pipe(self) -> bool:
        """Whether it can be read only once."""
        return self.data == STANDARD_INPUT or Path(self.data).is_fifo()

    def read(self) -> list[Document]:
        """Read every document."""
        # Documents form no cycles, so the collector would only scan them again and again.
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            documents = list(self)
            return self._with_class_names(documents, self._classes) if self._classes else documents
        finally:
            if not gc.get_freeze_count():  # this makes them old without a scan
                gc.freeze()
                gc.unfreeze()
            if was_enabled:
                gc.enable()

    def markup(self, documents: Sequence[Document], graph: GraphSettings) -> Markup | None:
        """Whether its `documents` are HTML or e-mail. A paper's corpus or preset is kept exact."""
        if self.settings.raw_text or self.is_benchmark or graph.preset not in (None, "default"):
            return None
        return find_markup(documents, self.settings, self._report)

    def _with_class_names(self, documents: list[Document], classes: str) -> list[Document]:
        labels = label_counts(documents)
        listed = read_class_list(classes, labels, self.settings.encoding)
        if listed.title:
            told = f"In {classes}, {quoted(listed.title)} was taken for a title."
            self._report(Notice(f"{told} If it is a class, move it down the list."))
        self.numbered_labels = listed.numbered
        named = list(with_class_names(documents, listed.numbered))
        if named != documents:
            pairs = listing((f"{number} is {name}" for number, name in listed.numbered.items()), 4)
            self._report(Notice(f"The labels are numbers, and are named by {classes}: {pairs}."))
        return named

    def __iter__(self) -> Iterator[Document]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Document]]:
        """The documents, some hundreds at a time where they are streamed."""
        known = self._known
        batches = batched(_read_known(known), BLOCK_ROWS) if known else self._reader.batches()
        return _distinct(batches, self.name)


def _known_corpus(data: str) -> "KnownCorpus | None":
    if "." in data:  # no known corpus's name has one, so a file need not wait for the manifests
        return None
    from textgraph_tui.corpus.known.manifests import known_corpora

    return known_corpora().get(data.lower())


def _absolute(name: str) -> str:
    return name if name == STANDARD_INPUT else str(user_path(name).absolute())


def _distinct(batches: Iterable[list[Document]], name: str) -> Iterator[list[Document]]:
    ids: list[str] = []
    seen: set[str] = set()
    for batch in batches:
        ids += (new := list(map(itemgetter(0), batch)))
        seen.update(new)
        if len(seen) < len(ids):
            raise repeated_id(ids, name)
        yield batch


def repeated_id(ids: Iterable[str], name: str) -> InputError:
    """The error for the first of these ids to come twice."""
    positions: dict[str, int] = {}
    for position, identifier in enumerate(ids, start=1):
        if (first := positions.setdefault(identifier, position)) != position:
            break
    return InputError(
        f"{name} repeats the id {quoted(identifier)}, in documents {first:,} and {position:,}. "
        "Make the ids unique, choose another column with --id-column, "
        "or pass --id-column '' to number the rows."
    )


def files_read(data: str, settings: ReadSettings) -> list[Path]:
    """List the files that the documents may come from, without reading them."""
    names = [] if _known_corpus(data) else [data]
    names += settings.files.values()
    paths = [user_path(name) for name in names]
    paths += list(map(usual_texts, paths))
    return [
        file
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.is_file()
    ]


def checksum(documents: Iterable[Document]) -> str:
    """A SHA-256 of the ids, texts, labels and splits, whatever format they came in."""
    digest = hashlib.sha256()
    quote, rest = encode_basestring_ascii, cache(lambda *values: json.dumps(values)[1:])
    for identifier, text, label, split in documents:  # as `json.dumps(document)`, but faster
        digest.update(f"[{quote(identifier)}, {quote(text)}, {rest(label, split)}".encode())
    return digest.hexdigest()


def _read_known(corpus: "KnownCorpus") -> Iterator[Document]:
    if not corpus.files:
        from textgraph_tui.corpus.known.docstrings import read_docstrings

        return read_docstrings()
    settings = ReadSettings(encoding=corpus.encoding, texts_file=str(corpus.files["texts"].local))
    reader = CorpusReader(str(corpus.files["index"].local), ColumnFinder(corpus.name, settings))
    return (each._replace(id=each.id.removeprefix(corpus.id_prefix)) for each in reader)
