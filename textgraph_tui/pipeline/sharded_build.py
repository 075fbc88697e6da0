"""Building one machine's graph from a folder of shards, on a Dask cluster.

Each shard is read twice: to count its words, and then, with the whole corpus's vocabulary, for its
documents' edges and its word pairs. Only counts and edges travel, and the client sums them.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from textgraph_tui.config.settings import ClusterSettings, GraphSettings, Markup
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.markup.visible import SAMPLE_SIZE, sampling_step, visible_text
from textgraph_tui.corpus.readers.annotation_tools import tool_of
from textgraph_tui.corpus.readers.columns import ColumnFinder, Schema, find_id_column
from textgraph_tui.corpus.readers.records import Block, Row, first_row
from textgraph_tui.corpus.readers.row_reader import ColumnsMet, RowReader
from textgraph_tui.corpus.readers.table_folders import in_reading_order, read_table, tables_in
from textgraph_tui.corpus.source import Source, repeated_id
from textgraph_tui.corpus.text.native_tokenizer import count_words
from textgraph_tui.corpus.text.vocabulary import RawTokens, Vocabulary, rank_words
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.graphs.builder import (
    Cooccurrences,
    CorpusGraph,
    EdgeWeigher,
    document_frequency,
    graph_of_counts,
)
from textgraph_tui.graphs.sizes import ENTRY_BYTES
from textgraph_tui.pipeline.cluster import connect, map_in_order
from textgraph_tui.utils.system_memory import require_memory

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")


@dataclass(frozen=True)
class ShardReader:
    """One table of the folder, and how to read it."""

    folder: Path
    path: Path
    finder: ColumnFinder
    settings: GraphSettings
    markup: Markup | None
    first: int = 0  # its first document's position in the corpus

    @property
    def name(self) -> str:
        return self.path.relative_to(self.folder).as_posix()

    def read(self, report: Listener) -> tuple[list[Document], RawTokens, ColumnsMet]:
        if not self.path.exists():
            raise InputError(f"A worker cannot see {self.path}. Give them all the same paths.")
        items = read_table(self.folder, self.path, self.finder)
        reader = RowReader(self.finder, report, is_partial=True)
        documents = list(chain.from_iterable(reader.batches(items, self.first)))
        texts = (visible_text(each.text, self.markup) for each in documents)
        return documents, RawTokens(texts, self.settings.recipe), reader.met


class WordCounts(NamedTuple):
    documents: int
    words: list[str]
    counts: NDArray[np.int64]  # two rows: of each word's tokens, and of its documents
    columns: ColumnsMet


class ShardEdges(NamedTuple):
    ids: list[str]
    columns: list[Mapping[str, str]]  # of each document, if any could hold the ids
    sample: list[Document]
    to_words: csr_array
    pairs: Cooccurrences


def build_on_cluster(
    source: Source,
    settings: GraphSettings,
    cluster: ClusterSettings,
    threads: int,
    report: Listener,
) -> CorpusGraph:
    """The graph of a folder of tables, which every worker sees under the same path."""
    folder, tables = _tables(source, cluster)
    markup = source.markup(list(islice(source, SAMPLE_SIZE)), settings)
    shards = [ShardReader(folder, path, source.finder, settings, markup) for path in tables]
    report(Progress("Reaching the cluster"))
    with connect(cluster) as client:
        built, sample = _build(client, source, shards, threads, report)
        if not markup and (markup := source.markup(sample, settings)):  # it began later
            del built
            shards = [replace(each, markup=markup) for each in shards]
            built, _ = _build(client, source, shards, threads, report)
    return built


def _tables(source: Source, cluster: ClusterSettings) -> tuple[Path, list[Path]]:
    folder, finder, flag = Path(source.data), source.finder, cluster.arguments()[0]
    if source.settings.files or not (folder.is_dir() and (tables := tables_in(folder, finder))):
        raise InputError(
            f"{flag} shares out one folder of Parquet, JSON Lines or CSV files, and {source.name} "
            "is not one. Drop it, or split the data into such files."
        )
    tables = in_reading_order(folder, tables, finder.source)
    rows = (each for each in read_table(folder, tables[0], finder) if isinstance(each, Row | Block))
    if any(tool_of(first_row(each), finder) for each in islice(rows, 1)):
        raise InputError(
            f"{source.name} is a labelling tool's export, whose files may share texts. Drop {flag}."
        )
    return folder, tables


def _build(
    client: "Client", source: Source, shards: list[ShardReader], threads: int, report: Listener
) -> tuple[CorpusGraph, list[Document]]:
    """The graph, and an evenly spaced sample of its documents."""
    settings = shards[0].settings
    counted = map_in_order(client, _count_words, shards, report)
    sizes, words, counts, met = _summed_words(_reporting(counted, len(shards), "words", report))
    reader = RowReader(source.finder, report)
    reader.check_parts(met)
    ranked = rank_words(words, counts[0], settings)
    vocabulary = Vocabulary([words[at] for at in ranked.tolist()], settings.recipe)
    tokens, frequency = int(counts[0, ranked].sum()), counts[1, ranked]
    weigher = EdgeWeigher.of_counts(settings, frequency, sum(sizes), tokens)
    del words, counts

    firsts = np.cumsum([0, *sizes[:-1]]).tolist()
    shards = [replace(each, first=first) for each, first in zip(shards, firsts, strict=True)]
    shared = vocabulary, weigher, sampling_step(sum(sizes))
    ids, columns, sample, to_words, pairs = [], [], [], [], _Sum()
    results = map_in_order(client, _count_pairs, shards, silent, *shared)
    for part, size in zip(_reporting(results, len(shards), "pairs", report), sizes, strict=True):
        if len(part.ids) != size:
            raise InputError(f"{source.name} changed while it was read. Try again.")
        ids += part.ids
        columns += part.columns or [{}] * size
        sample += part.sample
        to_words.append(part.to_words)
        pairs.add(part.pairs)

    ids = _checked_ids(source, reader.schema, ids, columns)
    report(Progress("Assembling the graph"))
    edges, total = vstack(to_words, "csr"), pairs.total()
    del to_words, columns, pairs
    require_memory(4 * ENTRY_BYTES * edges.nnz + 3 * ENTRY_BYTES * total.pairs.nnz)
    graph = graph_of_counts(edges, total, weigher, threads)
    return CorpusGraph(graph, ids, vocabulary.words, tokens), sample


def _count_words(shard: ShardReader, report: Listener) -> WordCounts:
    documents, raw, met = shard.read(report)
    counts = np.stack([count_words(raw.tokens) * ~raw.is_stopped, document_frequency(raw.tokens)])
    return WordCounts(len(documents), raw.words, counts, met)


def _count_pairs(
    shard: ShardReader, report: Listener, vocabulary: Vocabulary, weigher: EdgeWeigher, step: int
) -> ShardEdges:
    documents, raw, _ = shard.read(report)
    tokens = raw.encode(vocabulary).tokens
    return ShardEdges(
        [each.id for each in documents],
        [each.columns for each in documents] if documents and documents[0].columns else [],
        documents[-shard.first % step :: step],
        weigher.edges(tokens),
        Cooccurrences.count(tokens, shard.settings),
    )


def _summed_words(
    parts: Iterable[WordCounts],
) -> tuple[list[int], list[str], NDArray[np.int64], list[ColumnsMet]]:
    """Each shard's number of documents, the corpus's words, their counts, and the columns."""
    sizes, numbers, total, met = [], dict[str, int](), np.zeros((2, 0), np.int64), []
    for documents, words, counts, columns in parts:
        sizes.append(documents)
        met.append(columns)
        positions = [numbers.setdefault(word, len(numbers)) for word in words]
        total = np.pad(total, [(0, 0), (0, len(numbers) - total.shape[1])])
        total[:, positions] += counts
    return sizes, list(numbers), total, met


class _Sum:
    """Adds counts of like size, as a merge sort does, so that no pair is copied once a shard."""

    def __init__(self) -> None:
        self._parts: list[Cooccurrences] = []

    def add(self, counts: Cooccurrences) -> None:
        while self._parts and self._parts[-1].pairs.nnz <= 2 * counts.pairs.nnz:
            counts += self._parts.pop()
        self._parts.append(counts)

    def total(self) -> Cooccurrences:
        return sum(reversed(self._parts[:-1]), self._parts[-1])


def _checked_ids(
    source: Source, schema: Schema, ids: list[str], columns: list[Mapping[str, str]]
) -> list[str]:
    """The ids that one machine would read: a column may serve if it is distinct in every shard."""
    finder = source.finder
    if finder.chosen("id") is None and "id" not in schema.columns:
        documents = (Document("", "").with_columns(each) for each in columns)
        if column := find_id_column(next(documents), documents, finder.settings.named_columns):
            return [each[column].strip() for each in columns]
    if len(set(ids)) < len(ids):
        raise repeated_id(ids, source.name)
    return ids


def _reporting(results: Iterable[T], count: int, what: str, report: Listener) -> Iterator[T]:
    for done, result in enumerate(results, start=1):
        report(Progress(f"Counting {what}: {done} of {count} shards", done / count))
        yield result
