"""textgraph from Python. docs/python.md has examples."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from textgraph_tui.config.catalog import DEFAULT_MODEL, find_model
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
    ThreadSettings,
    VectorSettings,
)
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError
from textgraph_tui.events import Report, warn_of_notices
from textgraph_tui.graphs import npz
from textgraph_tui.graphs.npz import NamedGraph
from textgraph_tui.pipeline import train as training
from textgraph_tui.pipeline.build import graph_of_texts
from textgraph_tui.runs.classifier import Classifier, Prediction
from textgraph_tui.runs.record import Status
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.files import check_output
from textgraph_tui.utils.paths import user_path

Place = str | PathLike[str]
# A known corpus's name or a path, as on the command line; or the documents, or just their texts.
Data = Place | Iterable[Document | str]


def read(
    data: Place, reading: ReadSettings | None = None, *, report: Report = warn_of_notices
) -> list[Document]:
    """The documents of a file, a folder or a known corpus."""
    return Source(str(data), reading or ReadSettings(), report).read()


def build_graph(
    data: Data,
    graph: GraphSettings | None = None,
    *,
    reading: ReadSettings | None = None,
    threads: int | None = None,
    report: Report = warn_of_notices,
) -> NamedGraph:
    """The word-document graph that `textgraph build-graph` writes."""
    with _named(data) as name:
        source = Source(name, reading or ReadSettings(), report, roles=("text", "id"))
        documents = list(source)
    settings = (graph or GraphSettings()).resolved(source.preset)
    built, vocabulary, _ = graph_of_texts(
        (each.text for each in documents), settings, ThreadSettings(threads).thread_count, report
    )
    return NamedGraph(built.adjacency, [each.id for each in documents], vocabulary.words, settings)


def save_graph(graph: NamedGraph, path: Place) -> None:
    check_output(user_path(Path(path)))
    npz.save_graph(user_path(Path(path)), graph)


def load_graph(path: Place) -> NamedGraph:
    return npz.load_graph(user_path(Path(path)))


def train(
    data: Data,
    model: str = DEFAULT_MODEL,
    settings: Mapping[str, Value] | None = None,
    *,
    output: Place | None = None,
    reading: ReadSettings | None = None,
    graph: GraphSettings | None = None,
    protocol: ProtocolSettings | None = None,
    compute: ComputeSettings | None = None,
    vectors: Place | None = None,
    encoder: Place | None = None,
    report: Report = warn_of_notices,
) -> Classifier:
    """Train, score and save a run, by default among your others. `settings` are those of `--set`.

    Ctrl-C saves the best weights so far, and is then passed on.
    """
    spelled = {key: str(value) for key, value in (settings or {}).items() if value is not None}
    with _named(data) as name:
        request = TrainRequest(
            name,
            model,
            find_model(model).parse_settings(spelled),
            reading or ReadSettings(),
            graph or GraphSettings(),
            protocol or ProtocolSettings(),
            compute or ComputeSettings(),
            VectorSettings(str(vectors)) if vectors else VectorSettings(),
            EncoderSettings(str(encoder) if encoder else None),
        )
        folder, record = training.train(
            request, user_path(Path(output)) if output else None, report
        )
    if record.status is Status.STOPPED:
        raise KeyboardInterrupt
    return load(folder, compute)


def load(run: Place, compute: ComputeSettings | None = None) -> Classifier:
    """A run, by its folder or its name in `textgraph runs`. Its scores are in `.run.record`."""
    return Classifier(Run(Path(run)), compute)


def predict(run: Classifier | Place, texts: Iterable[Document | str]) -> list[Prediction]:
    """A label for each text, in order."""
    documents = list(_documents(texts))
    return list((run if isinstance(run, Classifier) else load(run)).predict(documents))


def _documents(items: Iterable[Document | str]) -> Iterator[Document]:
    # Iterating over these would give letters, or the names of columns.
    if isinstance(items, str | Mapping) or hasattr(items, "columns"):
        raise InputError(f"Give texts or documents in a list, not a {type(items).__name__}.")
    for number, item in enumerate(items):
        document = item if isinstance(item, Document) else Document(str(number), item)
        if not isinstance(document.text, str):
            raise InputError(f"Item {number} is a {type(document.text).__name__}, not a text.")
        yield document


@contextmanager
def _named(data: Data) -> Iterator[str]:
    """Documents in memory go through a file, and so through the checks that every corpus gets."""
    if isinstance(data, str | PathLike):
        yield str(data)
        return
    with tempfile.TemporaryDirectory(prefix="textgraph-") as folder:
        path = Path(folder, "documents.jsonl")
        with path.open("w", encoding="ascii") as file:
            for document in _documents(data):
                split = (
                    document.split.title if isinstance(document.split, Split) else document.split
                )
                file.write(json.dumps(document._asdict() | {"split": split}, default=_plain) + "\n")
        yield str(path)


def _plain(value: object) -> object:
    if isinstance(value, set | frozenset):
        return list(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    raise InputError(f"An id or a label cannot be {value!r}. Give text, or None for no label.")
