"""The feature extractor: document frequencies, the bigram vocabulary and word vectors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Progress, Report
from textgraph_tui.graphs.builder import EdgeWeigher, document_frequency, smoothed_idf, word_edges
from textgraph_tui.nn.stages import Context
from textgraph_tui.ops.matrices import ABSENT, find_keys
from textgraph_tui.ops.svd import truncated_svd
from textgraph_tui.utils.arrays import Arrays, Floats

# These bound the time and memory that a large corpus takes. Of the tokens, documents are sampled.
_MAX_LINKED_WORDS = 40_000
_MAX_COUNTED_TOKENS = 12_000_000
_MAX_PAIR_WEIGHTS = 20_000_000
# Documents in a chunk. Temporary arrays take several times the memory of their result.
CHUNK_SIZE = 50_000
_STORED_KEYS = {
    "documents": "documents",
    "document_frequency": "word_holders",
    "pair_keys": "pair_keys",
    "pair_frequency": "pair_holders",
    "word_vectors": "word_vectors",
}


@dataclass(frozen=True)
class FeatureExtractor:
    """Corpus statistics that need no labels."""

    documents: NDArray[np.int64]  # one value
    document_frequency: NDArray[np.int64]  # of each word
    pair_keys: NDArray[np.int64]  # each bigram as first × vocabulary size + second, sorted
    pair_frequency: NDArray[np.int64]  # each bigram's document frequency
    word_vectors: Floats  # of the most frequent words
    weigher: EdgeWeigher

    @classmethod
    def fit(
        cls, tokens: Tokens, settings: GraphLinearSettings, context: Context, report: Report
    ) -> Self:
        sample = _sample(tokens, context.seed)
        report(Progress("Counting pairs of words"))
        max_pairs = _MAX_PAIR_WEIGHTS // max(context.classes, 20) * settings.pairs
        keys = _frequent_pairs(sample, max_pairs)
        report(Progress("Deriving word vectors from the PMI graph"))
        return cls(
            np.array([len(tokens)]),
            document_frequency(tokens, context.threads),
            keys,
            np.sum(
                [
                    document_frequency(pair_tokens(each, keys), context.threads)
                    for each in tokens.chunks(CHUNK_SIZE)
                ],
                axis=0,
            ),
            _word_vectors(sample, settings.width * settings.graph, context),
            EdgeWeigher.fit(tokens, context.graph),
        )

    def idf(self, frequency: NDArray[np.int64]) -> Floats:
        return smoothed_idf(self.documents.item(), frequency)

    def state_dict(self) -> Arrays:
        arrays = {key: getattr(self, name) for name, key in _STORED_KEYS.items()}
        return arrays | self.weigher.state_dict() | {"word_vectors": self.word_vectors.astype("f2")}

    @classmethod
    def restore(cls, context: Context, state: Arrays) -> Self:
        arrays = {name: state[key] for name, key in _STORED_KEYS.items()}
        arrays["word_vectors"] = arrays["word_vectors"].astype(np.float32)
        return cls(**arrays, weigher=EdgeWeigher.restore(context.graph, state))


def pair_tokens(tokens: Tokens, known: NDArray[np.int64]) -> Tokens:
    """Each document's bigrams, as indices into the sorted keys `known`. Others are dropped."""
    # Sorted, the keys are looked up in the order that the known ones lie in memory.
    distinct, places = np.unique(_keys(tokens), return_inverse=True)
    numbers = find_keys(known, distinct).astype(np.int32)[places]
    return Tokens(numbers, tokens.offsets, len(known)).where(numbers != ABSENT)


def _keys(tokens: Tokens) -> NDArray[np.int64]:
    """The key of the bigram that ends at each token."""
    keys = np.roll(tokens.ids, 1).astype(np.int64) * tokens.vocabulary_size + tokens.ids
    keys[tokens.offsets[:-1][tokens.lengths > 0]] = ABSENT
    return keys


def _sample(tokens: Tokens, seed: int) -> Tokens:
    if len(tokens.ids) <= _MAX_COUNTED_TOKENS:
        return tokens
    draws = np.random.default_rng(seed).random(len(tokens))
    return tokens.select(np.flatnonzero(draws < _MAX_COUNTED_TOKENS / len(tokens.ids)))


def _frequent_pairs(tokens: Tokens, most: int) -> NDArray[np.int64]:
    """The sorted keys of at most `most` bigrams, each in at least two documents."""
    keys, counts = np.unique(_keys(tokens), return_counts=True)
    keys = keys[(counts > 1) & (keys != ABSENT)]
    frequency = document_frequency(pair_tokens(tokens, keys), threads=1)
    ranked = np.argsort(-frequency, kind="stable")[: min(most, np.count_nonzero(frequency > 1))]
    return np.sort(keys[ranked])


def _word_vectors(tokens: Tokens, width: int, context: Context) -> Floats:
    """Word vectors from a truncated SVD of the positive PMI matrix (Levy and Goldberg 2014)."""
    counts = np.bincount(tokens.ids, minlength=1)
    # The vocabulary has the commonest words first.
    words = min(_MAX_LINKED_WORDS, int((counts > 1).sum()))
    if not (words and width):
        return np.zeros((0, 0), np.float32)
    common = tokens.where(tokens.ids < words)
    pmi = word_edges(Tokens(common.ids, common.offsets, words), context.graph, context.threads)
    left, singular = truncated_svd(pmi, width, context.threads, context.seed)
    vectors = left * singular**0.75
    # A vector's length follows its word's number of edges, over orders of magnitude.
    vectors /= np.sqrt(np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))
    # What all documents share would otherwise be most of each one's vector.
    weights = counts[:words] ** 0.75
    vectors -= (weights @ vectors / weights.sum()).astype(np.float32)
    return np.asarray(vectors.astype(np.float16), np.float32)  # as a run stores them
