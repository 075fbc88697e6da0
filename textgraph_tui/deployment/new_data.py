"""Labelling a file or a pipe as a stream."""

import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, cast

from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import STANDARD_INPUT, ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.events import Listener, silent
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.training.fitted import BATCH_SIZE
from textgraph_tui.training.predictions import Prediction
from textgraph_tui.utils.batching import LineStream, batched

Labelled = list[tuple[Document, Prediction]]


@dataclass(frozen=True)
class PredictRequest:
    """How to read a file, and what each line of the output holds."""

    reading: ReadSettings = field(default_factory=ReadSettings)
    abstention: AbstentionSettings = field(default_factory=AbstentionSettings)
    top: int = 0
    novelty: bool = True
    keep_columns: bool = False
    links: str | None = None  # a file of links to the run's documents


def predict_file(
    model: StoredModel,
    name: str,
    request: PredictRequest,
    report: Listener = silent,
    id_prefix: str = "",
) -> Iterator[Labelled]:
    """Label a file, or `-` for standard input, a batch at a time.

    A batch of piped lines ends at the last that has arrived, so none waits for a later one.
    """
    stdin = (
        LineStream(cast(io.BufferedIOBase, sys.stdin.buffer)) if name == STANDARD_INPUT else None
    )
    documents = read_new_documents(
        name,
        request.reading,
        model.pipeline.reading,
        report,
        stdin=cast(IO[bytes] | None, stdin),
        id_prefix=id_prefix,
    )
    if request.links:
        yield predict_linked(model, documents, request.links, request, report)
        return
    for chunk in batched(documents, BATCH_SIZE, stdin.is_drained if stdin else None):
        predictions = model.predict(
            chunk, abstention=request.abstention, top=request.top, novelty=request.novelty
        )
        yield list(zip(chunk, predictions, strict=True))


def predict_linked(
    model: StoredModel,
    documents: Iterable[Document],
    links: str,
    request: PredictRequest,
    report: Listener = silent,
) -> Labelled:
    """Label documents whose links to the run's documents are in the file `links`, all at once."""
    documents = list(documents)
    predictions = model.predict(
        documents,
        abstention=request.abstention,
        top=request.top,
        novelty=request.novelty,
        links=model.read_links(links, [each.id for each in documents], report),
    )
    return list(zip(documents, predictions, strict=True))
