"""A saved run's model, ready to label text."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.errors import InputError
from textgraph_tui.events import Report, warn_of_notices
from textgraph_tui.labels.names import Label, names_in, shown
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.models.base import Model, create_model
from textgraph_tui.nn.devices import choose_device, explaining_gpu_errors
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays
from textgraph_tui.runs.run import Run

BATCH_SIZE = 1024


@dataclass(frozen=True)
class Prediction:
    id: str
    label: str  # several are joined, for showing
    probability: float  # of the label, or of the whole set
    known_words: int  # with none, the label owes nothing to the text
    labels: tuple[str, ...]


class Classifier:
    def __init__(
        self, run: Run, compute: ComputeSettings | None = None, report: Report = warn_of_notices
    ) -> None:
        self.run = run
        self.classes = run.corpus.label_names[: run.corpus.classes]
        self._request = replace(run.record.request, compute=compute or ComputeSettings())
        self._device = choose_device(self._request, report)
        self.model = self._load(layout.WEIGHTS)

    def model_of(self, position: int) -> Model[Any]:
        """The weights that gave one of the run's documents its stored prediction."""
        is_validation = self.run.corpus.splits[position] == Split.VALIDATION
        return self._validation_model if is_validation else self.model

    def encode(self, texts: Iterable[str]) -> Batch:
        if isinstance(texts, str):
            raise InputError("Several texts are expected. Put this one in a list.")
        texts = list(texts)
        return Batch.new(self.run.corpus.vocabulary.encode(texts).tokens, texts)

    def probabilities(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """Texts by `classes`."""
        return self.probabilities_of(self.encode(texts))

    def predict(
        self, documents: Iterable[Document], batch_size: int = BATCH_SIZE
    ) -> Iterator[Prediction]:
        """One prediction for each document, in order, holding one batch at a time."""
        remaining = iter(documents)
        while chunk := list(islice(remaining, batch_size)):
            batch = self.encode(document.text for document in chunk)
            decisions = self.decide(self.probabilities_of(batch))
            for document, (label, probability), known in zip(
                chunk, decisions, batch.tokens.lengths.tolist(), strict=True
            ):
                yield Prediction(document.id, shown(label), probability, known, names_in(label))

    def decide(
        self, probabilities: NDArray[np.float32], chosen: Chosen | None = None
    ) -> list[tuple[Label, float]]:
        """Each text's answer, unless that is `chosen` already, and the answer's probability."""
        labels: list[Label]
        if thresholds := self.run.thresholds:
            chosen = thresholds.choose(probabilities) if chosen is None else chosen
            labels = [tuple(compress(self.classes, row)) for row in chosen.tolist()]
            confidence = self.run.corpus.label_space.likelihood(probabilities, chosen)
        else:
            labels = [self.classes[at] for at in probabilities.argmax(axis=1).tolist()]
            confidence = probabilities.max(axis=1)
        return list(zip(labels, confidence.tolist(), strict=True))

    def probabilities_of(self, batch: Batch) -> NDArray[np.float32]:
        threads = self._request.compute.threads
        limit = threadpool_limits(threads) if threads else nullcontext()
        with limit, explaining_gpu_errors(self._request):
            return self.model.probabilities(batch)

    @cached_property
    def _validation_model(self) -> Model[Any]:
        was_refitted = (self.run.folder / layout.VALIDATION_WEIGHTS).exists()
        return self._load(layout.VALIDATION_WEIGHTS) if was_refitted else self.model

    def _load(self, name: str) -> Model[Any]:
        model = create_model(self._request, self.run.corpus, self._device)
        with explaining_gpu_errors(self._request), layout.reading(self.run.folder / name) as path:
            model.load_state_dict(load_arrays(path))
        return model
