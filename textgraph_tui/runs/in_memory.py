"""A run that has no folder yet, and the part of it that an estimator's pickle keeps.

That part is a mapping from the names of a run's files to their bytes, so a pickle is read as a
folder is, whatever becomes of our classes.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.events import EpochEnded, StageStarted
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import array_bytes, save_arrays
from textgraph_tui.runs.journal import Entry
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.restored_model import RestoredModel
from textgraph_tui.runs.results import array_files, json_files, parse_thresholds
from textgraph_tui.runs.stored_corpus import save_corpus
from textgraph_tui.training.fit import FitResult
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.files import json_bytes, new_folder, write_bytes


@dataclass(frozen=True)
class TrainingData:
    """What a run has beyond its model."""

    documents: Sequence[Document]
    corpus: EncodedCorpus
    array_files: dict[str, Arrays]


@dataclass(frozen=True)
class InMemoryRun:
    record: RunRecord
    journal: list[Entry]
    documents: Sequence[Document]
    corpus: EncodedCorpus
    result: FitResult

    def training_data(self) -> TrainingData:
        return TrainingData(self.documents, self.corpus, array_files(self.result))

    def model_files(self) -> dict[str, bytes]:
        """The model with its settings, scores and curves, and no document."""
        fitted = self.result.fitted
        curves = [e for e in self.journal if isinstance(e.event, StageStarted | EpochEnded)]
        return json_files(fitted) | {
            layout.RECORD: replace(self.record, warnings=[]).to_json(),
            layout.EVENTS: b"".join(entry.json_line() for entry in curves),
            layout.NAMES: json_bytes(
                {
                    "words": fitted.vocabulary.words,
                    "labels": fitted.classes,
                    "classes": len(fitted.classes),
                }
            ),
            layout.WEIGHTS: array_bytes(fitted.model.state_dict()),
        }


def load_model_files(files: Mapping[str, bytes], compute: ComputeSettings) -> FittedModel:
    """From `InMemoryRun.model_files`, or from all the files of a run."""
    record, words, classes = _description(files)
    thresholds = parse_thresholds(files[layout.THRESHOLDS]) if record.multi_label else None
    weights = safetensors.numpy.load(files[layout.WEIGHTS])
    return RestoredModel(record, words, classes, thresholds, weights, compute)


def save_as_run(files: Mapping[str, bytes], data: TrainingData | None, folder: Path) -> None:
    """Write a run's folder, which has no documents unless `data` or `files` has them."""
    with new_folder(folder) as partial:
        for name, content in files.items():
            write_bytes(partial / name, content)
        if layout.DOCUMENTS not in files:
            data = data or _no_training_data(files)
            save_corpus(data.corpus, partial, data.documents)
            for name, arrays in data.array_files.items():
                save_arrays(partial / name, arrays)


def _description(files: Mapping[str, bytes]) -> tuple[RunRecord, list[str], list[str]]:
    """The model's record, words and classes."""
    record = RunRecord.from_json(files[layout.RECORD], "The pickled estimator")
    names = json.loads(files[layout.NAMES])
    return record, names["words"], names["labels"][: names["classes"]]


def _no_training_data(files: Mapping[str, bytes]) -> TrainingData:
    record, words, classes = _description(files)
    vocabulary = Vocabulary(words, record.request.graph.recipe)
    none = np.empty(0, np.int64)
    corpus = EncodedCorpus(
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
        label_sets=[()] * record.multi_label,
    )
    probabilities = np.empty((0, len(classes)), np.float32)
    predictions: Arrays = {"probabilities": probabilities, "chosen": probabilities > 0}
    return TrainingData([], corpus, {layout.PREDICTIONS: predictions})
