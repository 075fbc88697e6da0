"""Validating a request, reading and encoding its corpus, and creating its model."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from textgraph_tui.config.ignored_flags import ignored_by_model
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus import checks
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.partition import partition
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source, checksum
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.corpus.text_pipeline import TextPipeline, columns_read
from textgraph_tui.events import Event, Listener, Notice, Progress
from textgraph_tui.models.base import Model, create_model
from textgraph_tui.nn.devices import choose_device, explaining_gpu_errors, fork_rng
from textgraph_tui.pipeline.encode import encode
from textgraph_tui.pipeline.encoders import (
    encoder_for,
    encoder_warnings,
    initial_state,
    resolve_encoder,
    with_encoder_details,
)
from textgraph_tui.pipeline.memory_check import check_memory_to_train
from textgraph_tui.pipeline.supervision import resolve_supervision
from textgraph_tui.pipeline.vectors import describe_vectors, pretrained_matrix, resolve_vectors
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.writer import library_versions
from textgraph_tui.utils.arrays import Floats


@dataclass
class Prepared:
    """A corpus that has been read and encoded, and a model that is ready to train on it."""

    record: RunRecord
    documents: list[Document]
    corpus: EncodedCorpus
    model: Model[Any]
    pretrained_vectors: Floats | None
    warnings: list[str]


@contextmanager
def prepare(request: TrainRequest, rows: Rows | None, report: Listener) -> Iterator[Prepared]:
    """Read `rows`, or else the request's data. Train inside the block, as `ready_model` says."""
    request.check_used_by([request.model])
    data = request.data if rows is None else rows
    notices: list[str] = []

    def note(event: Event) -> None:
        if isinstance(event, Notice):
            notices.append(event.text)
        report(event)

    classes = request.supervision.classes
    required = ("text",) if classes else ("text", "label")
    source = Source(data, request.reading, note, required=required, classes=classes)
    given = request
    request = replace(
        request,
        data=source.data,
        settings=request.model_settings,
        reading=source.settings,
        graph=request.graph_for(source.preset),
        protocol=request.protocol.resolved(is_benchmark=source.is_benchmark),
        words=resolve_vectors(request),
        encoder=resolve_encoder(request),
        supervision=resolve_supervision(request),
    )
    for warning in ignored_by_model(request):
        note(Notice(warning))
    report(Progress(f"Reading {source.name}"))
    originals = source.read()
    reading = request.reading.with_implied_hierarchy(each.label for each in originals)
    request = replace(request, reading=reading, markup=source.markup(originals, request.graph))
    documents = TextPipeline.of(request).documents(originals)
    texts = (document.text for document in documents)
    raw = RawTokens(texts, request.graph.recipe, request.compute.thread_count)
    if request.spec.min_count:
        request = replace(request, graph=given.graph_for(source.preset, raw.one_off_share()))
    report(Progress("Finding copies and drawing the splits"))
    # A fold's model would number the graph's nodes otherwise than the links do.
    refits = request.learns_drawn_test and not request.supervision.links
    parts = partition(
        source,
        documents,
        request.protocol.seed,
        raw,
        keeps_scarce_labels=request.model_settings.keeps_scarce_labels,
        refits=refits,
    )
    corpus, pretrained = encode(documents, raw, parts, request, note)
    del raw
    if request.encoder.encoder:
        request = replace(
            request, encoder=encoder_for(request, corpus.texts(corpus.in_graph), report)
        )
    # A run's texts go to its folder. Those of rows in memory stay with the caller.
    released = _bytes_of(documents) if rows is None else 0
    with ready_model(request, corpus, report, released) as model:
        record = RunRecord(
            request,
            corpus=source.name,
            checksum=checksum(originals),
            columns=columns_read(source.header, originals),
            device=model.context.device,
            created=datetime.now(UTC).isoformat(timespec="milliseconds"),
            versions=library_versions(),
            multi_label=corpus.label_space.is_multilabel,
            numbered_labels=source.numbered_labels,
            vectors=describe_vectors(request, corpus, pretrained),
        )
        warnings = [
            *checks.corpus_warnings(
                documents, replace(parts, splits=corpus.splits), corpus.descriptions
            ),
            *checks.hierarchy_warning(corpus.label_names, request.reading.hierarchy),
            *checks.wordless_warning(documents, corpus.tokens.lengths + corpus.unknown),
            *encoder_warnings(model.encoder_details),
        ]
        prepared = Prepared(
            with_encoder_details(
                replace(record, warnings=notices + warnings), model.encoder_details
            ),
            originals,
            corpus,
            model,
            pretrained_matrix(request, corpus, pretrained) if pretrained else None,
            warnings,
        )
        del originals, documents, corpus, pretrained  # so that the caller can free them
        yield prepared


def _bytes_of(documents: list[Document]) -> float:
    """Estimate the memory that storing the documents on disk will free, from a sample."""
    sample = documents[:: 1 + len(documents) // 1000]
    sizes = (sys.getsizeof(each) + sys.getsizeof(each.text) for each in sample)
    return len(documents) * sum(sizes) / len(sample)


@contextmanager
def ready_model(
    request: TrainRequest, corpus: EncodedCorpus, report: Listener, released: float = 0
) -> Iterator[Model[Any]]:
    """An untrained model. It seeds torch, whose random state is restored when the block ends.

    `released` is how many bytes the caller will free before it trains.
    """
    device = choose_device(request, report)
    report(Progress("Preparing the model"))
    state = initial_state(request, corpus)
    space, vocabulary = corpus.label_space, corpus.vocabulary
    model = create_model(request, corpus.classes, space, device, state, vocabulary)
    with fork_rng(request, device):
        with explaining_gpu_errors(request):
            if request.uses_torch:
                from textgraph_tui.nn.gradient import start_torch

                start_torch(model.context)  # weights that an encoder's files lack are drawn
            model.check_ready(corpus)
        check_memory_to_train(model, request, corpus, released)
        del corpus
        yield model
