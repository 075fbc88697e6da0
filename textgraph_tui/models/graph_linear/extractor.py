"""What the model knows of a corpus before it sees a label."""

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
_MOST_LINKED_WORDS = 40_000
_MOST_COUNTED_TOKENS = 12_000_000
_MOST_PAIR_WEIGHTS = 20_000_000
# Work on the way takes several times the memory of its result.
DOCUMENTS_AT_ONCE = 50_000
_STORED_KEYS = {
    "documents": "documents",
    "document_frequency": "word_holders",
    "pair_keys": "pair_keys",
    "pair_holders": "pair_holders",
    "word_vectors": "word_vectors",
}


@dataclass(frozen=True)
class FeatureExtractor:
    documents: NDArray[np.int64]  # one value
    document_frequency: NDArray[np.int64]  # how many documents hold each word
    pair_keys: NDArray[np.int64]  # rising
    pair_holders: NDArray[np.int64]
    word_vectors: Floats  # of the commonest words
    weigher: EdgeWeigher

    @classmethod
    def fit(
        cls, tokens: Tokens, settings: GraphLinearSettings, context: Context, report: Report
    ) -> Self:
        sample = _sample(tokens, context.seed)
        report(Progress("Counting pairs of words"))
        most_pairs = _MOST_PAIR_WEIGHTS // max(context.classes, 20) * settings.pairs
        keys = _commonest_pairs(sample, most_pairs)
        report(Progress("Deriving word vectors from the PMI graph"))
        return cls(
            np.array([len(tokens)]),
            document_frequency(tokens, context.threads),
            keys,
            np.sum(
                [
                    document_frequency(pair_tokens(each, keys), context.threads)
                    for each in tokens.chunks(DOCUMENTS_AT_ONCE)
                ],
                axis=0,
            ),
            _word_vectors(sample, settings.width * settings.graph, context),
            EdgeWeigher.fit(tokens, context.graph),
        )

    def idf(self, holders: NDArray[np.int64]) -> Floats:
        return smoothed_idf(self.documents.item(), holders)

    def state_dict(self) -> Arrays:
        arrays = {key: getattr(self, name) for name, key in _STORED_KEYS.items()}
        return arrays | self.weigher.state_dict() | {"word_vectors": self.word_vectors.astype("f2")}

    @classmethod
    def restore(cls, context: Context, state: Arrays) -> Self:
        arrays = {name: state[key] for name, key in _STORED_KEYS.items()}
        arrays["word_vectors"] = arrays["word_vectors"].astype(np.float32)
        return cls(**arrays, weigher=EdgeWeigher.restore(context.graph, state))


def pair_tokens(tokens: Tokens, known: NDArray[np.int64]) -> Tokens:
    """Each document's pairs of adjacent words, numbered by their place among the known ones."""
    # Sorted, the keys are looked up in the order that the known ones lie in memory.
    distinct, places = np.unique(_keys(tokens), return_inverse=True)
    numbers = find_keys(known, distinct).astype(np.int32)[places]
    return Tokens(numbers, tokens.offsets, len(known)).where(numbers != ABSENT)


def _keys(tokens: Tokens) -> NDArray[np.int64]:
    """Of each token and the one before it."""
    keys = np.roll(tokens.ids, 1).astype(np.int64) * tokens.vocabulary_size + tokens.ids
    keys[tokens.offsets[:-1][tokens.lengths > 0]] = ABSENT
    return keys


def _sample(tokens: Tokens, seed: int) -> Tokens:
    if len(tokens.ids) <= _MOST_COUNTED_TOKENS:
        return tokens
    draws = np.random.default_rng(seed).random(len(tokens))
    return tokens.select(np.flatnonzero(draws < _MOST_COUNTED_TOKENS / len(tokens.ids)))


def _commonest_pairs(tokens: Tokens, most: int) -> NDArray[np.int64]:
    """Of those that two documents hold."""
    keys, counts = np.unique(_keys(tokens), return_counts=True)
    keys = keys[(counts > 1) & (keys != ABSENT)]
    holders = document_frequency(pair_tokens(tokens, keys), threads=1)
    ranked = np.argsort(-holders, kind="stable")[: min(most, np.count_nonzero(holders > 1))]
    return np.sort(keys[ranked])


def _word_vectors(tokens: Tokens, width: int, context: Context) -> Floats:
    """From a truncated SVD of the positive PMI matrix, as in Levy and Goldberg 2014."""
    counts = np.bincount(tokens.ids, minlength=1)
    # The vocabulary has the commonest words first.
    words = min(_MOST_LINKED_WORDS, int((counts > 1).sum()))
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
