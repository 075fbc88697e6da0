"""Arrays into the extension's types and back. Nothing large is copied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui import _native
from textgraph_tui.ops.matrices import csr_from
from textgraph_tui.utils.arrays import Indices

if TYPE_CHECKING:  # `build-graph` does without this slow import
    from scipy.sparse import csr_array


def native_rows(matrix: csr_array | CsrArrays) -> _native.CsrView:
    """The matrix's sparsity pattern, as the extension takes it.

    Raises:
        ValueError: An index is out of range, which SciPy would not notice.
    """
    if (columns := matrix.indices).dtype != np.int32:
        columns = columns.clip(-1, 2**31 - 1)
    offsets = matrix.indptr.astype(np.int64, copy=False)
    return _native.CsrView(columns.astype(np.int32, copy=False), offsets, matrix.shape[1])


class CsrArrays(NamedTuple):
    """The parts of a CSR matrix, under SciPy's names and with its index types."""

    data: NDArray[np.float32]
    indices: Indices
    indptr: Indices
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: _native.Csr) -> Self:
        offsets = matrix.offsets
        # SciPy gives both index arrays one type, and 64-bit offsets would have it copy the columns.
        kind: Any = np.int32 if offsets[-1] < 2**31 else np.int64
        indices, indptr = matrix.columns.astype(kind, copy=False), offsets.astype(kind)
        return cls(matrix.weights, indices, indptr, matrix.shape)

    def to_scipy(self) -> csr_array:
        return csr_from(*self)


def to_scipy(matrix: _native.Csr) -> csr_array:
    return CsrArrays.of(matrix).to_scipy()


def concatenate_ranges(
    ids: NDArray[np.int32], starts: NDArray[np.int64], lengths: NDArray[np.int64]
) -> NDArray[np.int32]:
    """`ids[start : start + length]` for each range, without an index array twice the size."""
    return _native.concatenate_ranges(ids.astype(np.int32, copy=False), starts, lengths)


def to_half(values: NDArray[np.float32]) -> NDArray[np.float16]:
    """`astype(float16)`, which NumPy does not vectorise."""
    return _native.to_half(values.ravel()).view(np.float16).reshape(values.shape)


def to_single(values: NDArray[Any]) -> NDArray[np.float32]:
    """`astype(float32, copy=False)`, but quick for half precision too."""
    if values.dtype != np.float16:
        return values.astype(np.float32, copy=False)
    return _native.from_half(values.ravel().view(np.uint16)).reshape(values.shape)
