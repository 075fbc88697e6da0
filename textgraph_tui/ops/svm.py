"""One-vs-rest linear SVMs over sparse and dense features together."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.ops.conversions import native_rows
from textgraph_tui.utils.arrays import Floats, Indices

LANES = 16  # the kernel solves this many classes together, as one thread's task
TOLERANCE = 0.01


class DesignMatrix:
    """Blocks of features side by side: the sparse ones, then the dense ones with their scales.

    No block is copied, and any number of threads can fit on one design matrix.
    """

    def __init__(
        self, sparse: Sequence[csr_array], dense: Sequence[tuple[Floats, float]] = ()
    ) -> None:
        self._sparse = [(native_rows(block), block.data) for block in sparse]
        self._dense = list(dense)
        self.widths = [block.shape[1] for block in (*sparse, *(block for block, _ in dense))]

    def fit_svms(
        self,
        rows: Indices,
        targets: NDArray[np.bool_],
        costs: Floats,
        *,
        positive_scales: Floats | None = None,
        duals: Floats | None = None,
        ratio_power: int = 0,
        tolerance: float = TOLERANCE,
        seed: int = 0,
        threads: int = 1,
        progress: Callable[[float], None] | None = None,
    ) -> Floats:
        """Fit an L2-regularised, squared-hinge SVM for each class, by dual coordinate descent.

        Args:
            rows: The row of each training example.
            targets: Examples by classes.
            costs: Each example's C.
            positive_scales: For each class, a factor for the costs of its positive examples.
            duals: Examples by classes. A warm start, which is overwritten with the solution.
            ratio_power: A sparse feature's prior variance is this power (0, 1 or 2) of its
                log-count ratio for the class. 2 gives the NBSVM of Wang and Manning (2012).
            tolerance: A class is done when an epoch improves its objective by a smaller fraction.
            seed: Seeds the order of the examples.
            threads: Does not affect the result.
            progress: Is called with the fraction of classes begun, and may raise to cancel.

        Returns:
            Features by classes, with the intercepts as one more row.
        """
        return _native.fit_svms(
            self._sparse,
            self._dense,
            rows.astype(np.int32),
            targets,
            costs,
            np.ones(targets.shape[1], np.float32) if positive_scales is None else positive_scales,
            np.zeros(targets.shape, np.float32) if duals is None else duals,
            ratio_power,
            tolerance,
            seed,
            threads,
            progress,
        )
