"""Searching over models and settings."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike

from textgraph_tui.api.inputs import StrPath, as_path, named_inputs
from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ClusterSettings,
    ComputeSettings,
    ProtocolSettings,
    ReadSettings,
)
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.experiments.sweep import Space, Standing, Sweep

Axes = Mapping[str, Value | Iterable[Value]]


def sweep(
    data: StrPath,
    models: str | Sequence[str] = DEFAULT_MODEL,
    settings: Axes | None = None,
    *,
    graph: Axes | None = None,
    labels: Axes | None = None,
    random: int | None = None,
    seeds: int = 1,
    output: StrPath | None = None,
    reading: ReadSettings | None = None,
    protocol: ProtocolSettings | None = None,
    compute: ComputeSettings | None = None,
    cluster: ClusterSettings | None = None,
    vectors: StrPath | None = None,
    encoder: StrPath | None = None,
    classes: StrPath | None = None,
    links: StrPath | None = None,
    report: Listener = warn_of_notices,
) -> list[Standing]:
    """Try models and settings, and rank them by validation. The same call resumes.

    Args:
        data: A file, a folder of classes or a known corpus's name.
        models: One or more names from `textgraph models`.
        settings: The values to try for each hyperparameter, such as `{"c": [0.3, 1]}`.
        graph: Likewise, for the fields of `GraphSettings`.
        labels: Likewise, for `label_share` or `labels_per_class`.
        random: Try this many at random, and not the grid. A value may then be a range, "0.2..0.7".
        seeds: How many to train each candidate with, from `protocol.seed` on.
        output: The folder for the runs. By default, that of the user's other runs.
        cluster: The Dask cluster that shares out the trials.
        reading, protocol, compute, vectors, encoder, classes, links, report: As for `train`.

    Returns:
        Each candidate's result, the best first. Only the best has a test score.
    """
    if not isinstance(data, str | PathLike):
        raise InputError("Each trial of a sweep reads the data itself. Give a file, and not rows.")
    inputs = named_inputs(vectors, encoder, classes, links)
    common = TrainRequest.of(str(data), reading, protocol, compute, *inputs)
    space = Space.of(common, _spelled(models), _axes(graph), _axes(settings), _axes(labels))
    search = Sweep(space, random, seeds, as_path(output))
    search.run(cluster or ClusterSettings(), report)
    return search.standings()


def _axes(given: Axes | None) -> dict[str, list[str]]:
    return {name: _spelled(values) for name, values in (given or {}).items()}


def _spelled(values: Value | Iterable[Value]) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [str(values)]
    return [str(each) for each in values]
