"""Turning the arguments of the public functions into requests and rows."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike

from textgraph_tui.config.catalog import find_model
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
    VectorSettings,
)
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.errors import InputError

StrPath = str | PathLike[str]
# A known corpus's name or a path, as on the command line; or the documents, or just their texts.
Data = StrPath | Iterable[Document | str]


def make_request(
    data: str,
    model: str,
    settings: Mapping[str, Value] | None,
    *,
    reading: ReadSettings | None = None,
    graph: GraphSettings | None = None,
    protocol: ProtocolSettings | None = None,
    compute: ComputeSettings | None = None,
    vectors: StrPath | None = None,
    encoder: StrPath | None = None,
) -> TrainRequest:
    """From the arguments of `train`. The settings are checked as those of `--set` are."""
    spelled = {key: str(value) for key, value in (settings or {}).items() if value is not None}
    return TrainRequest(
        data,
        model,
        find_model(model).parse_settings(spelled),
        reading or ReadSettings(),
        graph or GraphSettings(),
        protocol or ProtocolSettings(),
        compute or ComputeSettings(),
        VectorSettings(str(vectors)) if vectors else VectorSettings(),
        EncoderSettings(str(encoder) if encoder else None),
    )


def name_or_rows(data: Data) -> str | Rows:
    """What a `Source` reads."""
    return str(data) if isinstance(data, str | PathLike) else as_rows(data)


def as_documents(items: Iterable[Document | str]) -> Iterator[Document]:
    """A bare text gets its position as its id."""
    # Iterating over these would give letters, or the names of columns.
    if isinstance(items, str | Mapping) or hasattr(items, "columns"):
        raise InputError(f"Give texts or documents in a list, not a {type(items).__name__}.")
    for number, item in enumerate(items):
        document = item if isinstance(item, Document) else Document(str(number), item)
        if not isinstance(document.text, str):
            raise InputError(f"Item {number} is a {type(document.text).__name__}, not a text.")
        yield document


def as_rows(items: Iterable[Document | str]) -> Rows:
    """As rows, documents in memory get the checks that a file's get."""
    for document in as_documents(items):
        split = document.split.title if isinstance(document.split, Split) else document.split
        row = document._asdict() | {"split": split}
        yield {key: _plain(value) for key, value in row.items()}


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each) for each in value]
    if isinstance(value, str | int | float | None):
        return value
    raise InputError(f"An id or a label cannot be {value!r}. Give text, or None for no label.")
