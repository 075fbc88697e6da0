"""What CSV files and spreadsheets share: a header somewhere near the top, then rows."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from textgraph_tui.corpus.readers.columns import ColumnFinder, MissingColumnError, is_usual_name
from textgraph_tui.corpus.readers.records import Items, Record
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted, quoted

ROWS_TO_SEARCH = 30  # for the header, under a title or notes


class Heading(NamedTuple):
    """One way to read one of the first rows as the header."""

    rows_to_skip: int  # itself among them
    names: list[str]
    delimiter: str = ""


def find_heading(headings: Sequence[Heading], finder: ColumnFinder) -> Heading:
    """The first that names the needed columns."""
    if given := finder.settings.header:
        names = [name.strip() for name in given.split(",")]
        finder.positions(names)
        likeliest = min(headings, key=lambda each: abs(len(each.names) - len(names)))
        return Heading(0, names, likeliest.delimiter)

    complete = []
    for heading in headings:
        with suppress(MissingColumnError):
            finder.positions(heading.names)
            if not finder.chosen("text") and sum(map(is_usual_name, heading.names)) == 1:
                _check_nothing_like_it_above(heading, headings, finder)
            if len(heading.names) > 1:
                return heading
            complete.append(heading)  # one column, unless this was a title such as "Review"
    if complete:
        return complete[0]

    # For the message, the likeliest header is the first row that is as wide as the next one.
    ways = len({heading.delimiter for heading in headings})
    tables = [
        heading
        for heading, below in zip(headings, headings[ways:], strict=False)
        if 1 < sum(map(bool, heading.names)) <= len(below.names)
    ]
    names = max([*tables, headings[0]], key=lambda each: len(finder.find(each.names))).names
    error = finder.missing(finder.find(names), names)
    raise MissingColumnError(f"{error} If it has no header, name its columns with --header.")


def _check_nothing_like_it_above(
    heading: Heading, headings: Sequence[Heading], finder: ColumnFinder
) -> None:
    """In a table with no header, a row may well have one cell that reads "Message"."""
    above = [
        each.names
        for each in headings
        if each.rows_to_skip < heading.rows_to_skip and each.delimiter == heading.delimiter
    ]
    if len(above) > 1 and all(1 < sum(map(bool, each)) == len(heading.names) for each in above):
        raise InputError(
            f"{finder.source} may have its header in row {heading.rows_to_skip}, but the rows "
            "above that look like data. Delete them, or name the columns with --header."
        )


def table_items(
    headings: Sequence[Heading],
    heading: Heading,
    rows: Iterable[tuple[str, list[str]]],
    finder: ColumnFinder,
) -> Items:
    """From the rows under the heading, each with its place, and none narrower than it."""
    names, positions = heading.names, finder.positions(heading.names)
    if above := {
        each.rows_to_skip for each in headings if each.rows_to_skip < heading.rows_to_skip
    }:
        yield Notice(
            f"{finder.source} has {counted(len(above), 'row')} above its header, "
            f"from {quoted(headings[0].names[0])} on, which were taken for a title."
        )
    yield finder.header(names)
    others = {name: at for at, name in enumerate(names) if name and at not in positions.values()}
    for place, row in rows:
        if _repeats(row, names):
            remedy = "Drop --header" if finder.settings.header else "Delete it"
            raise InputError(f"{place}: this repeats the header. {remedy}.")
        cells = {role: row[at] for role, at in positions.items()}
        yield Record(place, cells, None, {name: row[at] for name, at in others.items()})


def _repeats(row: list[str], names: list[str]) -> bool:
    if len(names) == 1:
        return row[0].strip() == names[0]  # "Text" could be somebody's whole message
    return all(cell.strip().lower() == name.lower() for cell, name in zip(row, names, strict=False))
