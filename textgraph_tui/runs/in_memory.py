"""A run that has no folder yet, and the part of it that an estimator's pickle keeps."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import safetensors.numpy

from textgraph_tui.classification.thresholds import Thresholds
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.features.privacy import with_private_words
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.arrays import save_arrays
from textgraph_tui.runs.journal import Entry, curves_in
from textgraph_tui.runs.model_card import ModelCard
from textgraph_tui.runs.model_file import ModelContents
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.stored_corpus import save_corpus
from textgraph_tui.runs.writer import array_files, json_files
from textgraph_tui.training.fit import FitResult
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.files import json_bytes, new_folder, write_bytes


@dataclass(frozen=True)
class UnsavedRun:
    """The files of a run, by name. `corpus` is None if its files are among the others."""

    files: Mapping[str, bytes]
    array_files: Mapping[str, Arrays] = field(default_factory=dict)
    corpus: EncodedCorpus | None = None
    documents: Sequence[Document] = ()

    @classmethod
    def without_documents(cls, contents: ModelContents, curves: bytes) -> Self:
        """The run that can be made of a pickle: a model and its curves, with an empty corpus."""
        record, classes = contents.card.record, contents.card.classes
        files = {layout.RECORD: record.to_json(), layout.EVENTS: curves}
        if contents.thresholds:
            files[layout.THRESHOLDS] = json_bytes(asdict(contents.thresholds))
        probabilities = np.empty((0, len(classes)), np.float32)
        predictions: Arrays = {"probabilities": probabilities, "chosen": probabilities > 0}
        arrays = {layout.WEIGHTS: contents.weights, layout.PREDICTIONS: predictions}
        return cls(files, arrays, _empty_corpus(contents))

    def save(self, folder: Path) -> None:
        with new_folder(folder) as partial:
            for name, content in self.files.items():
                write_bytes(partial / name, content)
            for name, arrays in self.array_files.items():
                save_arrays(partial / name, arrays)
            if self.corpus:
                save_corpus(self.corpus, partial, self.documents)


@dataclass(frozen=True)
class InMemoryRun:
    """A run that was trained without a folder."""

    record: RunRecord
    journal: list[Entry]
    documents: Sequence[Document]
    corpus: EncodedCorpus
    result: FitResult

    def curves(self) -> bytes:
        """The lines of the journal that quote no document."""
        return curves_in(b"".join(entry.json_line() for entry in self.journal))

    def contents(self) -> ModelContents:
        """The model with its settings and scores, and no document."""
        fitted = self.result.fitted
        card = ModelCard(replace(self.record, warnings=[]), fitted.classes)
        corpus = with_private_words(self.corpus)
        weights = fitted.weights(corpus)
        return ModelContents(card, corpus.vocabulary, fitted.thresholds, weights, {})

    def unsaved(self) -> UnsavedRun:
        """All of the run, without the live model and its device's memory."""
        fitted = self.result.fitted
        files = {layout.RECORD: self.record.to_json(), layout.EVENTS: self.curves()}
        arrays = array_files(self.result) | {layout.WEIGHTS: fitted.weights()}
        return UnsavedRun(files | json_files(fitted), arrays, self.corpus, self.documents)


def _empty_corpus(contents: ModelContents) -> EncodedCorpus:
    record, classes = contents.card.record, contents.card.classes
    vocabulary = contents.vocabulary
    none = np.empty(0, np.int64)
    return EncodedCorpus(
        ids=[],
        vocabulary=vocabulary,
        tokens=vocabulary.encode([]).tokens,
        unknown=none,
        label_names=classes,
        classes=len(classes),
        labels=none,
        splits=none.astype(np.int8),
        nodes=none,
        texts=lambda _: [],
        label_sets=[()] if record.multi_label else [],
    )


def contents_of_files(files: Mapping[str, bytes]) -> ModelContents:
    """The model among the files of a run, as `migrations.estimator` gives them."""
    record = RunRecord.from_json(files[layout.RECORD], "The pickled estimator")
    names = json.loads(files[layout.NAMES])
    return ModelContents(
        ModelCard(
            replace(record, warnings=[], file_checksums={}), names["labels"][: names["classes"]]
        ),
        Vocabulary(names["words"], record.request.graph.recipe),
        msgspec.json.decode(files.get(layout.THRESHOLDS, b"null"), type=Thresholds | None),
        migrations.weights(safetensors.numpy.load(files[layout.WEIGHTS]), 1),
        {},
    )
