"""Everything that the user chooses for one training run."""

import shlex
from dataclasses import dataclass, field

from textgraph_tui.catalog import DEFAULT_MODEL, ModelSpec, find_model
from textgraph_tui.hyperparameters import ModelSettings
from textgraph_tui.settings import (
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
    VectorSettings,
)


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

    @property
    def spec(self) -> ModelSpec:
        return find_model(self.model)

    @property
    def model_settings(self) -> ModelSettings:
        return self.settings or self.spec.settings()

    @property
    def command_line(self) -> str:
        return shlex.join(["textgraph", *self.arguments()])

    def arguments(self) -> list[str]:
        """The words after `textgraph` that make this run."""
        groups = (
            self.model_settings,
            self.words,
            self.encoder,
            self.reading,
            self.graph,
            self.protocol,
            self.compute,
        )
        flags = [word for group in groups for word in group.arguments()]
        data = f"./{self.data}" if self.data.startswith("-") else self.data
        return ["train", data, "--model", self.model, *flags]
