"""Finding the header row of a CSV file or a spreadsheet, or advising how to name its columns."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from textgraph_tui.corpus.readers.column_guesses import (
    column_flags,
    looks_like_header,
    suggest_header,
)
from textgraph_tui.corpus.readers.columns import ColumnFinder, MissingColumnError, is_usual_name
from textgraph_tui.corpus.readers.dialects import usual_width
from textgraph_tui.corpus.readers.surveys import survey_header
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing

ROWS_TO_SEARCH = 30  # for the header, under a title or notes
_LONGEST_TITLE = 8  # rows that fill every column


class Heading(NamedTuple):
    """A candidate header: one of the first rows, split by one delimiter."""

    first_row: int  # from 1; in a text file, rows are counted in lines
    rows_to_skip: int  # itself among them; 0 if the data starts in the first row
    names: list[str]
    delimiter: str = ""
    height: int = 1  # a survey's header has further rows, which describe the columns

    @property
    def named_width(self) -> int:
        """The number of columns, up to the last that has a name."""
        return max((at for at, name in enumerate(self.names, start=1) if name), default=0)

    def rows_above(self, headings: Sequence["Heading"]) -> list[list[str]]:
        """The cells of those among `headings` that come before it."""
        own = (each for each in headings if each.delimiter == self.delimiter)
        return [each.names for each in own if each.first_row < self.first_row]

    def rows_below(self, headings: Sequence["Heading"]) -> list[list[str]]:
        """The cells of those among `headings` that it would have for data."""
        own = (each for each in headings if each.delimiter == self.delimiter)
        return [each.names for each in own if each.first_row > self.rows_to_skip]


def find_heading(headings: Sequence[Heading], finder: ColumnFinder) -> Heading:
    """Return the header that --header gives, or else the first row that names the columns."""
    if given := finder.settings.header:
        return _given_heading([name.strip() for name in given.split(",")], headings, finder)
    headings = _with_survey_header(headings)
    fitting = []
    for heading in headings:
        with suppress(MissingColumnError):
            found = finder.positions(heading.names)
            fitting.append(heading)
            if len(found) > 1:
                break
    if not fitting:
        raise _no_header(headings, finder)
    # A title such as "Review" also names a text column, but it names no other.
    wide = [each for each in fitting if len(each.names) > 1] or fitting
    heading = wide[-1] if sum(map(is_usual_name, wide[-1].names)) > 1 else wide[0]
    if not finder.chosen("text") and sum(map(is_usual_name, heading.names)) == 1:
        _check_no_data_above(heading, headings, finder)
    return (
        heading._replace(rows_to_skip=0) if _is_among_data(heading, headings, finder) else heading
    )


def _given_heading(names: list[str], headings: Sequence[Heading], finder: ColumnFinder) -> Heading:
    finder.positions(names)
    fits = Counter(each.delimiter for each in headings if len(each.names) == len(names))
    closest = min(headings, key=lambda each: abs(len(each.names) - len(names)))
    delimiter = max(fits, key=lambda each: (fits[each], each == "\t"), default=closest.delimiter)
    return Heading(0, 0, names, delimiter)


def _with_survey_header(headings: Sequence[Heading]) -> Sequence[Heading]:
    """The candidates, with the rows of a survey's header as one."""
    table = _likeliest_table(headings)
    names, height = survey_header([each.names for each in table])
    if height == 1:
        return headings
    whole = table[0]._replace(rows_to_skip=table[height - 1].rows_to_skip, height=height)
    return [*(whole._replace(names=each) for each in names), *table[height:]]


def _likeliest_table(headings: Sequence[Heading]) -> list[Heading]:
    """The rows by the delimiter that splits most of them alike."""
    tables: dict[str, list[Heading]] = {}
    for heading in headings:
        tables.setdefault(heading.delimiter, []).append(heading)

    def evenness(rows: list[Heading]) -> float:
        width = usual_width(each.names for each in rows)
        share = sum(len(each.names) == width for each in rows) / len(rows)
        return share if width > 1 and share >= 0.5 else 0

    # Prose may have a comma in every line, but hardly a tab.
    table = max(tables.values(), key=lambda rows: (evenness(rows), rows[0].delimiter == "\t"))
    return table if evenness(table) else tables[headings[0].delimiter]


