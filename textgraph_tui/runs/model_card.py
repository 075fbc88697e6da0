"""The model card: what a model file says of itself."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePath
from typing import Any, Self

import msgspec

from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import (
    FILE_SETTINGS,
    ComputeSettings,
    SupervisionSettings,
    encoder_names,
)
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.training_texts import TrainingFile
from textgraph_tui.training.scores import Score


@dataclass(frozen=True)
class CompressionCost:
    """A model's scores on the same held-out documents, before and after compression.

    Attributes:
        split: Where the documents come from.
        documents: How many there are.
        accuracy_before: That of the run's weights, with the documents given as new text.
        accuracy_after: That of the compressed weights.
        agreement: The share of the documents whose prediction is unchanged.
    """

    split: str
    documents: int
    accuracy_before: float
    accuracy_after: float
    agreement: float


@dataclass(frozen=True)
class Teacher:
    """The `model` and the `encoder` of the run that a model was distilled from."""

    model: str
    encoder: str | None

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        request = for_sharing(record).request
        return cls(request.model, request.encoder.encoder)


@dataclass(frozen=True)
class ModelCard:
    """The run that a model came from, its classes, and what compressing it cost.

    `cost` is None if the weights are the run's own, or if it has no held-out documents.
    Only a model file has a `training_file`, and an `operating_point` to which it keeps by default.
    If it is `distilled_from` a run, its scores are its own, and `cost` is against that run.
    """

    record: RunRecord
    classes: list[str]
    quantized: bool = False
    cost: CompressionCost | None = None
    training_file: TrainingFile | None = None
    operating_point: AbstentionSettings = field(default_factory=AbstentionSettings)
    quantized_encoder: bool = False
    distilled_from: Teacher | None = None

    def to_dict(self) -> dict[str, Any]:
        """The card as the file's metadata holds it, and as `export-model --json` prints it."""
        record, reading = self.record, self.record.pipeline.reading
        return {
            "model": record.request.model,
            "encoder": record.request.encoder.encoder,
            "classes": self.classes,
            "text_columns": list(reading.text_column),
            "feature_columns": list(reading.feature_column),
            "markup": record.request.markup,
            "ignored_words": list(record.request.ignored.ignore_word),
            "ignored_patterns": list(record.request.ignored.ignore_pattern),
            "multi_label": record.multi_label,
            "corpus": record.corpus,
            "checksum": record.checksum,
            "created": record.created,
            "versions": record.versions,
            "scores": {split: asdict(score) for split, score in record.scores.items()},
            "quantized": self.quantized,
            "quantized_encoder": self.quantized_encoder,
            "distilled_from": self.distilled_from and asdict(self.distilled_from),
            "cost": self.cost and asdict(self.cost),
            "training_file": self.training_file and asdict(self.training_file),
            "operating_point": {each.name: value for each, value in self.operating_point.changed()},
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any], record: RunRecord) -> Self:
        """The inverse of `to_dict`, given the record, which that only summarises.

        A key that an older file lacks has its default.
        """
        return msgspec.convert(stored | {"record": record}, cls)


def for_sharing(record: RunRecord) -> RunRecord:
    """The record with only what a model file needs: no folder names, warnings or hardware."""
    request = record.request
    no_files: dict[str, Any] = dict.fromkeys(FILE_SETTINGS)
    encoder = request.encoder.encoder
    request = replace(
        request,
        data=record.corpus,
        reading=replace(request.reading, **no_files),
        compute=ComputeSettings(),
        supervision=SupervisionSettings(),
        words=replace(request.words, vectors=_without_folder(request.words.vectors)),
        encoder=replace(request.encoder, encoder=encoder and _without_folders(encoder)),
    )
    # Fields that are not named here, such as warnings, may quote the training data.
    return RunRecord(
        request,
        record.corpus,
        record.checksum,
        record.device,
        record.created,
        record.versions,
        record.status,
        has_model=True,
        validation=_without_links(record.validation),
        test=_without_links(record.test),
        no_score=record.no_score,
        learnt_test=record.learnt_test,
        multi_label=record.multi_label,
        numbered_labels=record.numbered_labels,
        encoder_revision=record.encoder_revision,
        encoder_pooling=record.encoder_pooling,
        encoder_prefix=record.encoder_prefix,
        columns=record.columns,
    )


def _without_links(score: Score | None) -> Score | None:
    """The score that a model file has, since it takes no links."""
    return score and (score.without_links or score)


def _without_folders(encoder: str) -> str:
    return "+".join(map(_without_folder, encoder_names(encoder)))


def _without_folder(name: str) -> str:
    return PurePath(name).name if PurePath(name).is_absolute() else name
