"""The table's rows: each one's settings and published scores."""

import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import resources

from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import EncoderSettings, VectorSettings
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

STANDARD_CORPORA = ("r8", "r52", "ohsumed", "mr", "20ng")


@dataclass(frozen=True)
class Row:
    name: str
    model: str
    source: str | None = None
    published: dict[str, float] = field(default_factory=dict)
    unconfirmed: list[str] = field(default_factory=list)
    encoder: str | None = None
    weighting: str | None = None
    vectors: str | None = None
    presets: dict[str, str] = field(default_factory=dict)  # by corpus
    set: dict[str, Value] = field(default_factory=dict)
    on: dict[str, dict[str, Value]] = field(default_factory=dict)

    def request(self, common: TrainRequest) -> TrainRequest:
        """This row's model and settings, with all else as it is for every row."""
        settings = self.set | self.on.get(common.data, {})
        common = replace(
            common,
            encoder=EncoderSettings(self.encoder or common.encoder.encoder),
            words=VectorSettings(self.vectors) if self.vectors else common.words,
            graph=replace(
                common.graph,
                preset=self.presets.get(common.data, common.graph.preset),
                weighting=self.weighting or common.graph.weighting,
            ),
        )
        return common.for_model(self.model, {key: str(value) for key, value in settings.items()})


@cache
def all_rows() -> dict[str, Row]:
    """The rows by name: those of papers.toml, and one for every other model."""
    tables = tomllib.loads((resources.files(__package__) / "papers.toml").read_text("utf-8"))
    tables |= {name: {} for name in MODELS if name not in tables}
    return {name: Row(name, **({"model": name} | table)) for name, table in tables.items()}


def find_row(name: str) -> Row:
    if name not in all_rows():
        raise InputError(f"There is no model {quoted(name)}. Choose from: {', '.join(all_rows())}.")
    return all_rows()[name]
