"""Documents, their extra columns, and the train, validation and test splits."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from itertools import chain, repeat
from json.encoder import encode_basestring
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from textgraph_tui.classification.labels import Label, names_in
from textgraph_tui.corpus.cells import json_object
from textgraph_tui.corpus.features import feature_prefix, without_feature_tokens
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing, quoted


class Split(IntEnum):
    """A document's split. Runs store these numbers."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    UNLABELLED = 3

    @property
    def title(self) -> str:
        return self.name.lower()


SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev", "development"], Split.VALIDATION),
    **dict.fromkeys(["test", "testing"], Split.TEST),
    **dict.fromkeys(["", "unlabelled", "unlabeled"], None),
}


def split_in_name(name: str) -> Split | None:
    """The split that a folder or file name ends in, as in 20news-bydate-train or test_set."""
    words = re.split("[-_ ]", re.sub("[-_ ](set|data)$", "", name.strip().lower()))
    return SPLIT_NAMES.get(words[-1])


_NO_COLUMNS: Mapping[str, str] = MappingProxyType({})
_dumps = json.JSONEncoder(ensure_ascii=False).encode


@lru_cache(maxsize=4096)
def canonical(name: str) -> str:
    """A column's name, ignoring case, spaces and hyphens."""
    return "_".join(name.casefold().replace("-", " ").split())


class Document(NamedTuple):
    """One text, with its id and, if known, its label and split.

    A document from a table also carries the row's other `columns`. They are not part of the
    tuple, so they do not count in equality.
    """

    id: str
    text: str
    label: Label | None = None
    split: Split | None = None  # as the source gives it

    @property
    def columns(self) -> Mapping[str, str]:
        """The row's other cells, as text, by column name. A JSON row may lack some."""
        return _NO_COLUMNS

    @property
    def split_title(self) -> str | None:
        """The split as files spell it."""
        return None if self.split is None else self.split.title

    @property
    def plain_text(self) -> str:
        """The text as it was written, without the tokens that `with_features` put before it."""
        return without_feature_tokens(self.text, self.columns)

    def with_features(self, names: Iterable[str]) -> "Document":
        """Return the same document with a token for each of these columns before its text."""
        cells = {canonical(name): cell for name, cell in self.columns.items()}
        prefix = feature_prefix({name: cells.get(canonical(name), "") for name in names})
        return self._replace(text=prefix + self.plain_text)

    def with_columns(self, columns: Mapping[str, str]) -> "Document":
        """Return the same document with these other columns."""
        if not columns:
            return Document(*self) if self.columns else self
        document = tuple.__new__(_TableDocument, self)
        document._columns = columns
        return document

    def row(self) -> dict[str, Label | None]:
        """Return the id, text, label and split, then the other columns, as exports write them."""
        row = self._asdict() | {"split": self.split_title}
        if columns := self.columns:
            row["text"] = self.plain_text
            names = renamed_beside(self._fields, tuple(columns))
            row.update(zip(names, columns.values(), strict=True))
        return row

    def json_line(self) -> bytes:
        """Return `row()` as a line of JSON Lines."""
        if self.columns:
            return json_object(self.row()).encode() + b"\n"
        return plain_json_line(*self)


class _TableDocument(Document):
    """A subclass, so that a document without other columns is no larger than a tuple."""

    _columns: Mapping[str, str]

    @property
    def columns(self) -> Mapping[str, str]:
        return self._columns

    def _replace(self, **changes: Any) -> Any:
        document = super()._replace(**changes)
        document._columns = self._columns
        return document

    __replace__ = _replace

    def __repr__(self) -> str:
        return repr(Document(*self))


def documents_of(
    fields: Iterable[tuple[Any, ...]], columns: Iterable[Mapping[str, str]] | None = None
) -> list[Document]:
    """Many documents, each from its four fields and any other columns."""
    kind = Document if columns is None else _TableDocument
    documents: list[Any] = list(map(tuple.__new__, repeat(kind), fields))
    if columns is not None:
        for document, own in zip(documents, columns, strict=True):
            document._columns = own
    return documents


def plain_json_line(identifier: str, text: str, label: Label | None, split: Split | None) -> bytes:
    """The `json_line` of a document with no other columns. `json.dumps` is far slower."""
    start = f'{{"id": {encode_basestring(identifier)}, "text": {encode_basestring(text)}'
    return f"{start}, {_end_of_line(label, split)}\n".encode()


@lru_cache(maxsize=4096)
def _end_of_line(label: Label | None, split: Split | None) -> str:
    return _dumps({"label": label, "split": None if split is None else split.title})[1:]


def column_names(documents: Iterable[Document]) -> list[str]:
    """The names of the documents' other columns, in order of first appearance."""
    documents = list(documents)
    if _TableDocument not in map(type, documents):
        return []
    return list(dict.fromkeys(chain.from_iterable(each.columns for each in documents)))


def find_column(name: str, names: Collection[str], owner: str) -> str:
    """Return the one of `names` that a user means by `name`, or raise an InputError."""
    if name in names:
        return name
    for each in names:
        if canonical(each) == canonical(name):
            return each
    choices = f"Choose from: {listing(names)}" if names else "It has only ids, texts and labels"
    raise InputError(f"{owner} has no column {quoted(name)}. {choices}.")


@lru_cache(maxsize=256)
def renamed_beside(own: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    """Name other columns for a table that has its `own`: a second "label" is "input_label"."""
    reserved, renamed = set(map(canonical, own)), []
    for name in names:
        if canonical(name) in reserved:
            while (name := f"input_{name}") in names or name in renamed:
                pass
        renamed.append(name)
    return tuple(renamed)


def labels_of(documents: Iterable[Document]) -> Iterator[Label | None]:
    return map(attrgetter("label"), documents)


def is_multi_label(documents: Iterable[Document]) -> bool:
    return any(isinstance(label, tuple) for label in set(labels_of(documents)))


def label_counts(documents: Iterable[Document]) -> Counter[str]:
    """How many documents have each name, in order of first appearance."""
    counts: Counter[str] = Counter()
    for label, size in Counter(labels_of(documents)).items():
        for name in names_in(label):
            counts[name] += size
    return counts
