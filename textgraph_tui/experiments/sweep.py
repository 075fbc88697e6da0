"""A sweep: its search space, its trials ranked by validation, and its validation curves."""

import math
import random
import shutil
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice, product
from pathlib import Path
from typing import Any, NamedTuple

from textgraph_tui.classification.metrics import Interval
from textgraph_tui.config.catalog import DEFAULT_MODEL, find_model
from textgraph_tui.config.options import Option, Options
from textgraph_tui.config.request import TrainRequest, differences
from textgraph_tui.config.settings import ClusterSettings, GraphSettings, ProtocolSettings
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, silent
from textgraph_tui.experiments.trials import (
    Trial,
    TrialJob,
    complete_all,
    corpus_name,
    trials_by_seed,
)
from textgraph_tui.pipeline.supervision import document_links, resolve_supervision
from textgraph_tui.runs.folders import runs_folder
from textgraph_tui.utils.display import listing, one_line, quoted
from textgraph_tui.utils.figures import figure_file

Axes = Mapping[str, Sequence[str]]  # each setting's values, as they were typed

MOST_CANDIDATES = 10_000
_RANGE = ".."
# A small space has fewer distinct points than were asked for.
_DRAWS_FOR_EACH = 50

_GRAPHS = ".shared-graphs"

_GROUPS = ("settings", "graph", "protocol")  # the fields of a request that a sweep varies
_TERMINAL_WIDTH = 40
_LOG_SCALE_RATIO = 20


@dataclass(frozen=True)
class Space:
    """The settings to search, with the values that each may take."""

    common: TrainRequest
    models: Sequence[str]
    graph: Axes
    settings: Axes  # each goes to the models that have it
    labels: Axes = field(default_factory=dict)  # the protocol's share or number of labels

    @classmethod
    def of(
        cls, common: TrainRequest, models: Sequence[str], graph: Axes, settings: Axes, labels: Axes
    ) -> "Space":
        """Build the space, with paths that name the same files in every trial's process."""
        common = replace(common, data=corpus_name(common.data))
        common = replace(common, supervision=resolve_supervision(common))
        return cls(common, models or [DEFAULT_MODEL], graph, settings, labels)

    def __post_init__(self) -> None:
        """Check every value now, and not when its trial's turn comes."""
        kinds = [find_model(model).settings for model in self.models]
        for name in self.settings:
            having = [kind for kind in kinds if name in _options(kind)]
            for kind in having or kinds:
                _check(kind, name, self.settings[name])
        for name, values in self.graph.items():
            _check(GraphSettings, name, values)
        for name, values in self.labels.items():
            _check(ProtocolSettings, name, values)
        self.common.check_used_by(self.models)

    @property
    def varied(self) -> list[str]:
        """The names of the settings that were given values."""
        return [*self.settings, *self.graph, *self.labels]

    def grid(self) -> list[TrainRequest]:
        """Every combination of the values."""
        for value in chain(*self.graph.values(), *self.settings.values(), *self.labels.values()):
            if _ends(value):
                raise InputError(f"The range {value} needs --random N. For a grid, list values.")
        requests = (
            self._request(model, graph, settings, labels)
            for graph in _points(self.graph)
            for labels in _points(self.labels)
            for model in self.models
            for settings in _points(self._settings_of(model))
        )
        found = list(islice(requests, MOST_CANDIDATES + 1))
        if len(found) > MOST_CANDIDATES:
            raise InputError(f"The grid has over {MOST_CANDIDATES:,} points. Give --random N.")
        return list(dict.fromkeys(found))

    def sample(self, size: int) -> list[TrainRequest]:
        """Random search. A larger sample begins with a smaller one, so a sweep can be extended."""
        draws = random.Random(self.common.protocol.seed)
        found: dict[TrainRequest, None] = {}
        for attempt in count():
            if len(found) == size or attempt == size * _DRAWS_FOR_EACH:
                break
            model = draws.choice(self.models)
            graph = _drawn(GraphSettings, self.graph, draws)
            settings = _drawn(find_model(model).settings, self._settings_of(model), draws)
            labels = _drawn(ProtocolSettings, self.labels, draws)
            found[self._request(model, graph, settings, labels)] = None
        return list(found)

    def _settings_of(self, model: str) -> Axes:
        known = _options(find_model(model).settings)
        return {name: values for name, values in self.settings.items() if name in known}

    def _request(
        self, model: str, graph: dict[str, str], settings: dict[str, str], labels: dict[str, str]
    ) -> TrainRequest:
        request, few = self.common.for_model(model, settings), ProtocolSettings.parse(labels)
        protocol = replace(request.protocol, **{name: getattr(few, name) for name in labels})
        return replace(request, graph=GraphSettings.parse(graph), protocol=protocol)


def _options(kind: type[Options]) -> dict[str, Option]:
    return {each.name: each for each in kind.options()}


def _ends(value: str) -> list[str]:
    """The two ends of a range such as 0.001..0.1, or an empty list."""
    ends = value.split(_RANGE)
    return ends if len(ends) == 2 and all(end[-1:].isdigit() for end in ends) else []


def _check(kind: type[Options], name: str, values: Sequence[str]) -> None:
    for value in values:
        for each in _ends(value) or [value]:
            kind.parse({name: each})
        if _ends(value) and (option := _options(kind)[name]).kind not in (int, float):
            raise InputError(f"{kind.spell(option)} is no number, so {quoted(value)} is no range.")


