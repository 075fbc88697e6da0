"""From any reader's rows to documents, one at a time."""

from collections.abc import Iterator, Sequence
from itertools import count

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import SPLIT_NAMES, Document, Split, canonical
from textgraph_tui.corpus.readers.annotation_tools import flatten_annotations
from textgraph_tui.corpus.readers.column_guesses import column_flags
from textgraph_tui.corpus.readers.columns import (
    ColumnFinder,
    MissingColumnError,
    Schema,
    id_candidates,
)
from textgraph_tui.corpus.readers.hints import repeated_flag
from textgraph_tui.corpus.readers.limits import LESS_NESTING, MAX_FIELD_LENGTH, MAX_ID_LENGTH
from textgraph_tui.corpus.readers.paths import leaves, row_for_each_text
from textgraph_tui.corpus.readers.records import Header, Items, Row
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.utils.display import counted, quoted

_ROWS_FOR_ADVICE = 30


class RowReader:
    """Turns one input's rows into documents.

    A document's label is still its cell's text: `label_column.decode_labels` needs them all.
    """

    def __init__(self, finder: ColumnFinder, report: Listener = silent) -> None:
        self.finder = finder
        self.schema = Schema()  # stays empty for a format without column names
        self._report = report

    def documents(
        self, items: Items, first_number: int = 0, split: Split | None = None
    ) -> Iterator[Document]:
        """Yield a document for each row, and fill in `schema`.

        Args:
            items: What a format's reader yields.
            first_number: Rows without an id are numbered from this.
            split: The split of an input that holds only one.
        """
        header, names, schema = None, None, Schema()
        layouts: dict[tuple[str, ...], _Layout] = {}
        numbers, textless = count(first_number), 0
        row, sample = None, list[Row]()
        try:
            for item in flatten_annotations(items, self.finder):
                if isinstance(item, Row):
                    if (row := item).names != names:
                        if (names := row.names) not in layouts:
                            layouts[names] = self._layout(row, schema, header)
                        layout = layouts[names]
                    if not layout.text:
                        textless += 1
                        if textless <= _ROWS_FOR_ADVICE:
                            sample.append(row)
                    if layout.lists_texts and isinstance(row.values[layout.text[0]], list | tuple):
                        for each in layout.rows_in(row):
                            yield layout.document(each, next(numbers), split)
                    else:
                        yield layout.document(row, next(numbers), split)
                elif isinstance(item, Header):
                    header, self.schema = item, schema
                else:
                    self._report(item)
            if layouts:
                self._check_ragged(schema, textless, sample)
        except RecursionError as error:
            place = row.place if row else self.finder.source
            raise InputError(f"{place} is nested too deeply. {LESS_NESTING}") from error

    def _layout(self, row: Row, schema: Schema, header: Header | None) -> "_Layout":
        finder, names = self.finder, row.names
        found = finder.find(names)
        if not (header and header.is_ragged) and (error := finder.missing(found, names)):
            raise _with_advice(error, [] if "text" in found else [row], finder)
        schema.names.extend([name for name in names if name not in schema.names])
        present = {canonical(name): name for name in schema.names}
        for role, positions in found.items():
            its = tuple(names[at] for at in positions)
            if len(chosen := finder.chosen(role) or ()) > 1:  # this row may lack some
                schema.columns[role] = tuple(filter(None, map(present.get, map(canonical, chosen))))
            elif canonical((first := schema.columns.setdefault(role, its))[0]) not in map(
                canonical, its
            ):
                raise finder.ambiguous(role, [*first, *its])
        return _Layout(names, found, finder)

    def _check_ragged(self, schema: Schema, textless: int, sample: list[Row]) -> None:
        source = self.finder.source
        if not schema.names:
            raise InputError(f'{source} has only empty objects. Give each a "text".')
        if error := self.finder.missing(schema.columns, schema.names):
            raise _with_advice(error, [] if "text" in schema.columns else sample, self.finder)
        if textless:
            lacking, name = counted(textless, "object lacks", "objects lack"), schema.roles["text"]
            self._report(Notice(f"In {source}, {lacking} {quoted(name)}, and so any text."))


def _with_advice(error: InputError, rows: list[Row], finder: ColumnFinder) -> InputError:
    """The refusal of rows that have no text column, with the paths that look like one."""
    flat = [leaves(row.cells) for row in rows]
    names = list({name: None for cells in flat for name in cells})
    flags = column_flags(names, [[each.get(name, "") for name in names] for each in flat], finder)
    return MissingColumnError(f"{error} By their cells, that is {flags}.") if flags else error


