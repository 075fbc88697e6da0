"""Groups of similar mistakes, by agglomerative clustering of their TF-IDF vectors."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.utils.arrays import Indices

_MAX_CLUSTERED = 2000  # the most confident mistakes: the distances take quadratic memory
_MAX_COSINE_DISTANCE = 0.8
_MIN_SIZE = 3
_NAME_WORDS = 4


@dataclass(frozen=True)
class ErrorCluster:
    words: list[str]
    positions: Indices  # the most central first


def error_clusters(review: Review, terms: TermIndex) -> list[ErrorCluster]:
    """Average-linkage clusters of the held-out mistakes, the largest first."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    mistakes = review.mistakes()[:_MAX_CLUSTERED]
    if len(mistakes) < _MIN_SIZE:
        return []
    vectors = terms.tfidf[mistakes]
    similarities = (vectors @ vectors.T).toarray()[np.triu_indices(len(mistakes), 1)]
    tree = linkage(np.maximum(1 - similarities, 0), "average")
    clusters = fcluster(tree, _MAX_COSINE_DISTANCE, "distance")
    sizes = np.bincount(clusters)
    groups = (
        mistakes[clusters == number]
        for number in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= _MIN_SIZE)]
    )
    return [
        ErrorCluster(terms.distinctive_words(group, _NAME_WORDS), terms.by_centrality(group))
        for group in groups
    ]
