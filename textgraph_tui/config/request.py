"""Everything that the user chooses for one training run."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from textgraph_tui.config.catalog import DEFAULT_MODEL, ModelSpec, find_model, models_where
from textgraph_tui.config.hyperparameters import ModelSettings
from textgraph_tui.config.options import Options, Value, as_text
from textgraph_tui.config.settings import (
    GRAPH_VECTORS,
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    IgnoreSettings,
    Markup,
    ProtocolSettings,
    ReadSettings,
    SupervisionSettings,
    VectorSettings,
)
from textgraph_tui.errors import InputError


@dataclass(frozen=True)
class TrainRequest:
    data: str  # a known corpus's name, or a path
    model: str = DEFAULT_MODEL
    settings: ModelSettings | None = None  # None takes the model's defaults
    reading: ReadSettings = field(default_factory=ReadSettings)
    graph: GraphSettings = field(default_factory=GraphSettings)
    protocol: ProtocolSettings = field(default_factory=ProtocolSettings)
    compute: ComputeSettings = field(default_factory=ComputeSettings)
    words: VectorSettings = field(default_factory=VectorSettings)
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    supervision: SupervisionSettings = field(default_factory=SupervisionSettings)
    ignored: IgnoreSettings = field(default_factory=IgnoreSettings)
    markup: Markup | None = None  # what the texts are written in. Training finds it out.

    @classmethod
    def of(
        cls,
        data: str,
        *groups: Options | None,
        model: str = DEFAULT_MODEL,
        settings: Mapping[str, Value] | None = None,
    ) -> Self:
        """Build a request from what a user gave.

        Args:
            data: A known corpus's name, or a path.
            groups: Any groups of settings, in any order. The others take their defaults.
            model: A name in the catalog.
            settings: The model's own, which are checked as those of `--set` are.
        """
        if not isinstance(model, str):
            raise InputError(
                f"model should be a model's name, not a {type(model).__name__}. Labels go in the "
                'data: give a data frame, or rows such as {"text": ..., "label": ...}.'
            )
        spelled = {key: str(value) for key, value in (settings or {}).items() if value is not None}
        names: dict[object, str] = {each.default_factory: each.name for each in fields(cls)}
        given: dict[str, Any] = {}
        for group in filter(None, groups):
            if type(group) not in names:
                raise InputError(f"A {type(group).__name__} is not one of training's settings.")
            given[names[type(group)]] = group
        return cls(data, model, find_model(model).parse_settings(spelled), **given)

    @property
    def spec(self) -> ModelSpec:
        return find_model(self.model)

    @property
    def model_settings(self) -> ModelSettings:
        return self.settings or self.spec.settings()

    @property
    def uses_torch(self) -> bool:
        return self.spec.uses_torch or bool(self.encoder.encoder)

    @property
    def learns_from_unlabelled(self) -> bool:
        """Whether training reads the texts of the graph that have no training label."""
        pmi_vectors = self.spec.uses_vectors and self.words.vectors == GRAPH_VECTORS
        return self.spec.transductive or self.spec.semi_supervised or pmi_vectors

    @property
    def is_transductive(self) -> bool:
        """Whether the test texts are in the graph."""
        return self.spec.transductive and self.protocol.transductive

    @property
    def learns_drawn_test(self) -> bool:
        """Whether the model is fitted once more after scoring, on a test split that was drawn."""
        return self.spec.refits and not (self.protocol.no_test or self.protocol.hides_labels)

    @property
    def command_line(self) -> str:
        return shlex.join(["textgraph", *self.arguments()])

    def graph_for(self, corpus_preset: str | None, one_off_share: float = 0) -> GraphSettings:
        """The graph settings with every default filled in.

        Only a paper's model takes its corpus's preset. A model's own `min_count` is not used if
        most tokens are of words seen once (`one_off_share`), since little text would be left.
        """
        spec = self.spec
        graph = self.graph.resolved(corpus_preset if spec.paper else None, spec.weighting)
        is_open = graph.preset == "default" and not self.graph.min_count
        if spec.min_count and is_open and one_off_share <= 0.5:
            return replace(graph, min_count=spec.min_count)
        return graph

    def for_model(self, model: str, settings: Mapping[str, str]) -> Self:
        """The same request for another model, less any vectors or encoder that it does not take."""
        spec = find_model(model)
        return replace(
            self,
            model=model,
            settings=spec.parse_settings(settings),
            words=self.words if spec.uses_vectors else VectorSettings(),
            encoder=self.encoder if spec.takes_encoder else EncoderSettings(),
            supervision=self.supervision if spec.takes_supervision else SupervisionSettings(),
        )

    def check_used_by(self, models: Sequence[str]) -> None:
        """Refuse vectors, an encoder, classes or links that none of these models takes."""
        inputs: list[tuple[Options, str, Callable[[ModelSpec], bool]]] = [
            (self.words, "word vectors", lambda spec: spec.uses_vectors),
            (self.encoder, "encoder", lambda spec: spec.takes_encoder),
            (self.supervision, "class names or links", lambda spec: spec.takes_supervision),
        ]
        for group, noun, takes in inputs:
            if group.changed() and not any(takes(find_model(model)) for model in models):
                raise InputError(
                    f"{' or '.join(models)} takes no {noun}. "
                    f"Leave {group.arguments()[0]} out, or choose from: {models_where(takes)}."
                )

    def arguments(self) -> list[str]:
        """The words after `textgraph` that make this run."""
        flags = [word for group in self.groups for word in group.arguments()]
        data = f"./{self.data}" if self.data[1:] and self.data.startswith("-") else self.data
        return ["train", data, "--model", self.model, *flags]

    @property
    def groups(self) -> tuple[Options, ...]:
        return (
            self.model_settings,
            self.words,
            self.encoder,
            self.supervision,
            self.reading,
            self.ignored,
            self.graph,
            self.protocol,
            self.compute,
        )


def differences(requests: Sequence[TrainRequest]) -> list[str]:
    """For each, the settings that are not the same in all, such as "window=5 dropout=0.2"."""
    chosen = [
        {
            (type(group), each.name): getattr(group, each.name)
            for group in request.groups
            for each in group.options()
            if group is not request.compute
        }
        for request in requests
    ]
    values = defaultdict(set)
    for key, value in (item for each in chosen for item in each.items()):
        values[key].add(value)
    return [
        " ".join(
            f"{key[1]}={as_text(value)}"
            for key, value in each.items()
            if len(values[key]) > 1 and value not in (None, ())
        )
        for each in chosen
    ]
