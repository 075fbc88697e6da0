"""A sweep's search space, for grid search and random search."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice, product

from textgraph_tui.config.catalog import find_model
from textgraph_tui.config.options import Option, Options
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import GraphSettings, ProtocolSettings
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

Axes = Mapping[str, Sequence[str]]  # each setting's values, as they were typed

MOST_CANDIDATES = 10_000
_RANGE = ".."
# A small space has fewer distinct points than were asked for.
_DRAWS_FOR_EACH = 50


@dataclass(frozen=True)
class Space:
    common: TrainRequest
    models: Sequence[str]
    graph: Axes
    settings: Axes  # each goes to the models that have it
    labels: Axes = field(default_factory=dict)  # the protocol's share or number of labels

    def __post_init__(self) -> None:
        """Every value is checked now, and not when its turn comes."""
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
