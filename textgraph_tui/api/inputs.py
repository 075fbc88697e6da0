"""Turning the arguments of the public functions into runs, models, settings and rows."""

from os import PathLike
from pathlib import Path
from typing import TypeVar

from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.options import Options
from textgraph_tui.config.settings import (
    IN_MEMORY,
    ComputeSettings,
    EncoderSettings,
    ReadSettings,
    SupervisionSettings,
    VectorSettings,
)
from textgraph_tui.corpus.in_memory import InMemory, as_rows
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.errors import InputError
from textgraph_tui.runs.classifier import StoredModel, load_model
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.utils.paths import user_path

StrPath = str | PathLike[str]
# A known corpus's name or a path, as on the command line; or texts, documents or a data frame.
Data = StrPath | InMemory
# A run's folder, its name in `textgraph runs`, or the classifier that `train` or `load` returned.
RunLike = StrPath | StoredModel

ModelT = TypeVar("ModelT", bound=FittedModel)


def open_run(run: RunLike) -> OpenRun:
    """Open a run, or return the one that a classifier has open."""
    return OpenRun.of(run) if isinstance(run, StoredModel) else OpenRun(model_path(run))


def as_model(model: ModelT | StrPath) -> ModelT | StoredModel:
    """Return the model itself, or load the one that this names."""
    return model if isinstance(model, FittedModel) else load_model(model_path(model))


def run_path(run: RunLike) -> Path:
    """Return the path that names a run, without opening it."""
    return run.require_run("This").folder if isinstance(run, StoredModel) else model_path(run)


def name_or_rows(data: Data) -> str | Rows:
    """Convert data to what a `Source` reads."""
    return str(data) if isinstance(data, str | PathLike) else as_rows(data)


def model_path(given: StrPath) -> Path:
    """Check that an argument can name a run or a model file, and return it as a path."""
    if not isinstance(given, str | PathLike):
        raise InputError(
            f"A {type(given).__name__} is not a run. Give a run's folder, or what `train` or "
            "`load` returned. An estimator's `save` writes such a folder."
        )
    return Path(given)


def as_path(given: StrPath | None) -> Path | None:
    return user_path(Path(given)) if given else None


def name_and_rows(data: Data) -> tuple[str, Rows | None]:
    """Return the name that a request records, and the rows if they are in memory."""
    source = name_or_rows(data)
    return (source, None) if isinstance(source, str) else (IN_MEMORY, source)


def named_inputs(
    vectors: StrPath | None = None,
    encoder: StrPath | None = None,
    classes: StrPath | None = None,
    links: StrPath | None = None,
) -> list[Options]:
    """Return the groups of settings that these arguments of `train` stand for."""
    return [
        VectorSettings(_name(vectors, "vectors") or VectorSettings.vectors),
        EncoderSettings(_name(encoder, "encoder")),
        SupervisionSettings(_name(classes, "classes"), _name(links, "links")),
    ]


def labelling_request(
    data: Data,
    reading: ReadSettings | None,
    encoder: StrPath | None,
    classes: StrPath | None,
    links: StrPath | None,
    compute: ComputeSettings | None,
    seed: int,
) -> tuple[LabellingRequest, Rows | None]:
    """Return the request that these arguments stand for, and any documents in memory."""
    name, rows = name_and_rows(data)
    request = LabellingRequest(
        name,
        reading or ReadSettings(),
        EncoderSettings(_name(encoder, "encoder")),
        SupervisionSettings(_name(classes, "classes"), _name(links, "links")),
        compute or ComputeSettings(),
        seed,
    )
    return request, rows


def _name(given: StrPath | None, argument: str) -> str | None:
    if given is not None and not isinstance(given, str | PathLike):
        raise InputError(f"{argument} should be a name or a path, not a {type(given).__name__}.")
    return str(given) if given else None
