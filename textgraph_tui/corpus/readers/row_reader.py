"""From any reader's rows to documents, a block of columns at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat

from textgraph_tui.corpus.cells import cell_text, column_text
from textgraph_tui.corpus.documents import SPLIT_NAMES, Document, Split, canonical, documents_of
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
from textgraph_tui.corpus.readers.records import BLOCK_ROWS, Block, Header, Items, Row, first_row
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.utils.display import counted, quoted

_ROWS_FOR_ADVICE = 30


@dataclass
class ColumnsMet:
    """What a reader has met, from which an input's columns are checked.

    Attributes:
        first_rows: The first row with each set of column names, and its table's header.
        textless: How many rows have no text column.
        textless_sample: The first of those.
    """

    first_rows: list[tuple[Header | None, Row]] = field(default_factory=list)
    textless: int = 0
    textless_sample: list[Row] = field(default_factory=list)


class RowReader:
    """Turns one input's rows into documents.

    A document's label is still its cell's text: `label_column.decode_labels` needs them all.
    A reader that `is_partial` has only part of the input, and leaves its checks to `check_parts`.
    """

    def __init__(
        self, finder: ColumnFinder, report: Listener = silent, *, is_partial: bool = False
    ) -> None:
        self.finder, self.met, self._is_partial = finder, ColumnsMet(), is_partial
        self.schema = Schema()  # stays empty for a format without column names
        self._report, self._schema = report, Schema()
        self._header: Header | None = None
        self._layouts: dict[tuple[str, ...], _Layout] = {}

    def batches(
        self,
        items: Items,
        first_number: int = 0,
        split: Split | None = None,
        at_once: int = BLOCK_ROWS,
    ) -> Iterator[list[Document]]:
        """Yield a document for each row, in batches, and fill in `schema`.

        Args:
            items: What a format's reader yields.
            first_number: Rows without an id are numbered from this.
            split: The split of an input that holds only one.
            at_once: How many lone rows may wait for a batch.
        """
        number = first_number
        try:
            for rows in self._gathered(flatten_annotations(items, self.finder), at_once):
                documents = self._documents(rows, number, split)
                number += len(documents)
                yield documents
            if self._layouts and not self._is_partial:
                self._check_ragged()
        except RecursionError as error:
            raise InputError(
                f"{self.finder.source} is nested too deeply. {LESS_NESTING}"
            ) from error

    def check_parts(self, parts: Iterable[ColumnsMet]) -> None:
        """Fill in `schema`, and raise or warn, as if this reader had read all these parts."""
        for part in parts:
            for header, row in part.first_rows:
                self._header, self.schema = header, self._schema
                self._layout(row)
            self.met.textless += part.textless
            self.met.textless_sample += part.textless_sample
        if self._layouts:
            self._check_ragged()

    def _gathered(self, items: Items, at_once: int) -> Iterator[Block | list[Row]]:
        """Blocks, and lists of the rows between them. A list of texts gives a row for each."""
        waiting: list[Row] = []
        for item in items:
            if isinstance(item, Header):
                self._header, self.schema = item, self._schema
            elif isinstance(item, Notice):
                self._report(item)
            elif isinstance(item, Block) and self._layout(item).has_one_text_each(item):
                if waiting:
                    yield waiting
                waiting = []
                yield item
            else:
                layout = self._layout(item)
                for row in item.rows() if isinstance(item, Block) else [item]:
                    if not layout.text:
                        self.met.textless += 1
                        if self.met.textless <= _ROWS_FOR_ADVICE:
                            self.met.textless_sample.append(row)
                    waiting += layout.rows_in(row)
            if len(waiting) >= at_once:
                yield waiting
                waiting = []
        if waiting:
            yield waiting

    def _documents(
        self, rows: Block | list[Row], first: int, split: Split | None
    ) -> list[Document]:
        if isinstance(rows, Block):
            numbers = range(first, first + len(rows.columns[0]))
            return self._layouts[rows.names].documents(rows, numbers, split)
        numbers_by_names = defaultdict(list)
        for number, row in enumerate(rows, first):
            numbers_by_names[row.names].append(number)
        by_number: dict[int, Document] = {}
        for names, its in numbers_by_names.items():
            block = Block.of([rows[number - first] for number in its])
            by_number.update(
                zip(its, self._layouts[names].documents(block, its, split), strict=True)
            )
        return [by_number[number] for number in range(first, first + len(rows))]

    def _layout(self, item: Row | Block) -> "_Layout":
        if (known := self._layouts.get(item.names)) is None:
            known = self._layouts[item.names] = self._new_layout(first_row(item))
        return known

    def _new_layout(self, row: Row) -> "_Layout":
        finder, names, schema, header = self.finder, row.names, self._schema, self._header
        self.met.first_rows.append((header, row))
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

    def _check_ragged(self) -> None:
        source, schema = self.finder.source, self._schema
        textless, sample = self.met.textless, self.met.textless_sample[:_ROWS_FOR_ADVICE]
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
        self._shared_labels: dict[str, str | None] = {}  # one string for each, to save memory
        self._features = [names[at] for at in found.get("feature", ())]
        if not finder.keeps_columns and not self._features:
            needed = id_candidates(name for name, _ in self._others)
            self._others = [(name, at) for name, at in self._others if name in needed]
        self._id_prefix = finder.shard and f"{finder.shard}:"
        # In a column that was found by a name such as "text", a list may as well hold its tokens.
        name = names[self.text[0]] if len(self.text) == 1 else ""
        self._lists_texts = bool(name) and (finder.names_text(name) or name.lower().endswith("s"))

    def has_one_text_each(self, block: Block) -> bool:
        if self._lists_texts:
            return set(map(type, block.columns[self.text[0]])) == {str}
        return bool(self.text)

    def rows_in(self, row: Row) -> Iterable[Row]:
        """The row, or a row for each item of a text cell that is a list."""
        if self._lists_texts and isinstance(row.values[self.text[0]], list | tuple):
            return row_for_each_text(row, self.text[0], self._label, self._id)
        return [row]

    def documents(
        self, block: Block, numbers: Sequence[int], file_split: Split | None
    ) -> list[Document]:
        """A document for each row. `numbers` are for those that have no id."""
        fields = zip(
            self._ids(block, numbers),
            self._texts(block),
            self._labels(block),
            repeat(file_split) if self._split is None else _splits(block, self._split, file_split),
            strict=False,
        )
        if not self._others:
            return documents_of(fields)
        names = [name for name, _ in self._others]
        cells = zip(*(_column_text(block, at) for _, at in self._others), strict=True)
        documents = documents_of(fields, map(dict, map(zip, repeat(names), cells)))
        if self._features:
            return [each.with_features(self._features) for each in documents]
        return documents

    def _ids(self, block: Block, numbers: Sequence[int]) -> list[str]:
        if self._id is None:
            return [f"{self._id_prefix}{number}" for number in numbers]
        ids = list(map(str.strip, _cells(block, self._id, "id")))
        if (at := _first_longer(ids, MAX_ID_LENGTH)) is not None:
            raise InputError(
                f"{block.place(at)}: the id has over {MAX_ID_LENGTH:,} characters. "
                "Choose another column with --id-column, or pass --id-column '' to number the rows."
            )
        if all(ids):
            return ids
        return [own or f"{self._id_prefix}{n}" for own, n in zip(ids, numbers, strict=True)]

    def _texts(self, block: Block) -> Iterable[str]:
        columns = [_cells(block, at, "text") for at in self.text]
        if len(columns) < 2:
            return columns[0] if columns else repeat("")
        return [" ".join(filter(str.strip, parts)) for parts in zip(*columns, strict=True)]

    def _labels(self, block: Block) -> Iterable[str | None]:
        if self._label is None:
            return repeat(None)
        cells = _cells(block, self._label, "label")
        for cell in dict.fromkeys(cells):
            self._shared_labels.setdefault(cell, cell if cell.strip() else None)
        return map(self._shared_labels.__getitem__, cells)


def _other_columns(names: Sequence[str], used: set[int]) -> list[tuple[str, int]]:
    """Names and positions. A repeated name is numbered, as pandas does: note, note.1."""
    others: dict[str, int] = {}
    for position, name in enumerate(names):
        if name and position not in used:
            spellings = (f"{name}.{n}" if n else name for n in count())
            others[cell_text(next(each for each in spellings if each not in others))] = position
    return list(others.items())


def _cells(block: Block, position: int, role: str) -> Sequence[str]:
    """The text of a column with a role. Only a label may be a list or an object."""
    values, cells = block.columns[position], _column_text(block, position)
    if cells is not values and role != "label":
        for at, value in enumerate(values):
            if isinstance(value, list | dict | tuple):
                raise _several_values(block.row(at), position, role)
        cells = list(map(str, cells))
    if (longest := _first_longer(cells, MAX_FIELD_LENGTH)) is not None:
        raise InputError(
            f"{block.place(longest)}: the {role} has over {MAX_FIELD_LENGTH:,} characters, which "
            "is the limit. Shorten it."
        )
    return cells


def _column_text(block: Block, position: int) -> Sequence[str]:
    try:
        return column_text(block.columns[position])
    except RecursionError:
        for at, value in enumerate(block.columns[position]):
            try:
                cell_text(value)
            except RecursionError as error:
                raise InputError(
                    f"{block.place(at)} is nested too deeply. {LESS_NESTING}"
                ) from error
        raise


def _first_longer(cells: Sequence[str], limit: int) -> int | None:
    if max(map(len, cells)) <= limit:
        return None
    return next(at for at, cell in enumerate(cells) if len(cell) > limit)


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


def _splits(block: Block, position: int, file_split: Split | None) -> Iterable[Split | None]:
    cells, splits = _cells(block, position, "split"), {}
    for cell in dict.fromkeys(cells):
        if (name := canonical(cell)) not in SPLIT_NAMES:
            raise InputError(
                f"{block.place(cells.index(cell))}: the split {quoted(cell)} is not train, val or "
                "test. Correct it, or pass --split-column '' to draw the splits."
            )
        own = SPLIT_NAMES[name]
        if own is not None and file_split not in (None, Split.TRAIN, own):
            raise InputError(
                f"{block.place(cells.index(cell))}: the split is {quoted(cell)}, but the file was "
                "given as another. Correct it, or pass --split-column '' to go by the files."
            )
        splits[cell] = file_split if own is None else own
    return map(splits.__getitem__, cells)
