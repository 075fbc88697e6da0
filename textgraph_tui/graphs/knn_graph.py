"""The k-nearest-neighbour graph of documents, from their vectors."""

import hashlib

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.events import Listener, silent
from textgraph_tui.ops.knn import nearest_neighbors
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from, where, with_values
from textgraph_tui.utils.arrays import Floats
from textgraph_tui.utils.cache import cached_arrays

NEIGHBORS = 10
# Cubing lets a document's closest neighbours dominate (Iscen et al. 2019).
_SIMILARITY_POWER = 3
_MIN_SIMILARITY = 1e-3
# A smaller graph is built as fast as it is read.
_MIN_DOCUMENTS_TO_CACHE = 2000


def knn_graph(vectors: Floats, threads: int = 1, report: Listener = silent) -> csr_array:
    """The symmetric adjacency matrix of each document's nearest neighbours by cosine similarity.

    Args:
        vectors: A row for each document, of unit length. A row of zeros gets no edge.
        threads: For the approximate index of a large corpus.
        report: Receives progress.

    Returns:
        Documents by documents. It is cached on disk under a hash of the vectors.
    """

    def build() -> csr_array:
        nearest = nearest_neighbors(vectors, NEIGHBORS, threads, report)
        nearest = where(nearest, nearest.data > _MIN_SIMILARITY)
        edges = with_values(nearest, nearest.data**_SIMILARITY_POWER)
        return csr_array(edges + edges.T)

    if len(vectors) < _MIN_DOCUMENTS_TO_CACHE:
        return build()
    inputs = str(vectors.shape), hashlib.sha256(np.ascontiguousarray(vectors).data).hexdigest()
    return matrix_from(cached_arrays("knn", inputs, lambda: matrix_arrays(build())))


def edges_to_nearest(similarities: Floats) -> Floats:
    """The edge weights that a new document would have, from its similarity to each node."""
    nearest = np.argsort(-similarities, kind="stable")[:NEIGHBORS]
    nearest = nearest[similarities[nearest] > _MIN_SIMILARITY]
    edges = np.zeros_like(similarities)
    edges[nearest] = similarities[nearest] ** _SIMILARITY_POWER
    return edges