def _below_title(table: list[Heading]) -> list[Heading]:
    """The rows from the first that has several cells and is about as wide as the next."""
    if usual_width(each.names for each in table) > 1:
        for at, (heading, below) in enumerate(pairwise(table)):
            if len(heading.names) >= len(below.names) - 1 and sum(map(bool, heading.names)) > 1:
                return table[at:]
    return table


def _no_header(headings: Sequence[Heading], finder: ColumnFinder) -> MissingColumnError:
    """The refusal, whose advice depends on whether the first row is a header or data."""
    table = _below_title(_likeliest_table(headings))
    heading = max(table, key=lambda each: len(finder.find(each.names)))
    names, below = heading.names, heading.rows_below(table)
    if advice := _other_delimiter(names, finder):
        return MissingColumnError(f"{finder.source} has one column, {listing(names)}. {advice}")
    found = finder.find(names)
    is_header = True if found or heading.height > 1 else looks_like_header(names, below)
    example = shlex.quote(suggest_header([names, *below], needs_label=False) or "text")
    by_header = f"name its columns, as in --header {example}."
    if is_header is False and not finder.chosen("text"):
        return MissingColumnError(
            f"{finder.source} has no column names: its first row is "
            f"{listing(filter(None, names))}. To read it, {by_header}"
        )
    message = str(finder.missing(found, names))
    if "text" not in found and (flags := column_flags(names, below, finder)):
        message += f" By their cells, that is {flags}."
    return MissingColumnError(
        message if is_header else f"{message} If it has no header, {by_header}"
    )


def _other_delimiter(names: list[str], finder: ColumnFinder) -> str | None:
    """Advise --delimiter, if a header of one cell holds the names that are needed."""
    for mark in dict.fromkeys(re.findall(r"[^\w\"' ]", names[0]) if len(names) == 1 else ()):
        with suppress(InputError):
            finder.positions([name.strip(" \"'") for name in names[0].split(mark)])
            flag = "tab" if mark == "\t" else shlex.quote(mark)
            return f"If {mark!r} separates its cells, give --delimiter {flag}."
    return None


def _check_no_data_above(
    heading: Heading, headings: Sequence[Heading], finder: ColumnFinder
) -> None:
    """In a table with no header, a row may well have one cell that reads "Message"."""
    above = heading.rows_above(headings)
    if len(above) > 1 and all(1 < sum(map(bool, each)) == len(heading.names) for each in above):
        rows = [*above, heading.names, *heading.rows_below(headings)]
        example = suggest_header(rows, needs_label=False)
        raise InputError(
            f"{finder.source} may have its header in row {heading.first_row}, but the rows above "
            "that look like data. Delete them, or name the columns with "
            f"--header{f' {example}' if example else ''}."
        )


def _is_among_data(heading: Heading, headings: Sequence[Heading], finder: ColumnFinder) -> bool:
    """Whether shuffling or sorting the file's lines has moved the header down."""
    if not (above := heading.rows_above(headings)) or len(heading.names) < 2:
        return False
    found = ColumnFinder(finder.source, finder.settings).find(heading.names)
    width, text = len(heading.names), found.get("text", (0,))[0]
    full = [row for row in above if len(row) == width and row[text] and sum(map(bool, row)) > 1]
    if len(full) > _LONGEST_TITLE:
        return True
    if "label" not in found:
        return False
    label = found["label"][0]
    rows = [e.names for e in headings if e.delimiter == heading.delimiter and len(e.names) == width]
    counts = Counter(row[label] for row in rows if row[label])
    return 2 * sum(counts[row[label]] > 1 for row in full) > len(above)
