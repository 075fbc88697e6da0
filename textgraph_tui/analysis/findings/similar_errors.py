"""Groups of similar mistakes, by agglomerative clustering of their TF-IDF vectors."""

from collections.abc import Iterator

import numpy as np

from textgraph_tui.analysis.findings import Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.worth import gain_if_right
from textgraph_tui.utils.arrays import Indices

_MOST_FINDINGS = 2
_MAX_CLUSTERED = 2000  # the most confident mistakes: the distances take quadratic memory
_MAX_COSINE_DISTANCE = 0.8
_MIN_SIZE = 3
_NAME_WORDS = 4


def find(opened: OpenRun) -> Iterator[Finding]:
    for cluster in _clusters(opened)[:_MOST_FINDINGS]:
        words = opened.terms.distinctive_words(cluster, _NAME_WORDS)
        yield Finding(
            KIND.name,
            f"about {', '.join(words)}" if words else "with much the same words",
            "These errors have similar texts, so they may have one cause: labels that disagree, "
            "or a kind of text that training lacks.",
            opened.ids(opened.terms.by_centrality(cluster)),
            worth=gain_if_right(opened, cluster),
        )


def _clusters(opened: OpenRun) -> list[Indices]:
    """Cluster the held-out mistakes by average linkage, the largest cluster first."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    mistakes = opened.mistakes()[:_MAX_CLUSTERED]
    if len(mistakes) < _MIN_SIZE:
        return []
    vectors = opened.terms.tfidf[mistakes]
    similarities = (vectors @ vectors.T).toarray()[np.triu_indices(len(mistakes), 1)]
    tree = linkage(np.maximum(1 - similarities, 0), "average")
    clusters = fcluster(tree, _MAX_COSINE_DISTANCE, "distance")
    sizes = np.bincount(clusters)
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= _MIN_SIZE)]
    return [mistakes[clusters == number] for number in largest]


KIND = Kind("similar errors", find)
