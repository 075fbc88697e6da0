"""Base learners that are one-vs-rest linear SVMs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from textgraph_tui.config import size_limits
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.tables import Table, multiply, pruned, should_be_sparse
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures
from textgraph_tui.ops.svm import LANES, DesignMatrix
from textgraph_tui.utils.arrays import Floats

SUBWORDS = "subwords"
# A class's documents cost this power of how much rarer it is than the mean class.
_BALANCE = 0.25
# In a sparse table, smaller weights are dropped, as in DiSMEC (Babbar and Schölkopf 2017).
_PRUNING_THRESHOLD = 0.04
_MIN_BATCH_BLOCKS = 2


@dataclass(frozen=True)
class SvmSpec:
    """An SVM's features and hyperparameters."""

    sparse: tuple[str, ...]  # views, or SUBWORDS
    dense: dict[str, float]  # embedded views, with their scales
    cost: float
    ratio_power: int  # see DesignMatrix.fit_svms

    def views(self, features: TrainingFeatures) -> tuple[dict[str, csr_array], dict[str, Floats]]:
        """The sparse views that it reads, and the dense ones that have any columns."""
        graph = features.graph
        sparse = {name: graph.views["words" if name == SUBWORDS else name] for name in self.sparse}
        dense = {name: graph.views[name] for name in self.dense}
        return sparse, {name: block for name, block in dense.items() if block.size}

    def fit(
        self,
        features: TrainingFeatures,
        labelled: Labelled,
        duals: Floats | None,
        progress: Callable[[float], None],
    ) -> Scorer:
        """Fit every class.

        Args:
            features: The documents.
            labelled: The training examples among them.
            duals: Documents by classes. If given, a warm start that is updated in place.
            progress: Is called now and then, and may raise to cancel.
        """
        graph, rows, targets = features.graph, labelled.rows, labelled.targets
        sparse, dense = self.views(features)
        matrix = DesignMatrix(
            [features.subword_view if name == SUBWORDS else view for name, view in sparse.items()],
            [(block, self.dense[name]) for name, block in dense.items()],
        )
        # Two classes that partition the documents share one hyperplane.
        is_binary = labelled.classes == 2 and bool((targets.sum(axis=1) == 1).all())
        sizes = targets.sum(axis=0)
        rarities = (sizes.mean() / np.maximum(sizes, 1)) ** (0 if is_binary else _BALANCE)
        is_sparse = should_be_sparse(graph.views.tokens.vocabulary_size, labelled.classes)
        step = LANES * max(
            _MIN_BATCH_BLOCKS, size_limits.CURRENT.batch_weights // LANES // sum(matrix.widths)
        )

        batches = []
        for first in range(1 if is_binary else 0, labelled.classes, step):
            classes = slice(first, first + step)
            start = None if duals is None else np.ascontiguousarray(duals[rows, classes])
            weights = matrix.fit_svms(
                rows,
                targets[:, classes],
                self.cost * labelled.weights,
                positive_scales=rarities[classes].astype(np.float32),
                duals=start,
                ratio_power=self.ratio_power,
                seed=features.seed,
                threads=graph.views.threads,
                progress=progress,
            )
            if duals is not None:
                duals[rows, classes] = start
            if is_binary:
                weights = np.hstack([-weights, weights])
            *blocks, bias = np.split(weights, np.cumsum(matrix.widths))
            named = dict(zip([*self.sparse, *dense], blocks, strict=True))
            batches.append(Scorer(bias[0].copy(), self._tables(features, named, is_sparse)))
        return _side_by_side(batches)

    def _tables(
        self, features: TrainingFeatures, blocks: dict[str, Floats], is_sparse: bool
    ) -> dict[str, Table]:
        tables: dict[str, Table] = {}
        for name, block in blocks.items():
            if name in self.dense:
                tables[name] = self.dense[name] * block
                continue
            if name == SUBWORDS:  # they are linear in the words, so their weights become the words'
                name, block = "words", multiply(features.subwords(), block, 1)
            tables[name] = pruned(block, _PRUNING_THRESHOLD) if is_sparse else block
        return tables


def _side_by_side(batches: list[Scorer]) -> Scorer:
    """One scorer for all the batches' classes."""
    if len(batches) == 1:
        return batches[0]
    tables = {}
    for name, first in batches[0].coefficients.items():
        blocks = [batch.coefficients[name] for batch in batches]
        tables[name] = hstack(blocks, "csr") if isinstance(first, csr_array) else np.hstack(blocks)
    return Scorer(np.concatenate([batch.bias for batch in batches]), tables)
