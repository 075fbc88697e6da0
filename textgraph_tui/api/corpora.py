"""Reading and checking corpora, and building, saving and loading their graphs."""

from pathlib import Path

from textgraph_tui.api.inputs import Data, StrPath, name_or_rows
from textgraph_tui.config.settings import (
    ClusterSettings,
    GraphSettings,
    ReadSettings,
    ThreadSettings,
)
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.source import Source
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.graphs import npz
from textgraph_tui.graphs.npz import NamedGraph
from textgraph_tui.pipeline.build import graph_of_source, source_of_texts
from textgraph_tui.pipeline.check import CorpusReport
from textgraph_tui.pipeline.check import check as check_corpus
from textgraph_tui.runs.outputs import check_output
from textgraph_tui.utils.paths import user_path


def read(
    data: Data, reading: ReadSettings | None = None, *, report: Listener = warn_of_notices
) -> list[Document]:
    """Read a corpus.

    Args:
        data: A file, a folder of classes, the name of a known corpus, a data frame or a dataset.
        reading: The format, encoding and columns, where they are not to be found automatically.
        report: Called with each event. By default, notices become warnings.

    Returns:
        The documents, in their source's order.
    """
    return Source(name_or_rows(data), reading or ReadSettings(), report).read()


def check(
    data: Data,
    reading: ReadSettings | None = None,
    graph: GraphSettings | None = None,
    *,
    report: Listener = warn_of_notices,
) -> CorpusReport:
    """Read a corpus as `train` would, and report its size, classes, splits and warnings.

    The arguments are those of `read`. `graph` chooses the tokeniser and the vocabulary.
    """
    reading, graph = reading or ReadSettings(), graph or GraphSettings()
    return check_corpus(name_or_rows(data), reading, graph, report)


def build_graph(
    data: Data,
    graph: GraphSettings | None = None,
    *,
    reading: ReadSettings | None = None,
    threads: int | None = None,
    cluster: ClusterSettings | None = None,
    report: Listener = warn_of_notices,
) -> NamedGraph:
    """Build the word-document graph that `textgraph build-graph` writes.

    Args:
        data: As for `read`, or the documents or texts themselves.
        graph: The tokeniser, vocabulary and edge weights.
        reading: As for `read`.
        threads: By default, every core.
        cluster: The Dask cluster that shares out a folder of shards.
        report: As for `read`.

    Returns:
        The adjacency matrix, with the ids and words of its nodes.
    """
    source = source_of_texts(name_or_rows(data), reading or ReadSettings(), report)
    threads, cluster = ThreadSettings(threads).thread_count, cluster or ClusterSettings()
    built, ids, words, _ = graph_of_source(
        source, graph or GraphSettings(), threads, cluster, report
    )
    return NamedGraph(built.adjacency, ids, words, built.weigher.settings)


def save_graph(graph: NamedGraph, path: StrPath, *, force: bool = False) -> None:
    """Write `graph` to `path` as an .npz file, atomically. `force` is as `--force`."""
    check_output(user_path(Path(path)), force=force)
    npz.save_graph(user_path(Path(path)), graph)


def load_graph(path: StrPath) -> NamedGraph:
    """Read the graph that `save_graph` or `textgraph build-graph` wrote to `path`."""
    return npz.load_graph(user_path(Path(path)))
