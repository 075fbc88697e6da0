"""Parquet and Arrow (Feather) files, through PyArrow, with Hugging Face's ClassLabel feature."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.limits import check_expansion
from textgraph_tui.corpus.readers.records import BLOCK_ROWS, Block, Header, Items, Row, numbered
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.optional_imports import optional

# Few, since a file may hold one long value once for any number of rows.
_BATCH_SIZE = 32


def read_parquet(path: Path, finder: ColumnFinder) -> Items:
    """Stream a Parquet file's rows."""
    with _reading("Parquet", finder), path.open("rb") as file:
        table, size = optional("pyarrow.parquet", "Reading Parquet").ParquetFile(file), _size(path)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        declared = sum(group.total_byte_size for group in groups)
        check_expansion(finder.source, max(declared, table.metadata.num_rows), size)
        batches = table.iter_batches(
            _BATCH_SIZE, columns=_wanted(table.schema_arrow, finder), use_threads=False
        )
        yield from _rows(batches, table.schema_arrow, size, finder)


def read_arrow(path: Path, finder: ColumnFinder) -> Items:
    """Stream the rows of a Feather file, or of the Arrow stream that Hugging Face saves."""
    ipc = optional("pyarrow.ipc", "Reading Arrow")
    with _reading("Arrow", finder), path.open("rb") as file:
        if file.peek(6).startswith(b"ARROW1"):
            reader = ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            reader = batches = ipc.open_stream(file)
        wanted = _wanted(reader.schema, finder)
        yield from _rows((b.select(wanted) for b in batches), reader.schema, _size(path), finder)


@contextmanager
def _reading(kind: str, finder: ColumnFinder) -> Iterator[None]:
    arrow = optional("pyarrow", f"Reading {kind}")
    try:
        yield
    except (InputError, PermissionError):
        raise
    except (arrow.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        raise InputError(
            f"{finder.source} is not a whole {kind} file ({error}). Write it again."
        ) from error


def _size(path: Path) -> int:
    return path.stat().st_size


def _wanted(schema: Any, finder: ColumnFinder) -> list[str]:
    """The columns to read: all but pandas' unnamed index, and binary ones that have no role."""
    used = {at for positions in finder.find(schema.names).values() for at in positions}
    return [
        field.name
        for at, field in enumerate(schema)
        if at in used or not ("binary" in str(field.type) or field.name.startswith("__index_level"))
    ]


def _rows(batches: Iterable[Any], schema: Any, size: int, finder: ColumnFinder) -> Items:
    match json.loads((schema.metadata or {}).get(b"huggingface", "null")):
        case {"info": {"features": dict(features)}}:
            classes = class_names(features)
        case _:
            classes = {}
    yield Header()
    count = 0
    for table in _gathered(batches, size, finder):
        cells = dict(zip(table.column_names, table.columns, strict=True))
        place = numbered(f"{finder.source}, row ", range(count + 1, count + 1 + table.num_rows))
        columns = {name: each.to_pylist() for name, each in cells.items()}
        for name in classes.keys() & columns.keys():
            columns[name] = [
                with_class_label_names({name: cell}, classes, place(at))[name]
                for at, cell in enumerate(columns[name])
            ]
        count += table.num_rows
        yield (
            Block(place, tuple(columns), list(columns.values()))
            if columns
            else Row(place(0), (), ())
        )


def _gathered(batches: Iterable[Any], size: int, finder: ColumnFinder) -> Iterator[Any]:
    """Tables that have rows, joined from batches that have each been checked for a bomb."""
    joined = optional("pyarrow", "Reading Arrow").Table.from_batches
    unpacked, waiting = 0, []
    for batch in filter(len, batches):
        check_expansion(finder.source, unpacked := unpacked + batch.nbytes, size)
        waiting.append(batch)
        if len(waiting) * len(batch) >= BLOCK_ROWS:
            yield joined(waiting)
            waiting = []
    if waiting:
        yield joined(waiting)


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the names of each ClassLabel column, or list of them, in `Features.to_dict()`."""
    found = {}
    for column, feature in features.items():
        match feature:
            case {"names": [*names]} | {"feature": {"names": [*names]}} | [{"names": [*names]}]:
                found[column] = list(map(str, names))
    return found


def with_class_label_names(
    cells: dict[str, Any], classes: Mapping[str, list[str]], place: str
) -> dict[str, Any]:
    """Replace a row's class numbers by their names, in place."""

    def name(column: str, value: object) -> object:
        if hasattr(value, "tolist"):  # a dataset may be formatted as arrays or tensors
            value = value.tolist()
        if isinstance(value, list):
            return [name(column, each) for each in value]
        if not isinstance(value, int):
            return value
        if value >= len(classes[column]):
            raise InputError(
                f"{place}: {quoted(column)} is {value}, but only {len(classes[column])} classes "
                "have names. Correct the value or the dataset's features."
            )
        return None if value < 0 else classes[column][value]

    for column in classes.keys() & cells.keys():
        cells[column] = name(column, cells[column])
    return cells
