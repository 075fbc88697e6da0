"""Texts, documents, dicts and frames that Python code passes in."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, TypeGuard

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.cells import is_missing
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.features import has_feature_tokens
from textgraph_tui.corpus.new_documents import missing_features_notice, read_new_documents
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, warn_of_notices

# Texts, Documents or dicts; a pandas, Polars or PyArrow frame; or a Hugging Face dataset.
InMemory = Iterable[Any]


def as_rows(data: InMemory) -> Rows:
    """Return the data as rows, which get the column finding and the checks that a file's get."""
    rows, items = _rows_or_items(data)
    return map(_row, _documents(items)) if rows is None else rows


def documents_to_predict(
    data: InMemory,
    trained: ReadSettings,
    reading: ReadSettings | None = None,
    report: Listener = warn_of_notices,
) -> Iterator[Document]:
    """Yield a document for each text or row, with the features that the model was trained with.

    Args:
        data: A bare text gets its position as its id.
        trained: How the model's training data was read.
        reading: A table's columns, where they differ from those.
        report: Told if features are missing.
    """
    rows, items = _rows_or_items(data)
    if rows is not None:
        yield from read_new_documents(rows, reading or ReadSettings(), trained, report)
        return
    features, is_told = trained.feature_column, False
    for document in _documents(items):
        if features:
            if not (document.columns or is_told or has_feature_tokens(document.text)):
                report(missing_features_notice(features))
                is_told = True
            document = document.with_features(features)
        yield document


def are_plain_texts(data: InMemory, trained: ReadSettings) -> TypeGuard[list[str]]:
    """Whether `documents_to_predict` would only number these."""
    return isinstance(data, list) and not trained.feature_column and set(map(type, data)) <= {str}


def check_is_collection(data: InMemory) -> None:
    """Refuse a single text, which would be taken letter by letter."""
    if isinstance(data, str):
        raise InputError("Several texts are expected. Put this one in a list.")


def _rows_or_items(data: InMemory) -> tuple[Rows | None, Iterable[Any]]:
    check_is_collection(data)
    if not isinstance(data, list | tuple | Iterator):
        from textgraph_tui.corpus.readers.frames import frame_rows  # narwhals is slow to import

        if (rows := frame_rows(data)) is not None:
            return rows, ()
    # Iterating over these would give the names of columns.
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        raise InputError(
            f"Give texts or documents in a list, or a data frame, not a {type(data).__name__}."
        )
    first = list(islice(items := iter(data), 1))
    if first and isinstance(first[0], dict):
        return chain(first, items), ()
    return None, chain(first, items)


def _documents(items: Iterable[Any]) -> Iterator[Document]:
    for number, item in enumerate(items):
        document = item if isinstance(item, Document) else Document(str(number), item)
        if not isinstance(document.text, str):
            raise InputError(f"Item {number} is a {type(document.text).__name__}, not a text.")
        yield document


def _row(document: Document) -> dict[str, object]:
    """The document as a table's row.

    Python callers may give any number as an id, a set as a label, or a split's name.
    """
    split = document.split.title if isinstance(document.split, Split) else document.split
    own = {"id": _plain(document.id), "label": _plain(document.label), "split": split}
    return dict(document._replace(split=None).row()) | own


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each) for each in value]
    if isinstance(value, str | int | float | None):
        return value
    if is_missing(value):
        return None
    raise InputError(f"An id or a label cannot be {value!r}. Give text, or None for no label.")
