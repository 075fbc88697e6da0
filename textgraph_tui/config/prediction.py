"""The settings of prediction: when a model abstains, and how it is served."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from textgraph_tui.config.options import Options, Repeated, option, repeated_option
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted


@dataclass(frozen=True)
class AbstentionSettings(Options):
    """When a model gives no label, and when it gives a class that is not the likeliest."""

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
    recall: Repeated = repeated_option(
        "CLASS=R: give that class wherever needed to find a share R of it. Repeatable."
    )
    threshold: Repeated = repeated_option(
        "CLASS=P: give that class wherever its probability reaches P. Repeatable."
    )

    def __post_init__(self) -> None:
        for name in ("recall", "threshold"):
            if isinstance(given := getattr(self, name), Mapping):  # as Python would write it
                assignments = [f"{key}={each}" for key, each in given.items()]
                object.__setattr__(self, name, assignments or [""])
        super().__post_init__()
        if self.min_probability is not None and self.precision is not None:
            raise InputError("--min-probability and --precision conflict. Give only one.")
        if both := self.recalls.keys() & self.thresholds.keys():
            raise InputError(
                f"{quoted(min(both))} has a --recall and a --threshold. Give only one."
            )

    @property
    def abstains(self) -> bool:
        return (self.min_probability, self.precision, self.max_novelty) != (None, None, None)

    @property
    def recalls(self) -> dict[str, float]:
        return _by_class("--recall", self.recall)

    @property
    def thresholds(self) -> dict[str, float]:
        return _by_class("--threshold", self.threshold)

    def over(self, defaults: Self) -> Self:
        """These settings, with a model file's or a server's where they say nothing."""
        groups = ("min_probability", "precision"), ("max_novelty",), ("recall", "threshold")
        given = {each.name for each, _ in self.changed()}
        names = [name for group in groups if given.isdisjoint(group) for name in group]
        return replace(self, **{name: getattr(defaults, name) for name in names})


def _by_class(flag: str, assignments: tuple[str, ...]) -> dict[str, float]:
    """Parse CLASS=SHARE. An empty string names no class, and so sets a file's own aside."""
    shares: dict[str, float] = {}
    for assignment in filter(None, assignments):
        name, _, number = assignment.rpartition("=")
        try:
            share = float(number)
        except ValueError:
            share = math.nan
        if not (name.strip() and 0 < share <= 1):
            raise InputError(
                f"{flag} cannot be {quoted(assignment)}. Give a class and a number above 0 and at "
                "most 1, such as urgent=0.9."
            )
        if shares.setdefault(unicodedata.normalize("NFC", name), share) != share:
            raise InputError(f"{flag} names {quoted(name)} twice. Give it once.")
    return shares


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
