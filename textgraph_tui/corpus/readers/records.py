"""What every format's reader yields: a header, rows alone or in blocks, and notices."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, Self

from textgraph_tui.events import Notice

BLOCK_ROWS = 512


class Header(NamedTuple):
    """Announces a table. Formats without column names, such as fastText's, yield none."""

    is_ragged: bool = False  # later rows may have columns that the first lacks, as in JSON


class Row(NamedTuple):
    place: str  # for messages, such as "a.csv, line 3"
    names: tuple[str, ...]
    values: Sequence[Any]  # text, or whatever types the format has

    @classmethod
    def of(cls, place: str, cells: Mapping[str, object]) -> Self:
        return cls(place, tuple(cells), tuple(cells.values()))

    @property
    def cells(self) -> dict[str, Any]:
        return dict(zip(self.names, self.values, strict=False))


class Block(NamedTuple):
    """Some rows that have the same column names, as columns."""

    place: Callable[[int], str]  # of the row at a position
    names: tuple[str, ...]
    columns: Sequence[Sequence[Any]]  # one for each name

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        """A row that is short of values is filled with empty ones."""
        names = rows[0].names
        with_names = zip_longest(*(each.values for each in rows), names, fillvalue="")
        return cls(
            lambda at: rows[at].place, names, [each[:-1] for each in with_names][: len(names)]
        )

    def row(self, at: int) -> Row:
        return Row(self.place(at), self.names, [each[at] for each in self.columns])

    def rows(self) -> Iterator[Row]:
        return map(self.row, range(len(self.columns[0])))


def numbered(prefix: str, numbers: Sequence[int]) -> Callable[[int], str]:
    """The `place` of a block whose rows have these numbers. Only an error spells one out."""
    return lambda at: f"{prefix}{numbers[at]}"


Items = Iterator[Header | Row | Block | Notice]
Rows = Iterable[dict[str, object]]  # a table in memory


def row_by_row(items: Iterable[Header | Row | Block | Notice]) -> Iterator[Header | Row | Notice]:
    """The items, with each block's rows in its place."""
    for item in items:
        if isinstance(item, Block):
            yield from item.rows()
        else:
            yield item


def first_row(item: Row | Block) -> Row:
    return item.row(0) if isinstance(item, Block) else item
