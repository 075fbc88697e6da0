"""Merging a base learner's fits on disjoint shards: a Bayesian committee machine (Tresp 2000).

    w_j = Σ_k (1 + h_kj) w_kj / (1 + Σ_k h_kj)

h_kj is the precision that shard k's documents give feature j, in units of the prior's. A frequent
feature's weights are thus averaged, and a rare one's added: a plain mean would divide the weight of
a word that one shard has by the number of shards. Unlike Tresp, we keep only the diagonal.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.svm import SUBWORDS, SvmSpec
from textgraph_tui.models.graph_linear.tables import Table
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures
from textgraph_tui.ops.matrices import scaled_rows, with_values
from textgraph_tui.utils.arrays import Floats


@dataclass(frozen=True)
class Committee:
    """A base learner's fit on some documents."""

    scorer: Scorer
    documents: int
    precisions: dict[str, Floats] = field(default_factory=dict)  # other tables are averaged

    def merged(self, other: Self) -> Self:
        """The fit on the documents of both."""
        ours, theirs, documents = self.scorer, other.scorer, self.documents + other.documents
        share = other.documents / documents
        precisions = {name: each + other.precisions[name] for name, each in self.precisions.items()}

        def term(member: Committee, name: str) -> Table:
            table = member.scorer.coefficients[name]
            if name not in precisions:
                return np.float32(member.documents / documents) * table
            scales = (1 + member.precisions[name]) / (1 + precisions[name])
            is_sparse = isinstance(table, csr_array)
            return scaled_rows(table, scales) if is_sparse else scales[:, None] * table

        scorer = Scorer(
            np.asarray((1 - share) * ours.bias + share * theirs.bias, np.float32),
            {name: term(self, name) + term(other, name) for name in ours.coefficients},
            {
                name: each.joined(theirs.propagations[name], share)
                for name, each in ours.propagations.items()
            },
        )
        return type(self)(scorer, documents, precisions)


def svm_precisions(
    svm: SvmSpec, features: TrainingFeatures, labelled: Labelled
) -> dict[str, Floats]:
    """Σ_i C_i x_ij², by sparse view. A rare word's subwords may be frequent, so they have none."""
    costs = np.zeros(len(features), np.float32)
    costs[labelled.rows] = svm.cost * labelled.weights
    views = {name: features.graph.views[name] for name in svm.sparse if name != SUBWORDS}
    return {name: with_values(view, view.data**2).T @ costs for name, view in views.items()}
