"""The base class of every model's settings, and the options that several share."""

from dataclasses import dataclass, replace
from typing import Self

from textgraph_tui.config.options import Option, Options, option


@dataclass(frozen=True)
class ModelSettings(Options):
    """A model's hyperparameters, given as --set KEY=VALUE."""

    @property
    def for_less_memory(self) -> str:
        return "a smaller graph (--min-count, --max-words or --top-k)"

    def narrower(self) -> dict[str, Self]:
        """These settings with narrower layers or vectors, by the flag that gives each."""
        return {
            f"--set {name}={width}": replace(self, **{name: width})
            for name in ("hidden", "width")
            for share in (2, 4)
            if (width := getattr(self, name, 0) // share)
        }

    @classmethod
    def spell(cls, option: Option) -> str:
        return f"The setting {option.name}"

    def arguments(self) -> list[str]:
        return [
            word for each, value in self.changed() for word in ("--set", f"{each.name}={value}")
        ]


def hidden_option(default: int) -> int:
    return option(default, "Width of the hidden layers.", at_least=1, at_most=10_000)


def dropout_option(default: float) -> float:
    return option(default, "The dropout rate.", at_least=0, below=1)


def learning_rate_option(default: float) -> float:
    return option(default, "The learning rate.", above=0)


def epochs_option(default: int) -> int:
    return option(default, "The most epochs to train.", at_least=1)


def patience_option(default: int) -> int:
    return option(default, "Stop after this many epochs with no better validation.", at_least=1)


def reach_option(default: int) -> int:
    return option(default, "Link words up to this many tokens apart.", at_least=1, at_most=1000)


OWN_POOLING = "auto"
POOLINGS = (OWN_POOLING, "mean", "first")


def pooling_option() -> str:
    return option(
        OWN_POOLING, "The encoder's own, its tokens' mean, or the first token.", choices=POOLINGS
    )


def prefix_option() -> str | None:
    return option(None, "Put before each text for the encoder. Default: the encoder's own.")


def bfloat16_inference_option() -> bool:
    return option(False, "Also score and predict in bfloat16, where the device has it.")


def spaced_prefix(prefix: str) -> str:
    """The prefix with a trailing space, which `--set` would have stripped."""
    return f"{prefix} " if prefix[-1:].strip() else prefix
