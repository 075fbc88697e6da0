"""Resolving --encoder, and recording its revision, pooling and prefix."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import DEFAULT_ENCODER, EncoderSettings
from textgraph_tui.errors import InputError
from textgraph_tui.nn.encoder.details import EncoderDetails
from textgraph_tui.runs.folders import is_run, runs_folder
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import user_path


def resolve_encoder(request: TrainRequest) -> EncoderSettings:
    """As the run records it, so that it can be trained again from any folder."""
    name = request.encoder.encoder
    if name and user_path(name).exists():
        return EncoderSettings(str(user_path(name).resolve()))
    if name and is_run(runs_folder() / name):
        return EncoderSettings(str((runs_folder() / name).resolve()))
    return EncoderSettings(name or (DEFAULT_ENCODER if request.spec.uses_encoder else None))


def pinned_encoder(record: RunRecord) -> EncoderSettings:
    """At the commit that the run began with. An earlier run holds its own copy."""
    name = record.request.encoder.encoder
    if not name or not record.encoder_revision or Path(name).is_absolute():
        return record.request.encoder
    return EncoderSettings(f"{name.partition('@')[0]}@{record.encoder_revision}")


def check_same_encoder(record: RunRecord, details: EncoderDetails | None) -> None:
    """A folder has no revision to hold it still."""
    recorded = record.encoder_pooling, record.encoder_prefix
    if details and record.encoder_pooling and recorded != (details.pooling, details.prefix):
        raise InputError(
            "The encoder's pooling or prefix has changed since this run began. "
            f"Put its files back, or train again with: {record.request.command_line}"
        )


def with_encoder_details(record: RunRecord, details: EncoderDetails | None) -> RunRecord:
    """What was assumed becomes a setting, so that a resumed run keeps to it."""
    if details is None:
        return record
    assumed: dict[str, Any] = details.assumed
    return replace(
        record,
        request=replace(record.request, settings=replace(record.request.model_settings, **assumed)),
        encoder_revision=details.revision,
        encoder_pooling=details.pooling,
        encoder_prefix=details.prefix,
    )


def encoder_warnings(details: EncoderDetails | None) -> list[str]:
    """A warning if the encoder's own pooling or prefix could not be read."""
    if details is None or not details.assumed:
        return []
    used = " and ".join(f"{name}={quoted(value)}" for name, value in details.assumed.items())
    return [
        "Hugging Face could not be asked for the encoder's own settings, so this run has "
        f"{used}. Train once with the network, or choose with --set pooling and --set prefix."
    ]
