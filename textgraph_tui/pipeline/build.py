"""From a corpus to a graph file. Texts are streamed, and torch is never imported."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.vocabulary import RawTokens
from textgraph_tui.events import Progress, Report, ignore
from textgraph_tui.files import check_output
from textgraph_tui.graphs.builder import build_graph
from textgraph_tui.graphs.npz import save_graph
from textgraph_tui.settings import GraphSettings, ReadSettings


@dataclass(frozen=True)
class GraphReport:
    documents: int
    words: int
    tokens: int
    word_edges: int
    document_edges: int
    seconds: dict[str, float]


def build_graph_file(
    data: str,
    output: Path,
    reading: ReadSettings,
    settings: GraphSettings,
    threads: int,
    report: Report = ignore,
) -> GraphReport:
    started = time.perf_counter()
    source = Source(data, reading, report, roles=("text", "id"))
    check_output(output, source=source.path)
    settings = settings.resolved(source.preset)
    ids: list[str] = []

    def texts() -> Iterator[str]:
        for document in source:
            ids.append(document.id)
            yield document.text

    report(Progress(f"Reading {source.name}"))
    raw = RawTokens(texts(), settings.recipe, threads)
    vocabulary = raw.vocabulary(settings)
    tokens = raw.encode(vocabulary).tokens
    del raw
    graph = build_graph(tokens, settings, threads, report)
    report(Progress(f"Writing {output.name}"))
    save_graph(output, graph, ids, vocabulary.words)
    return GraphReport(
        documents=len(ids),
        words=len(vocabulary),
        tokens=len(tokens.ids),
        word_edges=graph.word_edges,
        document_edges=graph.document_edges,
        seconds={"word_edges": graph.word_edge_seconds, "total": time.perf_counter() - started},
    )
