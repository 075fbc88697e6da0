"""From a corpus to a graph file. Texts are streamed, and torch is never imported."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from pathlib import Path

from textgraph_tui.config.ignored_flags import ignored_by_graph
from textgraph_tui.config.settings import (
    IN_MEMORY,
    ClusterSettings,
    GraphSettings,
    Markup,
    ReadSettings,
)
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.markup.visible import SAMPLE_SIZE, Spread, visible_documents
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source, files_read
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import RawTokens, Vocabulary
from textgraph_tui.events import Listener, Notice, Progress, silent
from textgraph_tui.graphs.builder import CorpusGraph, Graph, build_graph
from textgraph_tui.graphs.npz import write_graph
from textgraph_tui.pipeline.memory_check import check_memory
from textgraph_tui.runs.outputs import check_output

_OTHER_FORMATS = (".mtx", ".graphml", ".pt", ".tsv", ".csv")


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
    cluster: ClusterSettings,
    report: Listener = silent,
    force: bool = False,
) -> GraphReport:
    started = time.perf_counter()
    source = source_of_texts(data, reading, report)
    check_output(output, files_read(data, reading), force=force)
    if output.suffix.lower() in _OTHER_FORMATS:
        report(
            Notice(f"{output} will be a .npz file despite its name. See: textgraph export-graph")
        )
    graph, ids, words, tokens = graph_of_source(source, settings, threads, cluster, report)
    report(Progress(f"Writing {output.name}"))
    write_graph(output, graph.arrays, ids, words, graph.weigher.settings)
    return GraphReport(
        documents=len(ids),
        words=len(words),
        tokens=tokens,
        word_edges=graph.word_edges,
        document_edges=graph.document_edges,
        seconds={"word_edges": graph.word_edge_seconds, "total": time.perf_counter() - started},
    )


def source_of_texts(data: str | Rows, reading: ReadSettings, report: Listener) -> Source:
    """A corpus of which only the texts and ids are read, so that it can be streamed."""
    return Source(data, reading, report, roles=("text", "id"), keeps_columns=False)


def graph_of_source(
    source: Source,
    settings: GraphSettings,
    threads: int,
    cluster: ClusterSettings,
    report: Listener,
) -> CorpusGraph:
    """Build a corpus's graph, here or on the cluster."""
    settings = settings.resolved(source.preset)
    for warning in ignored_by_graph(settings):
        report(Notice(warning))
    report(Progress(f"Reading {source.name}"))
    if cluster.changed():
        from textgraph_tui.pipeline.sharded_build import build_on_cluster

        return build_on_cluster(source, settings, cluster, threads, report)

    def build(batches: Iterable[list[Document]], markup: Markup | None) -> CorpusGraph:
        ids: list[str] = []

        def texts(batch: list[Document]) -> Iterable[str]:
            spread.add(batch)
            ids.extend(map(attrgetter("id"), batch))
            return map(attrgetter("text"), visible_documents(batch, markup))

        stream = chain.from_iterable(map(texts, batches))
        graph, vocabulary, tokens = graph_of_texts(stream, settings, threads, report)
        return CorpusGraph(graph, ids, vocabulary.words, len(tokens.ids))

    batches, spread = source.batches(), Spread()
    is_read_once = source.is_pipe or source.data == IN_MEMORY
    first: list[Document] = []
    for batch in batches:
        first += batch
        if len(first) >= SAMPLE_SIZE and not is_read_once:
            break
    markup = source.markup(first if is_read_once else first[:SAMPLE_SIZE], settings)
    built = build(chain([first], batches), markup)
    if not (markup or is_read_once) and (markup := source.markup(spread.documents, settings)):
        del built  # the markup began later
        built = build(source.batches(), markup)
    return built


def graph_of_texts(
    texts: Iterable[str], settings: GraphSettings, threads: int, report: Listener
) -> tuple[Graph, Vocabulary, Tokens]:
    raw = RawTokens(texts, settings.recipe, threads)
    vocabulary = raw.vocabulary(settings)
    tokens = raw.encode(vocabulary).tokens
    del raw
    return graph_within_memory(tokens, settings, threads, report), vocabulary, tokens


def graph_within_memory(
    tokens: Tokens, settings: GraphSettings, threads: int, report: Listener
) -> Graph:
    check_memory(tokens, settings, threads, lambda size: size.bytes_to_build)
    return build_graph(tokens, settings, threads, report)
