"""Turning the arguments of the public functions into requests and rows."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from textgraph_tui.config.catalog import find_model
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
    VectorSettings,
)
from textgraph_tui.config.supervision import SupervisionSettings
from textgraph_tui.corpus.in_memory import InMemory, as_rows
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.errors import InputError
from textgraph_tui.runs.classifier import StoredModel

StrPath = str | PathLike[str]
# A known corpus's name or a path, as on the command line; or texts, documents or a data frame.
Data = StrPath | InMemory
# A run's folder, its name in `textgraph runs`, or the classifier that `train` or `load` returned.
RunLike = StrPath | StoredModel


def make_request(
    data: str,
    model: str,
    settings: Mapping[str, Value] | None,
    *,
    reading: ReadSettings | None = None,
    graph: GraphSettings | None = None,
    protocol: ProtocolSettings | None = None,
    compute: ComputeSettings | None = None,
    vectors: StrPath | None = None,
    encoder: StrPath | None = None,
    classes: StrPath | None = None,
    links: StrPath | None = None,
) -> TrainRequest:
    """From the arguments of `train`. The settings are checked as those of `--set` are."""
    if not isinstance(model, str):
        raise InputError(
            f"model should be a model's name, not a {type(model).__name__}. Labels go in the data: "
            'give a data frame, or rows such as {"text": ..., "label": ...}.'
        )
    spelled = {key: str(value) for key, value in (settings or {}).items() if value is not None}
    return TrainRequest(
        data,
        model,
        find_model(model).parse_settings(spelled),
        reading or ReadSettings(),
        graph or GraphSettings(),
        protocol or ProtocolSettings(),
        compute or ComputeSettings(),
        VectorSettings(_name(vectors, "vectors")) if vectors else VectorSettings(),
        EncoderSettings(_name(encoder, "encoder") if encoder else None),
        SupervisionSettings(
            _name(classes, "classes") if classes else None, _name(links, "links") if links else None
        ),
    )


def name_or_rows(data: Data) -> str | Rows:
    """What a `Source` reads."""
    return str(data) if isinstance(data, str | PathLike) else as_rows(data)


def run_path(run: RunLike) -> Path:
    """What a `Run` or a `Review` opens."""
    return run.require_run("This").folder if isinstance(run, StoredModel) else model_path(run)


def model_path(given: StrPath) -> Path:
    """The path that names a run or a model file."""
    if not isinstance(given, str | PathLike):
        raise InputError(
            f"A {type(given).__name__} is not a run. Give a run's folder, or what `train` or "
            "`load` returned. An estimator's `save` writes such a folder."
        )
    return Path(given)


def _name(given: StrPath, argument: str) -> str:
    if not isinstance(given, str | PathLike):
        raise InputError(f"{argument} should be a name or a path, not a {type(given).__name__}.")
    return str(given)
