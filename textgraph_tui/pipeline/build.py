"""From a corpus to a graph file. Texts are streamed, and torch is never imported."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path

from textgraph_tui.config.ignored_flags import ignored_by_graph
from textgraph_tui.config.settings import GraphSettings, Markup, ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.markup.visible import SAMPLE_SIZE, Spread, visible_documents
from textgraph_tui.corpus.readers.records import BLOCK_ROWS
from textgraph_tui.corpus.source import Source, files_read
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import RawTokens, Vocabulary
from textgraph_tui.events import Listener, Notice, Progress, silent
from textgraph_tui.graphs.builder import Graph, build_graph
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
    report: Listener = silent,
    force: bool = False,
) -> GraphReport:
    started = time.perf_counter()
    source = Source(data, reading, report, roles=("text", "id"), keeps_columns=False)
    check_output(output, files_read(data, reading), force=force)
    if output.suffix.lower() in _OTHER_FORMATS:
        report(
            Notice(f"{output} will be a .npz file despite its name. See: textgraph export-graph")
        )
    settings = settings.resolved(source.preset)
    ids: list[str] = []
    spread = Spread()

    def texts(batches: Iterable[list[Document]], markup: Markup | None) -> Iterator[Iterable[str]]:
        ids.clear()
        for batch in batches:
            spread.add(batch)
            ids.extend(map(attrgetter("id"), batch))
            yield map(attrgetter("text"), visible_documents(batch, markup))

    report(Progress(f"Reading {source.name}"))
    batches = source.batches()
    first = list(islice(batches, None if source.is_pipe else 1 + SAMPLE_SIZE // BLOCK_ROWS))
    markup = source.markup(list(chain.from_iterable(first)), settings)
    stream = chain.from_iterable(texts(chain(first, batches), markup))
    del first
    graph, vocabulary, tokens = graph_of_texts(stream, settings, threads, report)
    if not markup and (markup := source.markup(spread.documents, settings)):  # it began later
        del graph, vocabulary, tokens
        stream = chain.from_iterable(texts(source.batches(), markup))
        graph, vocabulary, tokens = graph_of_texts(stream, settings, threads, report)
    report(Progress(f"Writing {output.name}"))
    write_graph(output, graph.arrays, ids, vocabulary.words, settings)
    return GraphReport(
        documents=len(ids),
        words=len(vocabulary),
        tokens=len(tokens.ids),
        word_edges=graph.word_edges,
        document_edges=graph.document_edges,
        seconds={"word_edges": graph.word_edge_seconds, "total": time.perf_counter() - started},
    )


def graph_of_texts(
    texts: Iterable[str], settings: GraphSettings, threads: int, report: Listener
) -> tuple[Graph, Vocabulary, Tokens]:
    for warning in ignored_by_graph(settings):
        report(Notice(warning))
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
