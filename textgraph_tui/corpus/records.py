"""What every file format's reader gives: cells by role, before they are checked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Record(NamedTuple):
    line: int
    cells: Mapping[str, str]  # by role; a role with no column is left out
    labels: Sequence[str] | None = None  # where the format has a list in the label's cell


class Header(NamedTuple):
    """Comes before the records, and again whenever more columns turn up."""

    names: list[str]
    roles: dict[str, str]  # the column name for each role that has one
