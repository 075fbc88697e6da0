"""Taking a fine-tuned encoder from a saved run."""

import shlex
from pathlib import Path

import numpy as np

from textgraph_tui.config.hyperparameters import OWN_POOLING, POOLINGS, BertSettings, spaced_prefix
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.errors import InputError
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import is_run
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.arrays import Arrays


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
    for name, value in _mismatches(run.record, settings).items():
        assignment = shlex.quote(f"{name}={value}")
        raise InputError(f"The run {folder} has another {name}. Add: --set {assignment}")
    weights = run.arrays(layout.WEIGHTS)
    return {name: each for name, each in weights.items() if name.startswith(("encoder.", "head."))}


def _mismatches(record: RunRecord, ours: BertSettings) -> dict[str, object]:
    """With the values that would match. A default pooling or prefix takes the run's."""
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
