"""Everything that the user chooses for labelling a corpus, or for finding its topics."""

from dataclasses import dataclass, field, replace
from typing import Self

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    EncoderSettings,
    ProtocolSettings,
    ReadSettings,
    SupervisionSettings,
)


@dataclass(frozen=True)
class LabellingRequest:
    """A corpus, how to read it, and how to build its document graph."""

    data: str  # a known corpus's name, or a path
    reading: ReadSettings = field(default_factory=ReadSettings)
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    supervision: SupervisionSettings = field(default_factory=SupervisionSettings)
    compute: ComputeSettings = field(default_factory=ComputeSettings)
    seed: int = 0  # of the graph, and of the random order of texts

    def __post_init__(self) -> None:
        ProtocolSettings(self.seed)  # which checks its range

    @classmethod
    def from_training(cls, request: TrainRequest) -> Self:
        groups = request.reading, request.encoder, request.supervision, request.compute
        return cls(request.data, *groups, request.protocol.seed)

    def for_training(self, base: TrainRequest | None = None) -> TrainRequest:
        """These settings, with the others from `base` or else the default model's."""
        base = base or TrainRequest(self.data)
        return replace(
            base,
            data=self.data,
            reading=self.reading,
            encoder=self.encoder,
            supervision=self.supervision,
            compute=self.compute,
            protocol=replace(base.protocol, seed=self.seed),
        )