class _Layout:
    """Where each role's cells are, in the rows that have these column names."""

    def __init__(
        self, names: tuple[str, ...], found: dict[str, tuple[int, ...]], finder: ColumnFinder
    ) -> None:
        self.text = found.get("text", ())
        single = {
            role: positions[0]
            for role, positions in found.items()
            if role != "feature" and len(finder.chosen(role) or positions) == 1
        }
        self._id, self._label, self._split = map(single.get, ("id", "label", "split"))
        self._others = _other_columns(names, set(single.values()) - set(found.get("feature", ())))
        self._labels: dict[str, str] = {}  # so that documents share one string for a label
        self._features = [names[at] for at in found.get("feature", ())]
        if not finder.keeps_columns and not self._features:
            needed = id_candidates(name for name, _ in self._others)
            self._others = [(name, at) for name, at in self._others if name in needed]
        self._id_prefix = finder.id_prefix
        # In a column that was found by a name such as "text", a list may as well hold its tokens.
        name = names[self.text[0]] if len(self.text) == 1 else ""
        self.lists_texts = bool(name) and (finder.names_text(name) or name.lower().endswith("s"))

    def rows_in(self, row: Row) -> Iterator[Row]:
        """A row for each item of a text cell that is a list."""
        return row_for_each_text(row, self.text[0], self._label, self._id)

    def document(self, row: Row, number: int, file_split: Split | None) -> Document:
        if len(self.text) == 1:
            text = _cell(row, self.text[0], "text")
        else:
            text = " ".join(filter(str.strip, (_cell(row, at, "text") for at in self.text)))
        identifier = "" if self._id is None else _cell(row, self._id, "id").strip()
        if len(identifier) > MAX_ID_LENGTH:
            raise InputError(
                f"{row.place}: the id has over {MAX_ID_LENGTH:,} characters. "
                "Choose another column with --id-column, or pass --id-column '' to number the rows."
            )
        label = "" if self._label is None else _cell(row, self._label, "label")
        document = Document(
            identifier or f"{self._id_prefix}{number}",
            text,
            self._labels.setdefault(label, label) if label.strip() else None,
            file_split if self._split is None else _split(row, self._split, file_split),
        )
        if not self._others:
            return document
        values = row.values
        document = document.with_columns({name: cell_text(values[at]) for name, at in self._others})
        return document.with_features(self._features) if self._features else document


def _other_columns(names: Sequence[str], used: set[int]) -> list[tuple[str, int]]:
    """Names and positions. A repeated name is numbered, as pandas does: note, note.1."""
    others: dict[str, int] = {}
    for position, name in enumerate(names):
        if name and position not in used:
            spellings = (f"{name}.{n}" if n else name for n in count())
            others[cell_text(next(each for each in spellings if each not in others))] = position
    return list(others.items())


def _cell(row: Row, position: int, role: str) -> str:
    """The text of a cell with a role. Only a label may be a list or an object."""
    cell = row.values[position]
    if type(cell) is not str or not cell.isascii():
        if role != "label" and isinstance(cell, list | dict | tuple):
            raise _several_values(row, position, role)
        cell = cell_text(cell) if role == "label" else str(cell_text(cell))
    if len(cell) > MAX_FIELD_LENGTH:
        raise InputError(
            f"{row.place}: the {role} has over {MAX_FIELD_LENGTH:,} characters, which is the "
            "limit. Shorten it."
        )
    return cell


def _several_values(row: Row, position: int, role: str) -> InputError:
    name, cell = row.names[position], row.values[position]
    remedy = f"Give each document one {role}, or choose another column with --{role}-column."
    if role in ("id", "split"):
        remedy += f" To read none, pass --{role}-column ''."
    elif role == "text" and (inner := leaves({name: cell})):
        longest = max(inner, key=lambda path: len(inner[path]))
        condition = "If each is a document" if longest == name else "To read the longest"
        remedy = f"{condition}, give {repeated_flag('text', [longest])} alone."
    return InputError(f"{row.place}: {quoted(name)} holds several values. {remedy}")


def _split(row: Row, position: int, file_split: Split | None) -> Split | None:
    cell = _cell(row, position, "split")
    if (name := cell if cell in SPLIT_NAMES else canonical(cell)) not in SPLIT_NAMES:
        raise InputError(
            f"{row.place}: the split {quoted(cell)} is not train, val or test. "
            "Correct it, or pass --split-column '' to draw the splits."
        )
    if (own := SPLIT_NAMES[name]) is None:
        return file_split
    if file_split not in (None, Split.TRAIN, own):
        raise InputError(
            f"{row.place}: the split is {quoted(cell)}, but the file was given as another. "
            "Correct it, or pass --split-column '' to go by the files."
        )
    return own
