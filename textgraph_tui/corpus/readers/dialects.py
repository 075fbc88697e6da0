"""How a delimited file is split into cells: by flag, or as a sample of its lines shows."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from textgraph_tui.corpus.readers.limits import MAX_FIELD_LENGTH

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t|"
_BLANK = DELIMITERS + " \r\n"
_ROWS_FOR_QUOTING = 500


class Record(NamedTuple):
    """A row, which a quoted cell may carry over several lines."""

    first_line: int
    last_line: int
    cells: list[str]
    is_valid: bool = True  # if not, its quotes were taken for text


class Dialect(NamedTuple):
    """The delimiter and the quoting of a table."""

    delimiter: str
    quote: str = '"'  # empty if quotes are part of the text
    has_backslashes: bool = False  # before a quote within a cell, as R and Spark write it
    is_padded: bool = False  # as in "text, label", where the space belongs to the delimiter

    def reader(self, lines: Iterable[str]) -> "Reader":
        """A strict `csv.reader`."""
        csv.field_size_limit(MAX_FIELD_LENGTH)
        if self.has_backslashes:  # `escapechar` would also take the backslashes out of C:\temp
            lines = (line.replace("\\" + self.quote, 2 * self.quote) for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.is_padded,
            strict=True,
        )

    def records(self, lines: Sequence[str]) -> Iterator[Record]:
        """Yield the rows that are not blank, with their cells stripped, whatever their quotes."""
        padded = self._replace(is_padded=self.is_padded or self.delimiter != " ")
        done = 0
        while done < len(lines):
            start = done
            reader = padded.reader(lines[at] for at in range(start, len(lines)))
            try:
                for cells in reader:
                    first, done = done + 1, start + reader.line_num
                    if lines[first - 1].strip(_BLANK):
                        yield Record(first, done, [cell.strip() for cell in cells])
            except csv.Error:
                cells, done = lines[done].split(self.delimiter), done + 1
                yield Record(done, done, [cell.strip() for cell in cells], is_valid=False)


def find_quoting(lines: Sequence[str], delimiter: str, quote: str | None = None) -> Dialect:
    """The first way of quoting under which the lines are a table, or else the usual way."""
    text = "\n" + "".join(lines)
    marks = ['"' if quote is None else quote]
    opening = {mark for mark in "\"'" if delimiter + mark in text or "\n" + mark in text}
    if quote is None and opening == {"'"} and delimiter != "'":
        marks = ["'"] if _has_single_quoted_names(lines[0], delimiter) else ['"', "'"]
    dialects = [Dialect(delimiter, mark) for mark in marks]
    dialects += [Dialect(delimiter, mark, True) for mark in marks if mark and "\\" + mark in text]
    if len(dialects) == 1 or delimiter not in text:
        return dialects[0]
    return next((each for each in dialects if _is_table(each, lines)), dialects[0])


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells, or the larger of two that tie."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _has_single_quoted_names(line: str, delimiter: str) -> bool:
    names = [name.strip() for name in line.split(delimiter)]
    return len(names) > 1 and all(len(each) > 1 and each[0] == each[-1] == "'" for each in names)


def _is_table(dialect: Dialect, lines: Sequence[str]) -> bool:
    """Whether all rows are valid and equally wide, once any narrower title has ended."""
    records = list(islice(dialect.records(lines), _ROWS_FOR_QUOTING))
    width = usual_width(each.cells for each in records)
    widths = [len(each.cells) for each in records]
    body = widths[widths.index(width) :] if records else []
    return max(widths, default=0) == width == min(body, default=0) and all(
        each.is_valid for each in records
    )
