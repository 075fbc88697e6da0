"""Arrays into the extension's types and back. Nothing large is copied."""

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui import _native


def native_rows(matrix: csr_array) -> _native.CsrView:
    """Each row's columns."""
    columns = matrix.indices.astype(np.int32, copy=False)
    return _native.CsrView(columns, matrix.indptr, matrix.shape[1])


def to_scipy(matrix: _native.Csr) -> csr_array:
    # SciPy gives both index arrays one type, and 64-bit offsets would have it copy the columns.
    fits = matrix.offsets[-1] <= np.iinfo(np.int32).max
    offsets = matrix.offsets.astype(np.int32) if fits else matrix.offsets
    return csr_array((matrix.weights, matrix.columns, offsets), matrix.shape)
