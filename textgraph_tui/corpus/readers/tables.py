"""What CSV files and spreadsheets share: finding the header row, then reading the rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from textgraph_tui.corpus.documents import SPLIT_NAMES
from textgraph_tui.corpus.readers.columns import ColumnFinder, MissingColumnError, is_usual_name
from textgraph_tui.corpus.readers.records import Header, Items, Row
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted, quoted

ROWS_TO_SEARCH = 30  # for the header, under a title or notes
_LONGEST_TITLE = 8  # rows that fill every column


class Heading(NamedTuple):
    """A candidate header: one of the first rows, split by one delimiter."""

    rows_to_skip: int  # itself among them; 0 if the data starts in the first row
    names: list[str]
    delimiter: str = ""


def find_heading(headings: Sequence[Heading], finder: ColumnFinder) -> Heading:
    """Return the header that --header gives, or else the first row that names the columns."""
    if given := finder.settings.header:
        names = [name.strip() for name in given.split(",")]
        finder.positions(names)
        fits = Counter(each.delimiter for each in headings if len(each.names) == len(names))
        closest = min(headings, key=lambda each: abs(len(each.names) - len(names)))
        delimiter = max(
            fits, key=lambda each: (fits[each], each == "\t"), default=closest.delimiter
        )
        return Heading(0, names, delimiter)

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


def table_items(
    headings: Sequence[Heading],
    heading: Heading,
    rows: Iterable[tuple[str, list[str]]],
    finder: ColumnFinder,
) -> Items:
    """Yield the rows under a heading. Each comes with its place, and fills the named columns."""
    names = tuple(heading.names)
    if above := {e.rows_to_skip for e in headings if e.rows_to_skip < heading.rows_to_skip}:
        yield Notice(
            f"{finder.source} has {counted(len(above), 'row')} above its header, "
            f"from {quoted(headings[0].names[0])} on, which were taken for a title."
        )
    yield Header()
    first, may_be_shuffled = names[0].lower(), not heading.rows_to_skip
    for number, (place, row) in enumerate(rows):
        if row[0].strip().lower() != first or not _repeats(row, names):
            yield Row(place, names, row)
        elif may_be_shuffled and number:
            may_be_shuffled = False
            yield Notice(f"{place}: the header is among the rows. Those above it are read too.")
        else:
            remedy = "Drop --header" if finder.settings.header else "Delete it"
            raise InputError(f"{place}: this repeats the header. {remedy}.")


def suggest_header(rows: Sequence[Sequence[str]]) -> str | None:
    """Guess --header: the longest column is the text, and one that repeats is the label."""
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    whole = [row for row in rows if len(row) == width]
    if width < 2 or len(whole) < 0.9 * len(rows):
        return None
    columns = [[cell.strip() for cell in column] for column in zip(*whole, strict=True)]
    names = [f"column{number}" for number in range(1, width + 1)]
    names[text := max(range(width), key=lambda at: sum(map(len, columns[at])))] = "text"
    others = sorted(set(range(width)) - {text}, key=lambda at: len(set(columns[at])))
    for at in others:
        if "split" not in names and any(columns[at]) and set(columns[at]) <= SPLIT_NAMES.keys():
            names[at] = "split"
        elif "label" not in names and 1 < len(set(columns[at])) <= 0.8 * len(whole):
            names[at] = "label"
    return ",".join(names) if "label" in names else None


def _no_header(headings: Sequence[Heading], finder: ColumnFinder) -> MissingColumnError:
    """For the message, the header is taken to be the first row that is as wide as the next."""
    delimiters = list(dict.fromkeys(heading.delimiter for heading in headings))
    tables = [
        heading
        for heading, below in zip(headings, headings[len(delimiters) :], strict=False)
        if 1 < sum(map(bool, heading.names)) <= len(below.names)
    ]
    names = max([*tables, headings[0]], key=lambda each: len(finder.find(each.names))).names
    guesses = (suggest_header([e.names for e in headings if e.delimiter == d]) for d in delimiters)
    example = next(filter(None, guesses), "label,text")
    return MissingColumnError(
        f"{finder.missing(finder.find(names), names)} "
        f"If it has no header, name its columns, as in --header {example}."
    )


def _above(heading: Heading, headings: Sequence[Heading]) -> list[list[str]]:
    return [
        each.names
        for each in headings
        if each.rows_to_skip < heading.rows_to_skip and each.delimiter == heading.delimiter
    ]


def _check_no_data_above(
    heading: Heading, headings: Sequence[Heading], finder: ColumnFinder
) -> None:
    """In a table with no header, a row may well have one cell that reads "Message"."""
    above = _above(heading, headings)
    if len(above) > 1 and all(1 < sum(map(bool, each)) == len(heading.names) for each in above):
        raise InputError(
            f"{finder.source} may have its header in row {heading.rows_to_skip}, but the rows "
            "above that look like data. Delete them, or name the columns with --header."
        )


def _is_among_data(heading: Heading, headings: Sequence[Heading], finder: ColumnFinder) -> bool:
    """Whether shuffling or sorting the file's lines has moved the header down."""
    if not (above := _above(heading, headings)) or len(heading.names) < 2:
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


def _repeats(row: list[str], names: Sequence[str]) -> bool:
    if len(names) == 1:
        return row[0].strip() == names[0]  # "Text" could be somebody's whole message
    return all(cell.strip().lower() == name.lower() for cell, name in zip(row, names, strict=False))
