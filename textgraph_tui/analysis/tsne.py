"""Two-dimensional coordinates for TF-IDF vectors, by openTSNE (Poličar et al. 2024)."""

import itertools
from collections.abc import Callable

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
_EXAGGERATED_ITERATIONS, _ITERATIONS = 50, 200
_FFT_FROM = 500  # documents; Barnes-Hut is quicker below
# A coarser grid than openTSNE's own, which is finer than a terminal could show.
_MIN_INTERVALS, _INTERVAL_WIDTH = 10, 1.5
_ITERATIONS_PER_REPORT = 25
# The most frequent words add little to a cosine and most of its cost, so they are left out until
# the search for neighbours needs no more multiplications than this.
_MAX_MULTIPLICATIONS = 400_000_000
_DENSE_WORDS = 48  # the commonest words that are left, which BLAS multiplies faster than SciPy
_TIE_BREAK = 1e-6  # partitioning rows that are mostly zeros is slow
_JITTER = 0.1  # in t-SNE's units, in which neighbours are about this far apart


def embed(vectors: csr_array, threads: int, report: Listener) -> Floats:
    """Embed unit rows so that neighbours by cosine stay neighbours.

    Args:
        vectors: Documents by words.
        threads: For the search and the optimisation.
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
    if others := count - len(embedded):
        cosines = _cosines(vectors[~is_landmark], landmarks, random)
        found = knn(cosines, (others, len(embedded)), 1, report, threads)
        # Those that share no word with the sample would all land on one of its documents.
        anywhere = random.integers(len(embedded), size=others)
        nearest = np.where(found.data <= _TIE_BREAK, anywhere, found.indices)
        points[~is_landmark] = embedded[nearest] + random.normal(0, _JITTER, (others, 2))
    return points


def _tsne(
    vectors: csr_array, threads: int, random: np.random.Generator, report: Listener
) -> Floats:
    from openTSNE import TSNE  # slow to import
    from openTSNE.affinity import PerplexityBasedNN
    from openTSNE.nearest_neighbors import PrecomputedNeighbors
    from sklearn.utils.extmath import randomized_svd

    count = vectors.shape[0]
    start = random.normal(0, 1e-6, (count, 2))
    if count < 4:
        return start.astype(np.float32)

    cosines = _cosines(vectors, vectors, random)

    def similarities(rows: slice) -> Floats:
        block = cosines(rows)
        np.fill_diagonal(block[:, rows], -1)
        return block

    neighbors = min(_NEIGHBORS, count - 1)
    graph = knn(similarities, (count, count), neighbors, report, threads)
    index = PrecomputedNeighbors(
        graph.indices.reshape(count, -1),
        np.sqrt(np.maximum(2 - 2 * graph.data.reshape(count, -1), 0)),
    )
    affinities = PerplexityBasedNN(knn_index=index, perplexity=min(_PERPLEXITY, neighbors / 2))

    # The first singular vector of non-negative rows is close to their mean, so it is skipped.
    components = randomized_svd(vectors, 3, random_state=0)[0][:, 1:]
    start[:, : components.shape[1]] += components * 1e-4 * np.sqrt(count)
    done = itertools.count(0, _ITERATIONS_PER_REPORT)

    def report_iterations(*_: object) -> None:
        report(Progress("Laying out the map", next(done) / (_EXAGGERATED_ITERATIONS + _ITERATIONS)))

    report_iterations()
    tsne = TSNE(
        early_exaggeration_iter=_EXAGGERATED_ITERATIONS,
        exaggeration=_EXAGGERATION,
        n_iter=_ITERATIONS,
        negative_gradient_method="fft" if count >= _FFT_FROM else "bh",
        min_num_intervals=_MIN_INTERVALS,
        ints_in_interval=_INTERVAL_WIDTH,
        callbacks=report_iterations,
        callbacks_every_iters=_ITERATIONS_PER_REPORT,
        n_jobs=threads,
        random_state=0,
    )
    return np.asarray(tsne.fit(affinities=affinities, initialization=start), np.float32)


def _cosines(
    queries: csr_array, vectors: csr_array, random: np.random.Generator
) -> Callable[[slice], Floats]:
    """The cosines of a block of queries with the vectors, each raised by under `_TIE_BREAK`."""
    frequency = np.bincount(vectors.indices, minlength=vectors.shape[1])
    common, rare = np.split(np.argsort(-frequency, kind="stable"), [_DENSE_WORDS])
    tie_breaks = _TIE_BREAK * random.random((vectors.shape[0], 1), np.float32)
    by_common = np.hstack([vectors[:, common].toarray(), tie_breaks]).T
    by_rare = vectors[:, rare].T.tocsr()
    common_words, rare_words = queries[:, common], queries[:, rare]

    def of_block(rows: slice) -> Floats:
        dense = common_words[rows].toarray()
        block: Floats = np.hstack([dense, np.ones((len(dense), 1), np.float32)]) @ by_common
        shared = (rare_words[rows] @ by_rare).tocoo()
        block[shared.row, shared.col] += shared.data
        return block

    return of_block
