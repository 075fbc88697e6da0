"""Validation curves: a sweep's scores against one of its settings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from textgraph_tui.config.request import TrainRequest, differences
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener
from textgraph_tui.experiments.sweep.search import Standing
from textgraph_tui.utils.display import listing, one_line, quoted
from textgraph_tui.utils.figures import figure_file

_GROUPS = ("settings", "graph", "protocol")  # the fields of a request that a sweep varies
_TERMINAL_WIDTH = 40
_LOG_SCALE_RATIO = 20


class Point(NamedTuple):
    value: Any  # of the setting
    mean: float  # the validation score, over the seeds
    spread: float  # their standard deviation, or 0 for one seed


@dataclass(frozen=True)
class ValidationCurves:
    setting: str
    measure: str
    curves: dict[str, list[Point]]  # by the model and its other settings
    is_grid: bool  # else the other settings vary within a curve, whose points are not joined

    def rows(self) -> Iterator[tuple[str, Point, str]]:
        """Each point with its curve's name, and as text: ● at the mean, within ± the spread."""
        points = [point for curve in self.curves.values() for point in curve]
        low = min(each.mean - each.spread for each in points)
        span = max(each.mean + each.spread for each in points) - low or 1
        for name, curve in self.curves.items():
            for point in curve:
                left, middle, right = (
                    round((point.mean + sign * point.spread - low) / span * _TERMINAL_WIDTH)
                    for sign in (-1, 0, 1)
                )
                line = "·" * left + "─" * (middle - left) + "●" + "─" * (right - middle)
                yield name, point, line.ljust(_TERMINAL_WIDTH + 1, "·")

    def save(self, path: Path, title: str, report: Listener) -> None:
        """Draw them as an SVG, PNG or PDF file, with error bars."""
        values = [point.value for curve in self.curves.values() for point in curve]
        is_numeric = all(type(each) in (int, float) for each in values)
        with figure_file(path, title, (7, 4.5), report) as figure:
            axes = figure.subplots()
            for name, curve in self.curves.items():
                axes.errorbar(
                    [point.value if is_numeric else str(point.value) for point in curve],
                    [100 * point.mean for point in curve],
                    [100 * point.spread for point in curve],
                    fmt="o-" if self.is_grid else "o",
                    capsize=3,
                    label=one_line(name, 60),
                )
            if is_numeric and 0 < _LOG_SCALE_RATIO * min(values) <= max(values):
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter("{x:g}")
            axes.set(xlabel=self.setting, ylabel=f"validation {self.measure} (%)")
            axes.legend()


def check_varied(setting: str, varied: Sequence[str]) -> None:
    """Raise InputError unless the setting is one of those that the sweep was given values for."""
    if setting not in varied:
        remedy = f"Choose from: {listing(varied)}." if varied else "Give it several values."
        raise InputError(f"--plot cannot be {quoted(setting)}, which is not varied. {remedy}")


def validation_curves(
    standings: Mapping[TrainRequest, Standing], setting: str, *, is_grid: bool
) -> ValidationCurves | None:
    """A curve for each choice of the other settings. None if no trial has a validation score."""
    points: dict[TrainRequest, list[Point]] = defaultdict(list)
    measure = ""
    for request, standing in standings.items():
        field = next((each for each in _GROUPS if hasattr(getattr(request, each), setting)), None)
        if field and standing.validation is not None:
            group, measure = getattr(request, field), standing.measure or measure
            reset = replace(group, **{setting: getattr(type(group), setting)})
            others = (
                replace(request, **{field: reset}) if is_grid else TrainRequest("", request.model)
            )
            points[others].append(
                Point(getattr(group, setting), standing.validation, standing.spread or 0)
            )
    curves = {
        f"{request.model} {title}".strip(): sorted(points[request])
        for request, title in zip(points, differences(list(points)), strict=True)
    }
    return ValidationCurves(setting, measure, curves, is_grid) if curves else None
