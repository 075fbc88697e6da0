"""What every format's reader yields: a header, rows and notices."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from textgraph_tui.events import Notice


class Header(NamedTuple):
    """Announces a table. Formats without column names, such as fastText's, yield none."""

    is_ragged: bool = False  # later rows may have columns that the first lacks, as in JSON


class Row(NamedTuple):
    place: str  # for messages, such as "a.csv, line 3"
    names: tuple[str, ...]
    values: Sequence[object]  # text, or whatever types the format has

    @classmethod
    def of(cls, place: str, cells: Mapping[str, object]) -> Self:
        return cls(place, tuple(cells), tuple(cells.values()))

    @property
    def cells(self) -> dict[str, Any]:
        return dict(zip(self.names, self.values, strict=False))


Items = Iterator[Header | Row | Notice]
Rows = Iterable[dict[str, object]]  # a table in memory
