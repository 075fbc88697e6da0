"""Weight tables, features by classes: dense arrays, or sparse ones where classes are many.

A model file has quantised ones, which only `multiply`, `take_rows` and `TextScorer` accept.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config import size_limits
from textgraph_tui.errors import InputError
from textgraph_tui.ops.conversions import native_rows, to_single
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.ops.quantization import QuantizedTable
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

Table: TypeAlias = Floats | csr_array

# Above this share of non-zeros, a dense table is about as small and much faster.
_MAX_SPARSE_DENSITY = 0.25


def should_be_sparse(features: int, classes: int) -> bool:
    """Whether a table of coefficients of this shape is worth pruning."""
    limits = size_limits.CURRENT
    return classes > limits.dense_classes and features * classes > limits.dense_weights


def pruned(table: Floats, threshold: float) -> csr_array:
    """The entries whose magnitude exceeds the threshold."""
    positions = np.flatnonzero(np.abs(table) > threshold)
    height, width = table.shape
    offsets = np.searchsorted(positions, width * np.arange(height + 1)).astype(np.int32)
    columns = (positions % width).astype(np.int32)
    return csr_array((table.ravel()[positions], columns, offsets), table.shape)


def compact(table: csr_array) -> Table:
    """The same values, in the form that suits their density."""
    return np.asarray(table.toarray()) if _is_dense(table) else table


def is_better_dense(table: csr_array) -> bool:
    """Whether a table that is about to score many texts is worth the memory of a dense one."""
    return _is_dense(table) or table.shape[0] * table.shape[1] <= size_limits.CURRENT.dense_weights


def _is_dense(table: csr_array) -> bool:
    return bool(table.nnz > _MAX_SPARSE_DENSITY * table.shape[0] * table.shape[1])


def multiply(features: csr_array | Floats, table: Table, threads: int) -> Floats:
    """`features @ table`, as a dense array."""
    if isinstance(features, np.ndarray):
        return np.asarray(features @ table)
    if isinstance(table, QuantizedTable):
        return table.multiplied_by(features)
    if isinstance(table, csr_array):
        return np.asarray((features @ table).toarray())
    return SpMM(features, threads) @ table


def take_rows(table: Table, rows: Indices) -> Floats:
    """`table[rows]`, as a dense array."""
    return np.asarray(table[rows].toarray() if isinstance(table, csr_array) else table[rows])


def add_scaled(total: Table | None, weight: float, table: Table) -> Table:
    """`total + weight × table`. A dense `total` is overwritten."""
    term = np.float32(weight) * table
    if isinstance(total, np.ndarray) and isinstance(term, np.ndarray):
        total += term
        return total
    return term if total is None else total + term


def store_table(name: str, table: Table) -> Arrays:
    """The table as arrays: one under `name` if it is dense, and else several under `name.`."""
    if isinstance(table, QuantizedTable):
        return prefixed(name, table.state_dict())
    return prefixed(name, matrix_arrays(table)) if isinstance(table, csr_array) else {name: table}


def restore_table(name: str, state: Arrays) -> Table:
    """The inverse of `store_table`, in single precision."""
    if name in state:
        return to_single(state[name])
    parts = under(name, state)
    if "step_codes" in parts:
        return QuantizedTable.restore(parts)
    with refusing_damage():
        native_rows(table := matrix_from(parts))  # a file may hold any indices
    return table


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turns the failures of arrays that do not fit each other into an InputError."""
    try:
        yield
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(
            "The model is damaged: its arrays do not fit each other. Train or export it again."
        ) from error
