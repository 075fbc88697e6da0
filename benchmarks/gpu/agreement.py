"""One model trained on CUDA, and how far a CPU reload's probabilities are from the GPU's."""

import statistics
import time
import traceback
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.gpu.stand_ins import adjacent_word_parser, has_wordnet
from textgraph_tui.api.inputs import make_request
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.hyperparameters import BertSettings, MinibatchSettings
from textgraph_tui.config.options import Value
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.resources.spacy_models import folder_of
from textgraph_tui.errors import TextgraphError, describe
from textgraph_tui.events import EpochEnded, Event
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.record import Status
from textgraph_tui.runs.run import Run

TOLERANCE = 1e-3
_COMPARED_TEXTS = 200


@dataclass
class Check:
    passed: bool = False
    device: str | None = None
    accuracy: float | None = None
    seconds: float | None = None
    epoch_seconds: float | None = None  # the median, in the last stage
    difference: float | None = None  # the largest in any probability
    notes: list[str] = field(default_factory=list)


def check_model(name: str, data: str, encoder: str, folder: Path, seconds: float) -> Check:
    """Training fails after `seconds`. A failure becomes a note, so that the next model runs."""
    check = Check()
    try:
        epochs = _train(name, data, encoder, folder, time.monotonic() + seconds, check.notes)
        run = Run(folder)
        check.device, check.seconds = run.record.device, run.record.seconds
        check.accuracy = run.record.test.accuracy if run.record.test else None
        last_stage = [each.seconds for each in epochs if each.stage == epochs[-1].stage]
        check.epoch_seconds = statistics.median(last_stage)
        check.difference = _largest_difference(run)
        check.passed = check.difference <= TOLERANCE
    except Exception as error:
        traceback.print_exc()
        check.notes.append(describe(error))
    return check


def _train(
    name: str, data: str, encoder: str, folder: Path, deadline: float, notes: list[str]
) -> list[EpochEnded]:
    spec, epochs = MODELS[name], []
    settings = _few_epochs(name)
    if hasattr(spec.settings, "twins") and not has_wordnet():
        settings["twins"] = False
    notes += [f"{key}={value}" for key, value in settings.items()]
    parser = getattr(spec.settings(), "parser", None)
    if lacks_parser := bool(parser and folder_of(parser) is None):
        notes.append("adjacent words in place of a parse")

    def follow(event: Event) -> None:
        if isinstance(event, EpochEnded):
            epochs.append(event)
        if time.monotonic() > deadline:
            raise TextgraphError("out of time")

    request = make_request(
        data,
        name,
        settings,
        compute=ComputeSettings(device="cuda"),
        encoder=encoder if spec.takes_encoder else None,
    )
    with adjacent_word_parser() if lacks_parser else nullcontext():
        if train(request, folder, follow)[1].status is Status.STOPPED:
            raise KeyboardInterrupt
    return epochs


def _few_epochs(name: str) -> dict[str, Value]:
    """Enough to reach every stage. The full-batch models are quick, and keep their defaults."""
    kind = MODELS[name].settings
    if issubclass(kind, BertSettings):
        return {key: 1 for key in ("epochs", "joint_epochs") if hasattr(kind, key)}
    return {"epochs": 3} if issubclass(kind, MinibatchSettings) else {}


def _largest_difference(run: Run) -> float:
    texts = [*run.corpus.texts(run.corpus.members(Split.TEST)[:_COMPARED_TEXTS]), ""]
    on_gpu, on_cpu = (
        Classifier(run, ComputeSettings(device=device)).probabilities(texts)
        for device in ("cuda", "cpu")
    )
    return float(np.abs(on_gpu - on_cpu).max())
