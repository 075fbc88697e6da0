"""What --encoder means for a run: choosing it, pinning it, and starting from a fine-tuned one."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.hyperparameters import OWN_POOLING, POOLINGS, BertSettings, spaced_prefix
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    AUTO_ENCODER,
    DEFAULT_ENCODER,
    EncoderSettings,
    encoder_names,
)
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice
from textgraph_tui.features.languages import are_english
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import is_run, runs_folder
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.run import Run
from textgraph_tui.stages import EncoderDetails
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import user_path

# What `auto` takes, each with its megabytes. MiniLM is the better on intents, and e5 on sentiment.
_FOR_ENGLISH = {DEFAULT_ENCODER: 90, "intfloat/e5-small-v2": 130}
_FOR_OTHERS = {"sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": 480}


def resolve_encoder(request: TrainRequest) -> EncoderSettings:
    """The encoder as a run records it: the model's default if none, and any path absolute."""
    name = request.encoder.encoder
    if name == AUTO_ENCODER:
        return request.encoder
    if name and (resolved := _absolute(name)) != name:
        return EncoderSettings(resolved)
    if name:
        return EncoderSettings("+".join(map(_absolute, encoder_names(name))))
    return EncoderSettings(DEFAULT_ENCODER if request.spec.uses_encoder else None)


def _absolute(name: str) -> str:
    if name and user_path(name).exists():
        return str(user_path(name).resolve())
    return str((runs_folder() / name).resolve()) if is_run(runs_folder() / name) else name


def encoder_for(request: TrainRequest, texts: Sequence[str], report: Listener) -> EncoderSettings:
    """The request's encoder, or for `auto` those that suit the texts' language.

    Only the default model can join several, so any other takes the first.
    """
    if request.encoder.encoder != AUTO_ENCODER:
        return request.encoder
    from huggingface_hub import try_to_load_from_cache

    is_english = are_english(texts)
    sizes = _FOR_ENGLISH if is_english else _FOR_OTHERS
    names = list(sizes)[: None if request.model == DEFAULT_MODEL else 1]
    message = (
        f"The texts are {'' if is_english else 'not '}mostly English, "
        f"so --encoder auto tries {' and '.join(names)}."
    )
    lacking = [name for name in names if not try_to_load_from_cache(name, "model.safetensors")]
    if lacking:
        downloads = " and ".join(f"{name} ({sizes[name]} MB)" for name in lacking)
        message += f" It will download {downloads} from Hugging Face."
    report(Notice(message))
    return EncoderSettings("+".join(names))


def pinned_encoder(record: RunRecord) -> EncoderSettings:
    """The run's encoders, at the commits on the hub that the run began with."""
    if not record.request.encoder.encoder or not record.encoder_revision:
        return record.request.encoder
    names, revisions = encoder_names(record.request.encoder.encoder), record.encoder_revision
    pinned = (
        f"{name.partition('@')[0]}@{revision}"
        if revision and not Path(name).is_absolute()
        else name
        for name, revision in zip(names, revisions.split("+"), strict=True)
    )
    return EncoderSettings("+".join(pinned))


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
        and first.class_names == second.class_names
        and np.array_equal(first.labels[training], second.labels[training])
        and first.texts(training) == second.texts(training)
    )
