"""A fitted model that was stored: in a run, a model file or a pickle."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import MULTICLASS, MULTILABEL
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.links import read_links
from textgraph_tui.corpus.scoring_plan import NO_FOLD
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.models.base import Model
from textgraph_tui.nn.devices import choose_device
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import find_run, is_run, runs_folder
from textgraph_tui.runs.model_card import ModelCard
from textgraph_tui.runs.model_file import ModelContents
from textgraph_tui.runs.run import Run
from textgraph_tui.runs.training_texts import TrainingTexts
from textgraph_tui.training.fit_reference import fit_reference
from textgraph_tui.training.fitted import FittedModel, restore_model
from textgraph_tui.training.reference import Reference
from textgraph_tui.utils.paths import user_path
from textgraph_tui.utils.permissions import note_input


class StoredModel(FittedModel):
    """The model of some `ModelContents`, on the hardware of `compute`.

    Attributes:
        card: Its classes, and in `card.record` its settings and scores.
        run: Its documents and history, or None if it came from a model file or a pickle.
        path: Its run's folder, or its file. A pickle's model has none.
        checksum: Tells its weights from any others at that path.
    """

    run: Run | None = None
    path: Path
    checksum: str

    def __init__(
        self,
        contents: ModelContents,
        compute: ComputeSettings | None = None,
        report: Listener = warn_of_notices,
    ) -> None:
        self.card, self._reference_state = contents.card, contents.reference
        record, classes = self.card.record, self.card.classes
        request = replace(record.request, compute=compute or ComputeSettings())
        space = MULTILABEL if record.multi_label else MULTICLASS
        device = choose_device(request, report, contents.weights)
        vocabulary = contents.vocabulary
        model = restore_model(request, vocabulary, len(classes), space, device, contents.weights)
        super().__init__(request, vocabulary, classes, contents.thresholds, model)
        self.pipeline, self.operating_point = record.pipeline, self.card.operating_point

    def require_run(self, purpose: str) -> Run:
        """`run`, or an InputError that names the `purpose` it was needed for."""
        if self.run is None:
            raise InputError(
                f"{purpose} needs a run, and {self.path} is a model file, which has no documents. "
                "Give the run that it was exported from."
            )
        return self.run

    @cached_property
    def reference(self) -> Reference | None:
        """The statistics of the training data, for novelty and drift.

        A run's are computed on first use.
        """
        if self._reference_state:
            return Reference.restore(self._reference_state)
        if self.run is None or not self.run.corpus.ids:
            return None
        return fit_reference(self, self.run.corpus, self.run.predictions)

    @cached_property
    def training_texts(self) -> TrainingTexts:
        """The texts that a run's model was trained on. A model file knows none of its own."""
        return TrainingTexts.of_run(self.run) if self.run else TrainingTexts()

    def read_links(
        self, name: str, ids: Sequence[str], report: Listener = warn_of_notices
    ) -> csr_array:
        """The links in a `--links` file from new documents, by their ids, to the run's own."""
        corpus = self.require_run("--links").learnt_corpus
        if corpus.links is None:
            raise InputError("This model was trained without --links, so it cannot use them.")
        nodes = {corpus.ids[at]: node for node, at in enumerate(corpus.in_graph.tolist())}
        rows = {identifier: row for row, identifier in enumerate(ids)}
        return read_links(name, rows, nodes, report=report)

    def model_of(self, position: int) -> Model[Any]:
        """The model that made the stored prediction for the run's document at `position`."""
        run = self.require_run("A document's model")
        holdout = run.corpus.holdout_of(position)
        if holdout is None or not run.has_arrays(layout.earlier_weights(holdout)):
            return self.model
        if holdout not in self._earlier_models:
            state = run.arrays(layout.earlier_weights(holdout))
            if self.request.encoder.encoder:
                weights = run.arrays(layout.WEIGHTS)
                shared = {k: v for k, v in weights.items() if k.startswith(layout.ENCODER_KEYS)}
                state = shared | state
            self._earlier_models[holdout] = self.with_state(state).model
        return self._earlier_models[holdout]

    def corpus_of(self, position: int) -> EncodedCorpus:
        """The run's corpus, with the graph that `model_of` this position has."""
        run = self.require_run("A document's model")
        folds = run.corpus.scoring.folds
        if self.model_of(position) is self.model:
            return run.learnt_corpus
        if folds[position] == NO_FOLD:
            return run.corpus
        fold = np.flatnonzero(folds == folds[position])
        return run.corpus.with_test_learnt().holding_out(fold, self.request.is_transductive)

    @cached_property
    def _earlier_models(self) -> dict[str, Model[Any]]:
        return {}


class Classifier(StoredModel):
    """Opens a run's model. Its scores are in `.run.record`."""

    run: Run

    def __init__(
        self, run: Run, compute: ComputeSettings | None = None, report: Listener = warn_of_notices
    ) -> None:
        self.run, self.path, corpus = run, run.folder, run.corpus
        self.checksum = run.record.file_checksums.get(layout.WEIGHTS, run.record.created)
        card = ModelCard(run.record, corpus.class_names)
        weights = run.arrays(layout.WEIGHTS)
        contents = ModelContents(card, corpus.vocabulary, run.thresholds, weights, {})
        super().__init__(contents, compute, report)


class ExportedModel(StoredModel):
    """Opens a model file. Its scores are in `.card.record`."""

    def __init__(
        self, path: Path, compute: ComputeSettings | None = None, report: Listener = warn_of_notices
    ) -> None:
        contents, self.checksum = ModelContents.read(path)
        self.path = path
        super().__init__(contents, compute, report)


def find_model_path(name: str | Path) -> Path:
    """A model file's path, or a run's folder."""
    path = user_path(name)
    if is_run(runs_folder() / name):
        return find_run(name)
    if path.suffix == ".safetensors" and not path.exists():
        raise InputError(f"There is no model file {name}. Make one with `textgraph export-model`.")
    if not path.is_file():
        return find_run(name)
    note_input(path)
    return path


def load_model(
    name: str | Path, compute: ComputeSettings | None = None, report: Listener = warn_of_notices
) -> StoredModel:
    """Load a model file, a run's folder, or a run by its name in `textgraph runs`."""
    if (path := find_model_path(name)).is_file():
        return ExportedModel(path, compute, report)
    return Classifier(Run(name), compute, report)
