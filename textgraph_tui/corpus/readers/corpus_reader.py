"""Reading a corpus's files as one sequence of documents, with their ids and labels resolved."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from textgraph_tui.config.ignored_flags import ignored_by_format, ignored_splitting
from textgraph_tui.config.settings import INPUT_FORMATS
from textgraph_tui.corpus.cells import JsonLiteral
from textgraph_tui.corpus.documents import Document, Split, canonical
from textgraph_tui.corpus.origins import is_provenance_column
from textgraph_tui.corpus.readers import hints
from textgraph_tui.corpus.readers.annotation_tools import is_own_export
from textgraph_tui.corpus.readers.columns import ColumnFinder, Schema, find_id_column, with_id_from
from textgraph_tui.corpus.readers.folders import is_one_document, read_folders, read_one_document
from textgraph_tui.corpus.readers.formats import READERS, format_of
from textgraph_tui.corpus.readers.json_objects import read_objects
from textgraph_tui.corpus.readers.label_column import decode_labels, find_indicators, gather_labels
from textgraph_tui.corpus.readers.records import Items, Rows
from textgraph_tui.corpus.readers.row_reader import RowReader
from textgraph_tui.corpus.readers.table_folders import read_shard, read_tables, tables_in
from textgraph_tui.corpus.readers.unpacking import on_disk, title_of
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.utils.display import listing, quoted

_ROWS_FOR_ID = 10_000
_Part = tuple[Path | Rows, ColumnFinder, Split | None]


class CorpusReader:
    """Iterates over the documents of DATA, then of --validation-file and --test-file.

    Attributes:
        schema: The columns of DATA. Known once the documents have been read.
    """

    def __init__(self, data: str | Rows, finder: ColumnFinder, report: Listener = silent) -> None:
        self.schema = Schema()
        self._data, self._finder, self._report = data, finder, report

    def __iter__(self) -> Iterator[Document]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Document]]:
        with ExitStack() as stack:
            yield from self.read(self._open(stack))

    def read(self, parts: list[_Part]) -> Iterator[list[Document]]:
        """Read inputs that are open already. Without labels to decode, it streams them."""
        for warning in ignored_splitting(self._finder.settings):
            self._report(Notice(warning))
        batches, preview = self._batches(parts, self._report), self._batches(parts, silent)
        if "label" in self._finder.roles:
            documents = self._labelled(list(chain.from_iterable(batches)))
            batches, preview = iter([documents]), iter([documents])
        column = self._id_column(chain.from_iterable(preview))
        for batch in batches:
            yield [with_id_from(each, column) for each in batch] if column else batch
        if column:
            self.schema.columns["id"] = (column,)

    def _open(self, stack: ExitStack) -> list[_Part]:
        data, finder, settings = self._data, self._finder, self._finder.settings
        others = {Split.VALIDATION: settings.validation_file, Split.TEST: settings.test_file}
        origin = stack.enter_context(on_disk(data)) if isinstance(data, str) else list(data)
        parts: list[_Part] = [(origin, finder, Split.TRAIN if any(others.values()) else None)]
        for split, name in others.items():
            if name:  # it may have no labels, as a competition's test file has none
                its_finder = replace(finder, source=title_of(name), may_lack=("label", "split"))
                parts.append((stack.enter_context(on_disk(name)), its_finder, split))
        return parts

    def _batches(self, parts: list[_Part], report: Listener) -> Iterator[list[Document]]:
        count = 0
        for origin, finder, split in parts:
            reader, before = RowReader(finder, report), count
            # The folders of two splits often have the same names within.
            prefix = (
                f"{split.title}/" if split is not None and _has_paths_as_ids(origin, finder) else ""
            )
            for batch in reader.batches(read_items(origin, finder), before, split):
                if not count:
                    self.schema = reader.schema
                yield [each._replace(id=prefix + each.id) for each in batch] if prefix else batch
                count += len(batch)
            if count == before and not finder.keeps_blank_rows:
                raise InputError(
                    f"{finder.source} has no documents. Give a file with a row for each."
                )
            if finder.trained and finder.chosen("text") is None:
                for warning in hints.partial_text(reader.schema, finder.trained):
                    report(Notice(warning))
            if before and reader.schema.columns:
                self._compare(reader.schema, finder.source, report)

    def _compare(self, other: Schema, name: str, report: Listener) -> None:
        """Warn if another file's text or labels came from other columns than DATA's."""
        for role in ("text", "label"):
            first, its = self.schema.roles.get(role), other.roles.get(role)
            if first and canonical(first) != canonical(its or ""):
                found = f"its {role}s from {quoted(its)}" if its else f"no {role}s"
                report(Notice(f"{name} has no column {quoted(first)}, and gave {found}."))

    def _id_column(self, documents: Iterator[Document]) -> str | None:
        finder = self._finder
        if finder.chosen("id") is not None or (first := next(documents, None)) is None:
            return None
        if "id" in self.schema.columns:
            return None
        named = [name for s in (finder.settings, finder.trained) if s for name in s.named_columns]
        # Ids need not be distinct in prediction, which must not keep one for each row.
        rest = islice(documents, _ROWS_FOR_ID) if finder.keeps_blank_rows else documents
        return find_id_column(first, rest, excluded=named)

    def _labelled(self, documents: list[Document]) -> list[Document]:
        finder, schema = self._finder, self.schema
        if schema.names:
            warnings = list(hints.swallowed_rows(documents))
            if finder.chosen("text") is None and not (
                finder.trained or is_own_export(schema.names)
            ):
                warnings += hints.unread_title(documents, schema)
            for warning in warnings:
                self._report(Notice(warning))
            if "label" not in schema.columns:
                self._find_labels(documents)
        if len(columns := schema.columns.get("label", ())) > 1:
            documents = gather_labels(documents, columns)
        settings, is_export = finder.settings, is_own_export(schema.names)
        has_tuples = (isinstance(e.label, JsonLiteral) and e.label[0] == "[" for e in documents)
        if is_export and not isinstance(self._data, str) and any(has_tuples):
            settings = replace(settings, multi_label=True)  # a Document's label says its own kind
        return decode_labels(documents, settings, self._report, is_export=is_export)

    def _find_labels(self, documents: list[Document]) -> None:
        """Take the 0/1 columns for the labels, if the table has no other columns."""
        finder, hint = self._finder, ""
        if finder.chosen("label") is None and len(rough := find_indicators(documents, 0.2)) > 1:
            found = find_indicators(documents)
            filled = {name for e in documents for name, cell in e.columns.items() if cell.strip()}
            filled = {name for name in filled if not is_provenance_column(name)}
            if filled <= {*found, self._id_column(iter(documents))}:
                self.schema.columns["label"] = tuple(found)
                told = f"The labels are read from the 0/1 columns {listing(found)}."
                self._report(Notice(f"{told} If they are not labels, pass --label-column ''."))
                return
            hint = f"If each 0/1 column is a label, give {hints.repeated_flag('label', rough)}."
        if "label" in finder.required:
            raise InputError(f"{finder.lacks('label', 'label', self.schema.names)} {hint}".strip())
        if hint:
            self._report(Notice(f"{finder.source} has no label column. {hint}"))


def _has_paths_as_ids(origin: Path | Rows, finder: ColumnFinder) -> bool:
    is_folder = isinstance(origin, Path) and origin.is_dir() and not tables_in(origin, finder)
    return is_folder and finder.chosen("id") != ()


def read_items(origin: Path | Rows, finder: ColumnFinder) -> Items:
    """Read an input with the reader for its format."""
    if not isinstance(origin, Path):
        yield from _ignored_flags("rows", finder)
        yield from read_objects(((f"Item {at}", row) for at, row in enumerate(origin)), finder)
    elif origin.is_dir():
        if tables := tables_in(origin, finder):
            yield from read_tables(origin, tables, finder)
        else:
            yield from _ignored_flags("folder", finder)
            yield from read_folders(origin, finder)
    elif is_one_document(origin) and not finder.settings.input_format:
        yield from read_one_document(origin, finder)
    else:
        if (kind := format_of(origin, finder)) is None:
            raise InputError(
                f"The name of {finder.source} does not say what format it is in. "
                f"Give --input-format one of: {', '.join(INPUT_FORMATS)}."
            )
        yield from _ignored_flags(kind, finder)
        if finder.shard:
            yield from read_shard(origin, Path(finder.shard), finder)
        else:
            yield from READERS[kind](origin, finder)


def _ignored_flags(kind: str, finder: ColumnFinder) -> Items:
    return map(Notice, ignored_by_format(finder.settings, kind, finder.source))
