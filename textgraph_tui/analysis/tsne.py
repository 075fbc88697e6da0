"""Two-dimensional coordinates for TF-IDF vectors, by openTSNE (Poličar et al. 2024)."""

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.events import Listener, Progress
from textgraph_tui.ops.knn import knn
from textgraph_tui.ops.matrices import where
from textgraph_tui.utils.arrays import Floats

# Above the first size, a sample of the second is embedded and the rest are placed beside it.
_MAX_EMBEDDED, _LANDMARKS = 25_000, 12_000
_NEIGHBORS, _PERPLEXITY = 30, 20
_EXAGGERATION = 1.6  # kept to the end, or else a class breaks into many specks
_EXAGGERATED_ITERATIONS, _ITERATIONS = 125, 250
_FFT_FROM = 4000  # documents; Barnes-Hut is quicker below
# The most frequent words add little to a cosine and most of its cost, so they are left out until
# the search for neighbours needs no more multiplications than this.
_MAX_MULTIPLICATIONS = 400_000_000
_SCORES_AT_ONCE = 1 << 22
_JITTER = 0.1  # in t-SNE's units, in which neighbours are about this far apart


def embed(vectors: csr_array, threads: int, report: Listener) -> Floats:
    """Embed unit rows so that neighbours by cosine stay neighbours.

    Args:
        vectors: Documents by words.
        threads: For the optimisation.
        report: Called with the progress.

    Returns:
        Documents by 2.
    """
    random, count = np.random.default_rng(0), vectors.shape[0]
    is_landmark = np.ones(count, bool)
    if count > _MAX_EMBEDDED:
        is_landmark = random.permutation(count) < _LANDMARKS
    frequency = np.bincount(vectors[is_landmark].indices, minlength=vectors.shape[1])
    rarest_first = np.argsort(frequency, kind="stable")
    cost = np.empty(len(frequency))
    cost[rarest_first] = np.cumsum(frequency[rarest_first] ** 2) * (count / is_landmark.sum())
    vectors = where(vectors, cost[vectors.indices] <= _MAX_MULTIPLICATIONS)
    landmarks = vectors[is_landmark]

    points = np.empty((count, 2), np.float32)
    points[is_landmark] = embedded = _tsne(landmarks, threads, random, report)
    others, by_word = np.flatnonzero(~is_landmark), landmarks.T.tocsr()
    step = _SCORES_AT_ONCE // len(embedded)
    for start in range(0, len(others), step):
        report(Progress("Placing the other documents", start / len(others)))
        block = others[start : start + step]
        scores = (vectors[block] @ by_word).toarray()
        nearest = scores.argmax(axis=1)
        # Those that share no word with the sample would all land on its first document.
        is_unlinked = scores[np.arange(len(block)), nearest] == 0
        nearest[is_unlinked] = random.integers(len(embedded), size=is_unlinked.sum())
        points[block] = embedded[nearest] + random.normal(0, _JITTER, (len(block), 2))
    return points


def _tsne(
    vectors: csr_array, threads: int, random: np.random.Generator, report: Listener
) -> Floats:
    from openTSNE import TSNE  # slow to import
    from openTSNE.affinity import PerplexityBasedNN
    from openTSNE.nearest_neighbors import PrecomputedNeighbors
    from sklearn.utils.extmath import randomized_svd

    count, by_word = vectors.shape[0], vectors.T.tocsr()
    start = random.normal(0, 1e-6, (count, 2))
    if count < 4:
        return start.astype(np.float32)

    tie_breaks = 1e-6 * random.random(count, np.float32)

    def similarities(rows: slice) -> Floats:
        block: Floats = (vectors[rows] @ by_word).toarray()
        block += tie_breaks  # partitioning rows that are mostly zeros is slow
        np.fill_diagonal(block[:, rows], -1)
        return block

    neighbors = min(_NEIGHBORS, count - 1)
    graph = knn(similarities, (count, count), neighbors, report)
    index = PrecomputedNeighbors(
        graph.indices.reshape(count, -1),
        np.sqrt(np.maximum(2 - 2 * graph.data.reshape(count, -1), 0)),
    )
    affinities = PerplexityBasedNN(knn_index=index, perplexity=min(_PERPLEXITY, neighbors / 2))

    # The first singular vector of non-negative rows is close to their mean, so it is skipped.
    components = randomized_svd(vectors, 3, random_state=0)[0][:, 1:]
    start[:, : components.shape[1]] += components * 1e-4 * np.sqrt(count)
    report(Progress("Laying out the map"))
    tsne = TSNE(
        early_exaggeration_iter=_EXAGGERATED_ITERATIONS,
        exaggeration=_EXAGGERATION,
        n_iter=_ITERATIONS,
        negative_gradient_method="fft" if count >= _FFT_FROM else "bh",
        n_jobs=threads,
        random_state=0,
    )
    return np.asarray(tsne.fit(affinities=affinities, initialization=start), np.float32)
