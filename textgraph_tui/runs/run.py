"""A trained run, read back. Each file is read when it is first needed."""

import shlex
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.thresholds import Thresholds
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.markup.visible import visible_text
from textgraph_tui.errors import InputError
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.arrays import Migration, load_arrays, save_arrays
from textgraph_tui.runs.folders import can_resume, find_run, is_run
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.runs.stored_corpus import DocumentStore, open_corpus
from textgraph_tui.training.corpus_predictions import CorpusPredictions
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.display import quoted


class Run:
    """A run's folder, with its `record`, `documents` and stored predictions."""

    def __init__(self, name: str | Path) -> None:
        self.folder = find_run(name)
        self.record = RunRecord.load(self.folder)
        if not self.record.has_model:
            reason = {
                Status.RUNNING: "It is still training: wait for it to end.",
                Status.STOPPED: "It was stopped before it had saved one.",
            }.get(self.record.status, f"It failed. {self.record.cause}")
            if self.record.status is not Status.RUNNING and can_resume(self.folder):
                reason += f" To go on: textgraph train --resume {shlex.quote(str(self.folder))}"
            raise InputError(f"The run {name} has no model. {reason}")

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    def has_arrays(self, name: str) -> bool:
        return (self.folder / name).exists()

    def arrays(self, name: str) -> Arrays:
        """Load one of the run's safetensors files, checked against the record."""
        migration: Migration = migrations.weights
        if name == layout.PREDICTIONS:
            migration = partial(migrations.predictions, self.folder)
        return load_arrays(self.folder / name, self.record.file_checksums.get(name), migration)

    def visible_text(self, text: str) -> str:
        """A document's text as a person sees it, without any markup that the model leaves out."""
        return visible_text(text, self.record.request.markup)

    def save_cache(self, name: str, arrays: Arrays) -> None:
        """Keep arrays that can be computed again, unless the run is read-only or deleted."""
        if is_run(self.folder):
            with suppress(OSError):
                save_arrays(self.folder / name, arrays)

    @cached_property
    def corpus(self) -> EncodedCorpus:
        return self._stored[0]

    @cached_property
    def learnt_corpus(self) -> EncodedCorpus:
        """The corpus as the run's model last learnt it: a drawn test split may have trained too."""
        return self.corpus.with_test_learnt() if self.record.learnt_test else self.corpus

    @cached_property
    def documents(self) -> DocumentStore:
        self.check_has_documents()
        return self._stored[1]

    @cached_property
    def _stored(self) -> tuple[EncodedCorpus, DocumentStore]:
        return open_corpus(self.folder, self.record.request)

    def check_has_documents(self) -> None:
        if not self.corpus.ids:
            raise InputError(
                f"The run {self.name} has no documents, since it was saved from a pickled "
                "estimator, which holds no training text. Call `save` before pickling."
            )

    @property
    def probabilities(self) -> NDArray[np.float32]:
        """The stored probabilities, documents by classes, which the scores were computed from."""
        return self.predictions.probabilities

    @property
    def chosen(self) -> Decisions | None:
        """Documents by classes: the labels that a multi-label run gave."""
        return self.predictions.chosen if self.record.multi_label else None

    @cached_property
    def thresholds(self) -> Thresholds | None:
        if not self.record.multi_label:
            return None
        with layout.reading(self.folder / layout.THRESHOLDS) as path:
            return msgspec.json.decode(path.read_bytes(), type=Thresholds)

    @cached_property
    def synonyms(self) -> dict[str, str]:
        """Each word's replacement. It is empty unless the model uses synonym replacement."""
        if self.record.added_words is None:
            return {}
        with layout.reading(self.folder / layout.SYNONYMS) as path:
            return msgspec.json.decode(path.read_bytes(), type=dict[str, str])

    @cached_property
    def predictions(self) -> CorpusPredictions:
        arrays = self.arrays(layout.PREDICTIONS)
        with layout.reading(self.folder / layout.PREDICTIONS):
            return CorpusPredictions.restore(arrays)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {identifier: position for position, identifier in enumerate(self.corpus.ids)}

    def position_of(self, identifier: str) -> int:
        self.check_has_documents()
        if identifier not in self.positions:
            raise InputError(
                f"The run has no document {quoted(identifier)}. Its ids look like "
                f"{quoted(self.corpus.ids[0])}; `textgraph documents` lists them."
            )
        return self.positions[identifier]