def _points(axes: Axes) -> Iterator[dict[str, str]]:
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _drawn(kind: type[Options], axes: Axes, draws: random.Random) -> dict[str, str]:
    point = {name: draws.choice(axes[name]) for name in sorted(axes)}
    for name, value in point.items():
        if _ends(value):
            low, high = sorted(map(float, _ends(value)))
            if 0 < 10 * low <= high:  # log-uniform
                number = math.exp(draws.uniform(math.log(low), math.log(high)))
            else:
                number = draws.uniform(low, high)
            is_whole = _options(kind)[name].kind is int
            rounded = min(max(float(f"{number:.3g}"), low), high)
            point[name] = str(round(number) if is_whole else rounded)
    return point


@dataclass(frozen=True)
class Standing:
    """One candidate's result, over its seeds."""

    model: str
    settings: str  # those that set it apart from the others
    command: str  # that makes its first seed's run
    failure: str | None
    seeds: list[int] = field(default_factory=list)  # those that have finished
    runs: list[str] = field(default_factory=list)
    validation: float | None = None  # the mean
    spread: float | None = None
    seconds: float | None = None
    measure: str | None = None  # "accuracy", "macro-F1" or "micro-F1"
    test: float | None = None  # only the best has one, so that none is chosen by it
    test_interval: Interval | None = None  # the mean of its seeds' 95% intervals


class Sweep:
    """The trials of a space's grid, or of `random` points in it, each with `seeds` seeds."""

    def __init__(self, space: Space, random: int | None, seeds: int, folder: Path | None) -> None:
        if seeds < 1 or (random is not None and random < 1):
            raise InputError("A sweep needs at least one seed, and one random point if any.")
        candidates = space.sample(random) if random else space.grid()
        self.folder, self._common = folder or runs_folder(), space.common
        self._trials = {each: trials_by_seed(each, seeds, self.folder) for each in candidates}
        self._failures: dict[TrainRequest, str] = {}
        self._titles = dict(zip(candidates, differences(candidates), strict=True))

    def run(self, cluster: ClusterSettings, report: Listener) -> None:
        """Run the trials.

        Trials that share a graph run together, and it is kept on disk only until they end.
        """
        _check_inputs(self._common, report)
        by_graph: dict[GraphSettings, list[tuple[TrainRequest, Trial]]] = defaultdict(list)
        for candidate, trials in self._trials.items():
            by_graph[candidate.graph] += [(candidate, trial) for trial in trials]
        work = {}
        for group in by_graph.values():
            first = group[0][1].folder
            shared = first.parent / _GRAPHS / first.name if len(group) > 1 else None
            for candidate, trial in group:
                title = f"{candidate.model} {self._titles[candidate]}".strip()
                work[TrialJob(trial, title, shared)] = candidate
        users = Counter(job.shared_graphs for job in work)
        for job, failure in complete_all(list(work), cluster, report):
            if failure:
                self._failures[work[job]] = failure
            users[job.shared_graphs] -= 1
            if job.shared_graphs and not users[job.shared_graphs]:
                shutil.rmtree(job.shared_graphs, ignore_errors=True)

    def by_candidate(self) -> dict[TrainRequest, Standing]:
        """Each candidate's validation result so far."""
        return {each: self._standing(each) for each in self._trials}

    def standings(self) -> list[Standing]:
        """The candidates' results, the best first.

        One with seeds missing was scored on other splits, so it comes later.
        """
        found = self.by_candidate()
        best, *rest = sorted(
            found, key=lambda each: (-len(found[each].seeds), -(found[each].validation or 0))
        )
        records = (trial.result() for trial in self._trials[best])
        tests = [each.test for each in records if each and each.validation and each.test]
        first = found[best]
        if tests:
            first = replace(first, test=statistics.mean(each.headline for each in tests))
        if intervals := [each.headline_interval for each in tests if each.headline_interval]:
            low, high = map(statistics.mean, zip(*intervals, strict=True))
            first = replace(first, test_interval=(low, high))
        return [first, *(found[each] for each in rest)]

    def _standing(self, candidate: TrainRequest) -> Standing:
        title, failure = self._titles[candidate], self._failures.get(candidate)
        standing = Standing(candidate.model, title, candidate.command_line, failure)
        done = {
            each.folder: record for each in self._trials[candidate] if (record := each.result())
        }
        scores = [each.validation.headline for each in done.values() if each.validation]
        return replace(
            standing,
            seeds=[each.request.protocol.seed for each in done.values()],
            measure=next((each.measure for each in done.values()), None),
            runs=list(map(str, done)),
            validation=statistics.mean(scores) if scores else None,
            spread=statistics.stdev(scores) if len(scores) > 1 else None,
            seconds=statistics.mean(each.seconds or 0 for each in done.values()) if done else None,
        )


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


def _check_inputs(request: TrainRequest, report: Listener) -> None:
    """Read the input files, so that a bad one fails once, and not in every trial."""

    classes = request.supervision.classes
    required = ("text",) if classes else ("text", "label")
    source = Source(request.data, request.reading, report, required=required, classes=classes)
    documents = source.read()
    document_links(request, documents, silent)
