"""A graph with its nodes' ids, labels and splits, from a corpus, a run or a graph file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from scipy.sparse import csr_array

from textgraph_tui.classification.labels import Label
from textgraph_tui.config.ignored_flags import ignored_by_graph
from textgraph_tui.config.settings import GraphSettings, ReadSettings
from textgraph_tui.corpus.documents import Document, Split, label_counts
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.corpus.markup.visible import visible_documents
from textgraph_tui.corpus.partition import partition
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, Progress
from textgraph_tui.graphs.npz import load_graph
from textgraph_tui.pipeline.build import graph_of_texts, graph_within_memory
from textgraph_tui.runs.folders import is_run, runs_folder
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.paths import user_path

NODE_COLUMNS = ("index", "kind", "name", "split", "label")
Node = tuple[int, str, str, str | None, Label | None]


@dataclass(frozen=True)
class LabelledGraph:
    name: str
    adjacency: csr_array  # documents, then words
    documents: list[Document]  # without their texts
    words: list[str]
    settings: GraphSettings
    tokens: Tokens | None = None  # a graph file has neither these nor labels

    @property
    def classes(self) -> list[str]:
        return sorted(label_counts(self.documents))

    def nodes(self) -> Iterator[Node]:
        """Yield a row of `NODE_COLUMNS` for each document, then for each word."""
        for index, each in enumerate(self.documents):
            yield index, "document", each.id, each.split_title, each.label
        for index, word in enumerate(self.words, start=len(self.documents)):
            yield index, "word", word, None, None

    @classmethod
    def of(
        cls,
        source: str,
        reading: ReadSettings,
        settings: GraphSettings,
        seed: int,
        threads: int,
        report: Listener,
    ) -> Self:
        """Load or build the graph of `source`: a corpus, a run or an .npz file."""
        path = user_path(source)
        is_corpus = source.lower() in known_corpora()
        is_stored = is_run(path) or (not path.exists() and is_run(runs_folder() / source))
        if is_corpus or not (is_stored or path.suffix.lower() == ".npz"):
            return cls._of_corpus(Source(source, reading, report), settings, seed, threads, report)
        if flags := reading.arguments() + settings.arguments():
            raise InputError(f"{source} has its own graph. Drop {flags[0]}, or give the corpus.")
        return cls._of_run(Run(source), threads, report) if is_stored else cls._of_file(path)

    @classmethod
    def _of_corpus(
        cls, source: Source, settings: GraphSettings, seed: int, threads: int, report: Listener
    ) -> Self:
        report(Progress(f"Reading {source.name}"))
        documents, settings = source.read(), settings.resolved(source.preset)
        documents = visible_documents(documents, source.markup(documents, settings))
        for warning in ignored_by_graph(settings):
            report(Notice(warning))
        graph, vocabulary, tokens = graph_of_texts(
            (each.text for each in documents), settings, threads, report
        )
        splits = partition(source, documents, seed).splits
        documents = [
            each._replace(text="", split=Split(split))
            for each, split in zip(documents, splits.tolist(), strict=True)
        ]
        return cls(source.name, graph.adjacency, documents, vocabulary.words, settings, tokens)

    @classmethod
    def _of_run(cls, run: Run, threads: int, report: Listener) -> Self:
        corpus, settings = run.corpus, run.record.request.graph
        tokens, documents = corpus.tokens.select(corpus.in_graph), []
        positions = corpus.in_graph.tolist()
        for at, stored in zip(positions, run.documents.select(positions), strict=True):
            split = Split(corpus.splits[at])
            label = None if split is Split.UNLABELLED else corpus.distinct_labels[corpus.labels[at]]
            documents.append(stored._replace(text="", label=label, split=split))
        adjacency = graph_within_memory(tokens, settings, threads, report).adjacency
        return cls(
            run.record.corpus, adjacency, documents, corpus.vocabulary.words, settings, tokens
        )

    @classmethod
    def _of_file(cls, path: Path) -> Self:
        stored = load_graph(path)
        documents = [Document(identifier, "") for identifier in stored.ids]
        return cls(path.name, stored.adjacency, documents, stored.words, stored.settings)
