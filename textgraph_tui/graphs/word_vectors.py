"""Initial word embeddings: random, pretrained, or from the PMI graph."""

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.resources.pretrained import Pretrained
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import word_edges
from textgraph_tui.ops.svd import truncated_svd

Vectors = NDArray[np.float32]

WIDTH = 300
# GloVe's scale, for which the papers chose their learning rates.
_ROOT_MEAN_SQUARE = 0.4
# Relative to that, the scale of a random vector.
_UNKNOWN_SCALE = 0.25


def random_vectors(words: int, seed: int, width: int = WIDTH) -> Vectors:
    draws = np.random.default_rng(seed).standard_normal((words, width), np.float32)
    return draws * (_UNKNOWN_SCALE * _ROOT_MEAN_SQUARE)


def pretrained_vectors(pretrained: Pretrained, words: list[str], seed: int) -> Vectors:
    numbers = {word: number for number, word in enumerate(words)}
    known = np.array([numbers[word] for word in pretrained.words])
    return _standardized(pretrained.vectors, known, len(words), seed)


def graph_vectors(tokens: Tokens, settings: GraphSettings, threads: int, seed: int) -> Vectors:
    """U √Σ from a truncated SVD of the positive PMI matrix, as in Levy and Goldberg 2014."""
    pmi = word_edges(tokens, settings, threads)
    linked = np.flatnonzero(np.diff(pmi.indptr))
    if not len(linked):
        return random_vectors(tokens.vocabulary_size, seed)
    left, singular = truncated_svd(pmi, WIDTH, threads, seed)
    vectors = left[linked] * np.sqrt(singular)
    # Lengths follow a word's number of edges, over orders of magnitude.
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12) ** 0.75
    widened = np.pad(vectors, [(0, 0), (0, WIDTH - vectors.shape[1])])
    return _standardized(widened, linked, tokens.vocabulary_size, seed)


def _standardized(vectors: Vectors, known: NDArray[np.int64], words: int, seed: int) -> Vectors:
    """The vectors centred and at GloVe's scale, with random ones for the other words."""
    table = random_vectors(words, seed, vectors.shape[1])
    vectors = vectors - vectors.mean(axis=0)
    scale = np.sqrt(np.mean(np.square(vectors, dtype=np.float64)))
    table[known] = vectors * (_ROOT_MEAN_SQUARE / (scale or 1))
    return table
