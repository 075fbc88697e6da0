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
    """A mixin. The keys ask the focused widget, then its ancestors, for the first answer."""

    def subject(self) -> Subject | None:
        raise NotImplementedError
