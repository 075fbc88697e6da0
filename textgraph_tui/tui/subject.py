"""What the correcting keys act on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from textgraph_tui.runs.edits import Ignore


@dataclass(frozen=True)
class Subject:
    documents: Collection[int] = ()  # positions, to relabel or exclude
    classes: Sequence[str] = ()  # the class to merge, and then where it would likely go
    ignore: Ignore | None = None


class HasSubject:
    """A mixin for a widget that offers something to correct."""

    def subject(self) -> Subject | None:
        raise NotImplementedError
