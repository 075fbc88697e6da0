"""A saved run's fitted model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.side_files import read_links
from textgraph_tui.errors import InputError
from textgraph_tui.events import Report, warn_of_notices
from textgraph_tui.models.base import Model
from textgraph_tui.nn.devices import choose_device
from textgraph_tui.runs import layout
from textgraph_tui.runs.run import Run
from textgraph_tui.training.fit_reference import fit_reference
from textgraph_tui.training.fitted import FittedModel, restore_model
from textgraph_tui.training.reference import Reference


class Classifier(FittedModel):
    """A fitted model together with `run`, which has its documents, history and scores."""

    def __init__(
        self, run: Run, compute: ComputeSettings | None = None, report: Report = warn_of_notices
    ) -> None:
        self.run, corpus = run, run.corpus
        self.request = replace(run.record.request, compute=compute or ComputeSettings())
        self._device = choose_device(self.request, report)
        classes, model = corpus.label_names[: corpus.classes], self._load(layout.WEIGHTS)
        super().__init__(self.request, corpus.vocabulary, classes, run.thresholds, model)

    @property
    def path(self) -> Path:
        return self.run.folder

    @property
    def checksum(self) -> str:
        """Tells these weights from any others, as a model file's checksum does."""
        return self.run.record.file_checksums.get(layout.WEIGHTS, self.run.record.created)

    def check_output(self, path: Path) -> None:
        """Raise an InputError if writing to `path` would replace the run's files or its data."""
        self.run.check_output(path)

    @cached_property
    def reference(self) -> Reference | None:
        """Computed from the run's documents and stored predictions, when first needed."""
        run = self.run
        if not run.corpus.ids:
            return None
        return fit_reference(self, run.corpus, run.probabilities, run.chosen)

    @cached_property
    def training_texts(self) -> frozenset[str]:
        """The texts whose labels the model has learnt, or was validated on."""
        corpus = self.run.corpus
        learnt = np.flatnonzero(np.isin(corpus.splits, [Split.TRAIN, Split.VALIDATION]))
        return frozenset(corpus.texts(learnt))

    def read_links(
        self, name: str, ids: Sequence[str], report: Report = warn_of_notices
    ) -> csr_array:
        """The links in a `--links` file from new documents, by their ids, to the run's own."""
        corpus = self.run.corpus
        if corpus.links is None:
            raise InputError("This model was trained without --links, so it cannot use them.")
        nodes = {corpus.ids[at]: node for node, at in enumerate(corpus.in_graph.tolist())}
        rows = {identifier: row for row, identifier in enumerate(ids)}
        return read_links(name, rows, nodes, report=report)

    def model_of(self, position: int) -> Model[Any]:
        """The model that gave the run's document at `position` its stored prediction."""
        is_validation = self.run.corpus.splits[position] == Split.VALIDATION
        return self._validation_model if is_validation else self.model

    @cached_property
    def _validation_model(self) -> Model[Any]:
        was_refitted = (self.run.folder / layout.VALIDATION_WEIGHTS).exists()
        return self._load(layout.VALIDATION_WEIGHTS) if was_refitted else self.model

    def _load(self, name: str) -> Model[Any]:
        corpus, state = self.run.corpus, self.run.arrays(name)
        return restore_model(self.request, corpus.classes, corpus.label_space, self._device, state)
