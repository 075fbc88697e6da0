"""Small operations on sparse matrices that several graphs need."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # `build-graph` does without this slow import
    from scipy.sparse import csr_array

ABSENT = -1


def csr_from(
    data: NDArray[Any], indices: NDArray[Any], indptr: NDArray[Any], shape: tuple[int, ...]
) -> csr_array:
    from scipy.sparse import csr_array

    return csr_array((data, indices, indptr), shape)


def with_values(matrix: csr_array, values: NDArray[Any]) -> csr_array:
    return csr_from(values, matrix.indices, matrix.indptr, matrix.shape)


def rows_of(matrix: csr_array) -> NDArray[np.int32]:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def where(matrix: csr_array, kept: NDArray[np.bool_]) -> csr_array:
    """The matrix with only the stored entries that are `kept`."""
    positions = np.flatnonzero(kept)
    offsets = np.searchsorted(positions, matrix.indptr).astype(matrix.indptr.dtype)
    return csr_from(matrix.data[positions], matrix.indices[positions], offsets, matrix.shape)


def without_rows(table: Any, is_cleared: NDArray[np.bool_]) -> Any:
    """A dense or sparse table with zeros in these rows. It may have fewer rows than the mask."""
    is_cleared = is_cleared[: table.shape[0]]
    if isinstance(table, np.ndarray):
        cleared = table.copy()
        cleared[np.flatnonzero(is_cleared)] = 0
        return cleared
    return where(table, ~is_cleared[rows_of(table)])


def scaled_rows(matrix: csr_array, scales: NDArray[Any]) -> csr_array:
    return with_values(matrix, matrix.data * np.repeat(scales, np.diff(matrix.indptr)))


def unit_rows(matrix: csr_array) -> csr_array:
    """Each row at Euclidean length one. No stored entry may be zero."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return with_values(matrix, matrix.data / np.repeat(lengths, np.diff(matrix.indptr)))


def pair_keys(matrix: csr_array) -> NDArray[np.int64]:
    """A number for each entry, from its row and column. They rise if the rows are sorted."""
    keys: NDArray[np.int64] = rows_of(matrix).astype(np.int64) * matrix.shape[1] + matrix.indices
    return keys


def find_keys(known: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each wanted key's place among the known ones, which rise; or else ABSENT."""
    if not len(known):
        return np.full(len(wanted), ABSENT)
    indices = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[indices] == wanted, indices, ABSENT)


def matrix_arrays(matrix: csr_array) -> dict[str, NDArray[Any]]:
    shape = np.array(matrix.shape)
    return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": shape}


def matrix_from(arrays: dict[str, NDArray[Any]]) -> csr_array:
    return csr_from(arrays["data"], arrays["indices"], arrays["indptr"], tuple(arrays["shape"]))


def in_common(first: csr_array, second: csr_array) -> tuple[csr_array, csr_array]:
    """Both matrices, with only the columns in which the first has an entry."""
    columns = np.unique(first.indices)
    return first[:, columns], second[:, columns]
