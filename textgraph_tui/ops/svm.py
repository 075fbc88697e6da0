"""Linear SVMs over sparse and dense features together."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.ops.conversions import native_rows
from textgraph_tui.utils.arrays import Floats


class SvmFeatures:
    """Any number of threads can fit on one copy."""

    def __init__(self, sparse: csr_array, dense: Floats) -> None:
        self._rows, self._values = native_rows(sparse), sparse.data
        self._dense = np.ascontiguousarray(dense)

    def document_frequency(self, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many of the chosen documents have each sparse feature."""
        return _native.count_words(self._rows, chosen)

    def fit(self, signed_costs: Floats, variances: Floats, seed: int) -> Floats:
        """The sparse features' weights, the dense ones', and the bias.

        A document's cost is positive if it has the class, and zero if it is to be left out. A
        sparse feature with a larger variance is freer to take a large weight.
        """
        return _native.fit_svm(self._rows, self._values, self._dense, variances, signed_costs, seed)
