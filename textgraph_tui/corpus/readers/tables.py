"""What CSV files and spreadsheets share once the header is found: reading the rows under it."""

from collections.abc import Iterable, Iterator, Sequence

from textgraph_tui.corpus.readers.column_guesses import column_flags, looks_like_header
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.headers import Heading
from textgraph_tui.corpus.readers.records import Header, Items, Row
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted, listing, quoted


def table_items(
    headings: Sequence[Heading],
    heading: Heading,
    rows: Iterable[tuple[str, list[str]]],
    finder: ColumnFinder,
) -> Items:
    """Yield the rows under a heading. Each comes with its place, and fills the named columns."""
    names, named = tuple(heading.names), heading.named_width
    yield from map(Notice, _about_first_rows(headings, heading, finder))
    yield Header()
    overflow = _Overflow(heading, heading.rows_below(headings), finder)
    first, may_be_shuffled = names[0].lower(), not heading.rows_to_skip
    for number, (place, row) in enumerate(rows):
        if len(row) > named:
            overflow.mend(row, place)
        if row[0].strip().lower() != first or not _repeats(row, names):
            yield Row(place, names, row)
        elif may_be_shuffled and number:
            may_be_shuffled = False
            yield Notice(f"{place}: the header is among the rows. Those above it are read too.")
        else:
            remedy = "Drop --header" if finder.settings.header else "Delete it"
            raise InputError(f"{place}: this repeats the header. {remedy}.")
    if overflow.count:
        yield Notice(
            f"{overflow.first_place}: the text runs on into columns that have no name, as in "
            f"{counted(overflow.count, 'row')} in all. Those cells are joined to it. If they are "
            "something else, give their column a name."
        )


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
