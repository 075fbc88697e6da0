"""Turning the arguments of the public functions into requests and rows."""

from collections.abc import Mapping
from os import PathLike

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

StrPath = str | PathLike[str]
# A known corpus's name or a path, as on the command line; or texts, documents or a data frame.
Data = StrPath | InMemory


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
    spelled = {key: str(value) for key, value in (settings or {}).items() if value is not None}
    return TrainRequest(
        data,
        model,
        find_model(model).parse_settings(spelled),
        reading or ReadSettings(),
        graph or GraphSettings(),
        protocol or ProtocolSettings(),
        compute or ComputeSettings(),
        VectorSettings(str(vectors)) if vectors else VectorSettings(),
        EncoderSettings(str(encoder) if encoder else None),
        SupervisionSettings(str(classes) if classes else None, str(links) if links else None),
    )


def name_or_rows(data: Data) -> str | Rows:
    """What a `Source` reads."""
    return str(data) if isinstance(data, str | PathLike) else as_rows(data)
