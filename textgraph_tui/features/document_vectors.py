"""The dense document vectors by which the k-nearest-neighbour graph is built."""

import numpy as np
from scipy.sparse import csr_array, hstack

from textgraph_tui.config import size_limits
from textgraph_tui.features.views import Documents
from textgraph_tui.ops.dense import threaded_matmul, unit_length
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.ops.svd import right_singular_vectors
from textgraph_tui.utils.arrays import Floats, Indices

# The scales of the sparse blocks, whose squares sum to one.
WORD_SCALE, PAIR_SCALE, SUBWORD_SCALE = 0.5, 0.5, 0.7
# Each block's share of a cosine similarity, before the shares are normalised. An encoder's is
# multiplied by its weight.
ENCODER_SHARE, _LSA_SHARE, _WORD_VECTOR_SHARE = 0.7, 0.15, 0.15
_LSA_WIDTH = 256
# This bounds the time and memory that a large corpus takes.
_MAX_LSA_FEATURES = 60_000


def sparse_features(documents: Documents, subwords: csr_array) -> csr_array:
    """TF-IDF of words, bigrams and the words' character n-grams, side by side."""
    words, pairs = documents.views["words"], documents.views["pairs"]
    blocks = [WORD_SCALE * words, PAIR_SCALE * pairs, SUBWORD_SCALE * (words @ subwords)]
    return hstack(blocks, format="csr", dtype=np.float32)


class DocumentVectorizer:
    """Joins a text's embedding, the LSA of its TF-IDF and the sum of its words' PMI vectors."""

    def __init__(
        self, corpus: Documents, sparse: csr_array, seed: int, encoder_weight: float
    ) -> None:
        """Fit the projections on a corpus, whose `sparse_features` are `sparse`."""
        size, self._threads = sparse.shape[0], corpus.views.threads
        sample = np.sort(
            np.random.default_rng(seed).permutation(size)[: size_limits.CURRENT.exact_neighbors]
        )
        frequency = np.bincount(sparse[sample].indices, minlength=sparse.shape[1])
        self._columns = np.sort(np.argsort(-frequency, kind="stable")[:_MAX_LSA_FEATURES])
        self._lsa = right_singular_vectors(
            sparse[sample][:, self._columns], _LSA_WIDTH, self._threads, seed
        )
        self._encoder_share = ENCODER_SHARE * encoder_weight
        # Some encoders put every text in a narrow cone, where cosines hardly differ.
        self._mean_embedding = corpus.embeddings.mean(axis=0)
        self._projection: Floats | None = None
        if size > len(sample):
            joined = self._joined(corpus, sparse, sample)
            directions = np.linalg.eigh(joined.T @ joined).eigenvectors
            self._projection = np.ascontiguousarray(
                directions[:, -size_limits.CURRENT.projected_width :]
            )

    def __call__(self, documents: Documents, sparse: csr_array) -> Floats:
        """A unit row for each document, or zeros for one that has no feature."""
        size = sparse.shape[0]
        chunks = np.array_split(np.arange(size), 1 + size // size_limits.CURRENT.exact_neighbors)
        return np.vstack([self._joined(documents, sparse, rows) for rows in chunks])

    def _joined(self, documents: Documents, sparse: csr_array, rows: Indices) -> Floats:
        blocks = [
            (documents.embeddings[rows] - self._mean_embedding, self._encoder_share),
            (SpMM(sparse[rows][:, self._columns], self._threads) @ self._lsa, _LSA_SHARE),
            (documents.views.vectors("words")[rows], _WORD_VECTOR_SHARE),
        ]
        joined = np.hstack([share**0.5 * unit_length(block) for block, share in blocks])
        if self._projection is not None:
            joined = threaded_matmul(joined, self._projection, self._threads)
        return unit_length(joined)
