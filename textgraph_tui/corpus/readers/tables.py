"""What CSV files and spreadsheets share: finding the header, and reading the rows under it."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from textgraph_tui.corpus.cells import cell_at
from textgraph_tui.corpus.readers.column_guesses import (
    column_flags,
    looks_like_header,
    suggest_header,
)
from textgraph_tui.corpus.readers.columns import ColumnFinder, MissingColumnError, is_usual_name
from textgraph_tui.corpus.readers.dialects import usual_width
from textgraph_tui.corpus.readers.records import Block, Header, Items, Row
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted, listing, quoted

ROWS_TO_SEARCH = 30  # for the header, under a title or notes
_LONGEST_TITLE = 8  # rows that fill every column

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")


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
    """The error for a table with no usable header, with advice that fits its first row."""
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
    """Refuse a header that has what looks like data above it.

    In a table with no header, a row may well have one cell that reads "Message".
    """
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


def survey_header(rows: Sequence[list[str]]) -> tuple[list[list[str]], int]:
    """Return each way in which a table's first rows name its columns, and how many rows they are.

    Qualtrics has codes such as Q1, then the questions, then perhaps JSON. SurveyMonkey has the
    questions, then the options of each.
    """
    names, *below = rows
    if not below:
        return [names], 1
    second = below[0]
    if _is_import_row(second):
        return [names], 2
    if len(below) > 1 and _is_import_row(below[1]):
        return [names, second], 3
    echoes = sum(_squashed(a) == _squashed(b) != "" for a, b in zip(names, second, strict=False))
    if "responseid" in map(_squashed, second) and (echoes or names[0] == "V1"):
        return [names, second], 2
    has_respondents = _squashed(names[0]) == "respondentid" and not any(second[:2])
    if has_respondents or ("Open-Ended Response" in second and not second[0]):
        return [_with_options(names, second, below[1:])], 2
    return [names], 1


def _is_import_row(row: list[str]) -> bool:
    return any(map(_IMPORT_ID.match, row))


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _with_options(questions: list[str], options: list[str], rows: Sequence[list[str]]) -> list[str]:
    """Name the further columns of each question. Its check boxes all get the question's name."""
    names, question = [], ""
    for at in range(max(len(questions), len(options))):
        own, option = (cell_at(row, at) for row in (questions, options))
        question = own or question
        answers = {cell_at(row, at) for row in rows}
        if own or not option:
            names.append(own)
        elif answers <= {"", option} and "specify" not in option:
            names.append(question)
        else:
            names.append(f"{question} - {option}")
    return names


def table_items(
    headings: Sequence[Heading],
    heading: Heading,
    rows: Iterable[Row | Block],
    finder: ColumnFinder,
) -> Items:
    """Yield the rows under a heading, mended and without its repeats. They fill its columns."""
    names, named = tuple(heading.names), heading.named_width
    yield from map(Notice, _about_first_rows(headings, heading, finder))
    yield Header()
    overflow = _Overflow(heading, heading.rows_below(headings), finder)
    may_be_shuffled, is_first = not heading.rows_to_skip, True
    for item in rows:
        if isinstance(item, Block) and _is_regular(item, named):
            yield item
            is_first = False
            continue
        for place, _, values in item.rows() if isinstance(item, Block) else [item]:
            if len(row := list(values)) > named:
                overflow.mend(row, place)
            if not _repeats(row, names):
                yield Row(place, names, row)
            elif may_be_shuffled and not is_first:
                may_be_shuffled = False
                yield Notice(f"{place}: the header is among the rows. Those above it are read too.")
            else:
                remedy = "Drop --header" if finder.settings.header else "Delete it"
                raise InputError(f"{place}: this repeats the header. {remedy}.")
            is_first = False
    if overflow.count:
        yield Notice(
            f"{overflow.first_place}: the text runs on into columns that have no name, as in "
            f"{counted(overflow.count, 'row')} in all. Those cells are joined to it. If they are "
            "something else, give their column a name."
        )


def _is_regular(block: Block, named: int) -> bool:
    """Whether no row can have a cell beyond the named columns, or repeat the header."""
    # Any column can rule a repeat out, and the shortest is the quickest.
    name, cells = min(
        zip(block.names, block.columns, strict=True), key=lambda pair: len(pair[1][0])
    )
    is_overflowing = any(map(any, block.columns[named:]))
    return not is_overflowing and name.lower() not in map(str.lower, map(str.strip, set(cells)))


def _about_first_rows(
    headings: Sequence[Heading], heading: Heading, finder: ColumnFinder
) -> Iterator[str]:
    if heading.rows_to_skip and (above := heading.rows_above(headings)):
        yield (
            f"{finder.source} has {counted(len(above), 'row')} above its header, "
            f"from {quoted(above[0][0])} on, which were taken for a title."
        )
    if heading.height > 1:
        yield f"{finder.source} is a survey's export, with a header of {heading.height} rows."
    if finder.settings.header and (rows := heading.rows_below(headings)):
        first, *below = rows
        if looks_like_header(first, below) and (flags := column_flags(first, below, finder)):
            yield (
                f"The first row of {finder.source} is read as a document, but looks like a "
                f"header: {listing(first)}. If it is one, drop --header and give {flags}."
            )


class _Overflow:
    """Mends the texts that an unquoted delimiter has cut, whose rest fell in unnamed columns."""

    def __init__(self, heading: Heading, sample: Sequence[list[str]], finder: ColumnFinder) -> None:
        self.count, self.first_place = 0, ""
        self._named, self._delimiter = heading.named_width, heading.delimiter or ","
        texts = () if finder.settings.header else finder.find(heading.names).get("text", ())
        self._text = max(texts, default=None)
        # A column that most rows fill has merely lost its name, and a sheet often has notes.
        filled = sum(any(row[self._named : self._named + 1]) for row in sample)
        self._needs_space = 2 * filled > len(sample) or not heading.delimiter

    def mend(self, row: list[str], place: str) -> None:
        """Join the row's surplus cells to its text, in place, if they are the rest of it."""
        if self._text is None or not row[self._named].strip():
            return
        follows_space = row[self._text + 1].startswith(" ")
        if self._text + 1 < self._named:
            if follows_space:
                raise InputError(
                    f"{place}: the text seems to run on into {quoted(row[self._text + 1])}, and "
                    "to push the other cells out of their columns. Make it one cell, with double "
                    "quotes around it in a CSV file."
                )
        elif follows_space or not self._needs_space:
            end = max(at for at, cell in enumerate(row, start=1) if cell.strip())
            row[self._text] = self._delimiter.join(row[self._text : end])
            self.count, self.first_place = self.count + 1, self.first_place or place


def _repeats(row: list[str], names: Sequence[str]) -> bool:
    if len(names) == 1:
        return row[0].strip() == names[0]  # "Text" could be somebody's whole message
    return all(cell.strip().lower() == name.lower() for cell, name in zip(row, names, strict=False))
