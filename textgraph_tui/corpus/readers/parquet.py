"""Parquet files, through PyArrow."""

from pathlib import Path
from typing import Any

from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.limits import check_expansion
from textgraph_tui.corpus.readers.records import Items, record_of
from textgraph_tui.errors import InputError
from textgraph_tui.utils.optional_imports import optional

# Few, since a file may hold one long value once for any number of rows.
_ROWS_AT_ONCE = 32


def read_parquet(path: Path, finder: ColumnFinder) -> Items:
    arrow, parquet = (optional(name, "Reading Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    with path.open("rb") as file:
        try:
            yield from _items(parquet.ParquetFile(file), path.stat().st_size, finder)
        except (arrow.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
            raise InputError(
                f"{finder.source} is not a whole Parquet file ({error}). Write it again."
            ) from error


def _items(table: Any, size: int, finder: ColumnFinder) -> Items:
    groups = map(table.metadata.row_group, range(table.num_row_groups))
    declared = sum(group.total_byte_size for group in groups)
    check_expansion(finder.source, max(declared, table.metadata.num_rows), size)
    yield (header := finder.header(table.schema_arrow.names))
    number = unpacked = 0
    wanted = [
        field.name
        for field in table.schema_arrow
        if field.name in header.roles.values() or "binary" not in str(field.type)
    ]
    for batch in table.iter_batches(_ROWS_AT_ONCE, columns=wanted):
        check_expansion(finder.source, unpacked := unpacked + batch.nbytes, size)
        for row in batch.to_pylist():
            number += 1
            yield record_of(f"{finder.source}, row {number}", row, header.roles)
