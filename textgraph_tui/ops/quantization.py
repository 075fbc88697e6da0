"""Pruned 8-bit weight tables, for linear models.

Each row has its own step. It is inversely proportional to the root mean square of the row's
feature, which gives the fewest bits for a given error in the scores (reverse water-filling). A
rare feature so gets a coarse step, and most of its weights round to zero and are not stored.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.ops.conversions import native_rows
from textgraph_tui.ops.matrices import rows_of, scaled_rows
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

_LEVELS = 127
# A step is 2 ** ((code - _UNIT_CODE) / _CODES_PER_OCTAVE), and its code takes one byte.
_CODES_PER_OCTAVE, _UNIT_CODE = 4, 128
_STEPS = np.exp2((np.arange(256) - _UNIT_CODE) / _CODES_PER_OCTAVE).astype(np.float32)
# In steps. A weight that would only just round to ±1 is not worth its place in the table.
_DEAD_ZONE = 0.75


@dataclass(frozen=True)
class QuantizedTable:
    """A matrix whose row r is `step[r] × (offsets[r] + a sparse row of integers)`."""

    width: int
    step_codes: NDArray[np.uint8]
    offsets: NDArray[np.int8]
    indptr: Indices
    columns: Indices
    values: NDArray[np.int8]

    @classmethod
    def of(cls, weights: Floats | csr_array, steps: Floats) -> Self:
        """Round each row to about its step, or to a coarser one if 8 bits need that."""
        height, width = weights.shape
        rows: Indices
        if isinstance(weights, csr_array):
            codes = _step_codes(steps, abs(weights).max(axis=1).toarray().ravel())
            offsets, rows = np.zeros(height), rows_of(weights)
            scaled = weights.data / _STEPS[codes][rows]
            kept = np.abs(scaled) >= _DEAD_ZONE
            rows, columns, values = rows[kept], weights.indices[kept], scaled[kept]
        else:
            # Most of a row's weights are near its median, which need not be zero.
            centers = np.partition(weights, (width - 1) // 2, axis=1)[:, (width - 1) // 2]
            reach = np.abs(weights - centers[:, None]).max(axis=1)
            codes = _step_codes(steps, np.maximum(reach, np.abs(centers)))
            offsets = np.rint(centers / _STEPS[codes])
            scaled = weights / _STEPS[codes, None] - offsets[:, None]
            kept = np.abs(scaled) >= _DEAD_ZONE
            (rows, columns), values = np.nonzero(kept), scaled[kept]
        counts = np.bincount(rows, minlength=height)
        return cls(
            width,
            np.where((counts > 0) | (offsets != 0), codes, 0).astype(np.uint8),
            offsets.astype(np.int8),
            np.r_[0, np.cumsum(counts)].astype(np.int32 if len(rows) < 2**31 else np.int64),
            columns.astype(np.min_scalar_type(width)),
            np.rint(values).astype(np.int8),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets), self.width

    def __getitem__(self, rows: Indices) -> Floats:
        """These rows, expanded."""
        starts = self.indptr[rows]
        counts = self.indptr[rows + 1] - starts
        indices = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        dense = np.zeros((len(rows), self.width), np.float32)
        dense[np.repeat(np.arange(len(rows)), counts), self.columns[indices]] = self.values[indices]
        dense += self.offsets[rows, None]
        dense *= _STEPS[self.step_codes[rows], None]
        return dense

    def expanded(self) -> tuple[csr_array, Floats]:
        """The whole matrix, as a sparse one and a value to add throughout each of its rows."""
        integers = csr_array((self.values, self.columns, self.indptr), self.shape)
        native_rows(integers)  # a file may hold any indices
        steps = _STEPS[self.step_codes]
        return scaled_rows(integers, steps), self.offsets * steps

    def multiplied_by(self, matrix: csr_array) -> Floats:
        """`matrix @ self`."""
        used, columns = np.unique(matrix.indices, return_inverse=True)
        narrowed = csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(used)))
        return np.asarray(narrowed @ self[used], np.float32)

    def state_dict(self) -> Arrays:
        return {
            "width": np.array([self.width]),
            "step_codes": self.step_codes,
            "offsets": self.offsets,
            "indptr": self.indptr,
            "columns": self.columns,
            "values": self.values,
        }

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        keys = "step_codes", "offsets", "indptr", "columns", "values"
        return cls(state["width"].item(), *(state[key] for key in keys))


def rounded_mantissas(values: Floats, bits: int) -> Floats:
    """The values with only this many bits of mantissa, so that they deflate well."""
    mantissas, exponents = np.frexp(values)
    return np.asarray(
        np.ldexp(np.rint(np.ldexp(mantissas, bits + 1)), exponents - bits - 1), np.float32
    )


def _step_codes(steps: Floats, reach: Floats) -> NDArray[np.uint8]:
    """The codes of the finest steps that are no finer than these, and span `reach` in 8 bits."""
    codes = np.searchsorted(_STEPS, np.maximum(steps, reach / (_LEVELS - 1)))
    return np.minimum(codes, len(_STEPS) - 1).astype(np.uint8)
