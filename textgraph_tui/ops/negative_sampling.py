"""Word vectors from edges drawn out of bipartite networks."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.ops.conversions import native_rows


class SampledNetwork:
    """Edges from contexts to words, and a vector for each context."""

    def __init__(self, edges: csr_array, vectors: NDArray[np.float32]) -> None:
        self.sampler = _native.EdgeSampler(native_rows(edges), edges.data)
        self.vectors = vectors


def embed_by_sampling(
    word_vectors: NDArray[np.float32],
    networks: Sequence[SampledNetwork],
    *,
    rounds: int,
    negatives: int,
    rates: tuple[float, float],
    seed: int,
    progress: Callable[[float], None] | None = None,
) -> None:
    """Train word vectors with negative sampling.

    Each round draws an edge from every network, and moves the vectors in place.
    """
    pairs = [(network.sampler, network.vectors) for network in networks]
    _native.train_embeddings(word_vectors, pairs, rounds, negatives, *rates, seed, progress)
