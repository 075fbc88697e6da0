"""What a run records of its encoder. Nothing here needs torch."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class EncoderDetails:
    revision: str | None  # its commit on the hub
    pooling: str
    prefix: str
    # The settings that stand in for its own, whose files could not be downloaded.
    assumed: dict[str, str] = field(default_factory=dict)
