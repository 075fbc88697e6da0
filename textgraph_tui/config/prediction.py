"""The settings of prediction: when a model abstains, and how it is served."""

import re
from dataclasses import dataclass

from textgraph_tui.config.options import Options, Repeated, option, repeated_option
from textgraph_tui.errors import InputError


@dataclass(frozen=True)
class AbstentionSettings(Options):
    """When a model gives no label."""

    min_probability: float | None = option(
        None, "Give no label where its probability is below this.", at_least=0, at_most=1
    )
    precision: float | None = option(
        None,
        "Choose --min-probability on the validation split, so that this share of the labels "
        "given is correct.",
        above=0,
        at_most=1,
    )
    max_novelty: float | None = option(
        None, "Give no label where the novelty is above this, such as 0.95.", at_least=0, at_most=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_probability is not None and self.precision is not None:
            raise InputError("--min-probability and --precision conflict. Give only one.")


@dataclass(frozen=True)
class ServerSettings(Options):
    """Where a service listens, and the limits on a request."""

    host: str = option("127.0.0.1", "The address to listen on. 0.0.0.0 is every interface.")
    port: int = option(
        8000, "The port to listen on. 0 picks a free one.", at_least=0, at_most=65535
    )
    max_body_bytes: int = option(2_000_000, "Refuse a larger request.", at_least=1)
    max_texts: int = option(1000, "Refuse a request with more texts.", at_least=1)
    allow_host: Repeated = repeated_option(
        "Also answer to this host name, such as a proxy passes on. It may be repeated."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.host.strip():
            raise InputError("--host is empty. Give 127.0.0.1, or 0.0.0.0 for every interface.")
        for name in self.allow_host:
            if not re.fullmatch(r"(\*\.)?[\w.-]+|\[[\da-fA-F:.]+\]|\*", name):
                raise InputError("Give --allow-host a name alone, with no http:// and no port.")
