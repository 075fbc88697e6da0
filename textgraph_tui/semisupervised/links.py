"""The user's links as evidence: one step of belief propagation in a Potts model.

A link joins two documents of one class with probability h, the homophily, and any two otherwise.
A link to a document with class probabilities q then multiplies the odds of class c by

    1 − h + h q_c / prior_c
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.ops.matrices import rows_of, scaled_rows
from textgraph_tui.utils.arrays import Floats

_MAX_HOMOPHILY = 0.9
_MAX_SAMPLED_LINKS = 50_000


@dataclass(frozen=True)
class LinkEvidence:
    """What a link to each document of the graph adds to each class's logit."""

    messages: Floats  # documents by classes

    @classmethod
    def fit(cls, probabilities: Floats, homophily: float) -> Self:
        """Compute the messages from the class probabilities of the graph's documents."""
        messages = np.log(1 - homophily + homophily * _lift(probabilities))
        return cls(np.asarray(messages - messages.mean(axis=1, keepdims=True), np.float16))

    def __call__(self, links: csr_array) -> Floats:
        """The logits of documents with these links: documents by the graph's documents.

        Linked documents are not independent, so n links count as √n. Weights are relative.
        """
        if links.shape[1] > len(self.messages):  # documents that only a later fit has
            links = links[:, : len(self.messages)]
        totals = np.maximum(links.sum(axis=1), 1e-30)
        weights = scaled_rows(links, np.sqrt(np.diff(links.indptr)) / totals)
        linked = np.unique(links.indices)
        return np.asarray(weights[:, linked] @ self.messages[linked].astype("f4"), np.float32)


def estimate_homophily(links: csr_array, probabilities: Floats) -> float:
    """The maximum-likelihood h. It is near zero for links that say nothing of the class.

    Args:
        links: Between the graph's documents.
        probabilities: Their labels, or calibrated predictions that were made without the links.
    """
    from scipy.optimize import minimize_scalar

    if not links.nnz:
        return 0.0
    sample = slice(None, None, 1 + links.nnz // _MAX_SAMPLED_LINKS)
    sources, targets = rows_of(links)[sample], links.indices[sample]
    ratios = np.einsum("ij,ij->i", probabilities[sources], _lift(probabilities)[targets])
    found = minimize_scalar(lambda h: -np.log(1 - h + h * ratios).sum(), bounds=(0, _MAX_HOMOPHILY))
    return float(found.x)


def _lift(probabilities: Floats) -> Floats:
    return np.asarray(probabilities / np.maximum(probabilities.mean(axis=0), 1e-9))
