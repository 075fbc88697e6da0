"""What --encoder means for a run: resolving it, pinning it, and starting from a fine-tuned one."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from textgraph_tui.config.hyperparameters import OWN_POOLING, POOLINGS, BertSettings, spaced_prefix
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import DEFAULT_ENCODER, EncoderSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.errors import InputError
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import is_run, runs_folder
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.run import Run
from textgraph_tui.stages import EncoderDetails
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import user_path


def resolve_encoder(request: TrainRequest) -> EncoderSettings:
    """The encoder as a run records it: the model's default if none, and any path absolute."""
    name = request.encoder.encoder
    if name and user_path(name).exists():
        return EncoderSettings(str(user_path(name).resolve()))
    if name and is_run(runs_folder() / name):
        return EncoderSettings(str((runs_folder() / name).resolve()))
    return EncoderSettings(name or (DEFAULT_ENCODER if request.spec.uses_encoder else None))


def pinned_encoder(record: RunRecord) -> EncoderSettings:
    """The run's encoder, at the commit on the hub that the run began with."""
    name = record.request.encoder.encoder
    if not name or not record.encoder_revision or Path(name).is_absolute():
        return record.request.encoder
    return EncoderSettings(f"{name.partition('@')[0]}@{record.encoder_revision}")


def check_same_encoder(record: RunRecord, details: EncoderDetails | None) -> None:
    """Refuse to resume if the encoder's pooling or prefix has changed, as a folder's can."""
    recorded = record.encoder_pooling, record.encoder_prefix
    if details and record.encoder_pooling and recorded != (details.pooling, details.prefix):
        raise InputError(
            "The encoder's pooling or prefix has changed since this run began. "
            f"Put its files back, or train again with: {record.request.command_line}"
        )


def with_encoder_details(record: RunRecord, details: EncoderDetails | None) -> RunRecord:
    """The record with its encoder's revision, pooling and prefix.

    What was assumed becomes a setting, so that a resumed run keeps to it.
    """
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


def initial_state(request: TrainRequest, corpus: EncodedCorpus) -> Arrays | None:
    """The encoder and head of the run that --encoder names, if it names one.

    They must not have been trained on anything that this run will score.
    """
    folder, settings = Path(request.encoder.encoder or ""), request.model_settings
    if not (isinstance(settings, BertSettings) and is_run(folder)):
        return None
    run = Run(folder)
    if not isinstance(run.record.request.model_settings, BertSettings):
        raise InputError(
            f"The run {folder} is of {run.record.request.model}, which has no encoder "
            "that was fine-tuned. Give --encoder a run of bert."
        )
    if not _learnt_the_same(run.corpus, corpus):
        raise InputError(
            f"The run {folder} has other documents, labels or splits, so it may have learnt from "
            "the texts that this one will score. "
            "Give both the same data, --seed and share of labels."
        )
    earlier = run.record.request
    if earlier.is_transductive and np.setdiff1d(run.corpus.in_graph, corpus.in_graph).size:
        raise InputError(
            f"The run {folder} trained with the test texts in its graph, and this one is "
            "inductive. Give --encoder a run of bert, or give both runs --transductive."
        )
    if mismatches := _mismatches(run.record, settings):
        name, value = next(iter(mismatches.items()))
        assignment = shlex.quote(f"{name}={value}")
        raise InputError(f"The run {folder} has another {name}. Add: --set {assignment}")
    weights = run.arrays(layout.WEIGHTS)
    return {name: each for name, each in weights.items() if name.startswith(("encoder.", "head."))}


def _mismatches(record: RunRecord, ours: BertSettings) -> dict[str, object]:
    """The settings that differ from the earlier run's, with that run's values."""
    theirs = record.request.model_settings
    assert isinstance(theirs, BertSettings)
    pooling, prefix = record.encoder_pooling or theirs.pooling, record.encoder_prefix or ""
    found: dict[str, object] = {}
    if ours.max_tokens != theirs.max_tokens:
        found["max_tokens"] = theirs.max_tokens
    if ours.pooling not in (OWN_POOLING, pooling):
        found["pooling"] = pooling if pooling in POOLINGS else OWN_POOLING
    if ours.prefix is not None and spaced_prefix(ours.prefix) != spaced_prefix(prefix):
        found["prefix"] = prefix
    return found


def _learnt_the_same(first: EncodedCorpus, second: EncodedCorpus) -> bool:
    training = first.members(Split.TRAIN)
    return (
        np.array_equal(first.splits, second.splits)
        and first.label_names[: first.classes] == second.label_names[: second.classes]
        and np.array_equal(first.labels[training], second.labels[training])
        and first.texts(training) == second.texts(training)
    )
