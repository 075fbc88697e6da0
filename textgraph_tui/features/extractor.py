"""The feature extractor: document frequencies, n-gram vocabularies and word vectors."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config import size_limits
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.text.ngrams import NgramVocabulary, code_points, normalized_code_points
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Listener, Progress
from textgraph_tui.features.characters import CHARACTER_LENGTHS, normalize_text, wants_characters
from textgraph_tui.features.privacy import (
    LEAST_DOCUMENTS,
    LEAST_FOR_NUMBERS,
    digit_counts,
    distinct_frequency,
    without_long_numbers,
)
from textgraph_tui.features.unknown_words import UnknownWords
from textgraph_tui.graphs.builder import EdgeWeigher, document_frequency, smoothed_idf, word_edges
from textgraph_tui.ops.conversions import to_half, to_single
from textgraph_tui.ops.svd import truncated_svd
from textgraph_tui.stages import Context
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

_CHUNK_SIZE = 50_000  # documents
_BIGRAMS = (2, 2)
# Documents that share a bigram of so low a document frequency often quote each other.
_RARE_PAIR_FREQUENCY = 8


def max_ngrams(classes: int) -> int:
    """The size limit of an n-gram vocabulary. With hundreds of classes, tables are sparse."""
    return 20_000_000 // min(max(classes, 20), 200)


class QuantizedVectors(NamedTuple):
    """Word vectors as a model file holds them: `integers × steps`."""

    integers: NDArray[np.int8]
    steps: Floats  # a column


@dataclass(frozen=True)
class FeatureExtractor:
    """Corpus statistics that need no labels."""

    documents: int
    document_frequency: NDArray[np.int64]  # of each word
    pairs: NgramVocabulary  # of word bigrams
    pair_frequency: NDArray[np.int64]
    characters: NgramVocabulary  # of character n-grams; empty unless the corpus calls for them
    character_idf: Floats
    word_vectors: Floats  # of the most frequent words
    weigher: EdgeWeigher
    unknown_words: UnknownWords | None = None

    @classmethod
    def fit(
        cls,
        tokens: Tokens,
        settings: GraphLinearSettings,
        context: Context,
        report: Listener,
        texts: Callable[[], list[str]] | None = None,
        word_vectors: Floats | None = None,
    ) -> Self:
        """Fit on the graph's documents. Without their `texts`, it has no character n-grams."""
        threads, limit = context.threads, max_ngrams(context.classes)
        sample = tokens.select(
            _sample(tokens.lengths, size_limits.CURRENT.counted_tokens, context.seed)
        )
        report(Progress("Counting n-grams"))
        spelled = texts() if texts and wants_characters(settings, tokens, texts) else []
        # Counting takes one thread, and so does some of the SVD.
        with ThreadPoolExecutor(1) as pool:
            counted = pool.submit(
                NgramVocabulary.fit, sample, _BIGRAMS, limit if settings.pairs else 0
            )
            characters = pool.submit(_character_ngrams, spelled, limit, context.seed)
            if threads == 1:
                wait([characters])
            if word_vectors is None:
                report(Progress("Deriving word vectors from the PMI graph"))
                width = settings.width if settings.graph else 0
                word_vectors = _word_vectors(sample, width, context)
        pairs, pair_frequency = counted.result()
        if sample is not tokens:
            chunks = (pairs.encode(each, threads) for each in tokens.chunks(_CHUNK_SIZE))
            pair_frequency = np.sum([document_frequency(each) for each in chunks], axis=0)
        return cls(
            len(tokens),
            document_frequency(tokens),
            pairs,
            pair_frequency,
            *characters.result(),
            word_vectors,
            EdgeWeigher.fit(tokens, context.graph),
        )

    def seen(self, tokens: Tokens) -> Tokens:
        """The tokens, less the words that only held-out documents have, which are unknown here."""
        if self._has_every_word:
            return tokens
        return tokens.where(self.document_frequency[tokens.ids] > 0)

    @cached_property
    def _has_every_word(self) -> bool:
        return bool(self.document_frequency.all())

    def common_ngrams(
        self, tokens: Tokens, texts: Callable[[], list[str]], copies: Indices, context: Context
    ) -> dict[str, Indices]:
        """The "pairs" and "characters" from which no private word or number can be pieced together.

        The arguments describe the graph's documents, and `context` has their vocabulary.
        """
        assert context.vocabulary
        threads, seed = context.threads, context.seed
        sample = _sample(tokens.lengths, size_limits.CURRENT.counted_tokens, seed)
        pairs = self.pairs.encode(tokens.select(sample), threads)
        words = np.divmod(self.pairs.keys, tokens.vocabulary_size)
        is_number = digit_counts(context.vocabulary.words)[np.array(words)].all(axis=0)
        least = np.where(is_number, LEAST_FOR_NUMBERS, LEAST_DOCUMENTS)
        is_common = distinct_frequency(pairs, copies[sample]) >= least

        spelled = texts() if len(self.characters.keys) else []
        sample = _sample(
            np.fromiter(map(len, spelled), np.int64), size_limits.CURRENT.counted_characters, seed
        )
        masked = [without_long_numbers(normalize_text(spelled[at])) for at in sample.tolist()]
        ngrams = self.characters.encode(code_points(masked), threads)
        frequency = distinct_frequency(ngrams, copies[sample])
        return {
            "pairs": np.flatnonzero(is_common),
            "characters": np.flatnonzero(frequency >= LEAST_DOCUMENTS),
        }

    def keeping(self, ngrams: dict[str, Indices]) -> Self:
        """The extractor with only these of its n-grams, as `common_ngrams` gives them."""
        pairs, characters = ngrams["pairs"], ngrams["characters"]
        return replace(
            self,
            pairs=NgramVocabulary(self.pairs.keys[pairs], _BIGRAMS),
            pair_frequency=self.pair_frequency[pairs],
            characters=NgramVocabulary(self.characters.keys[characters], CHARACTER_LENGTHS),
            character_idf=self.character_idf[characters],
        )

    @cached_property
    def word_idf(self) -> Floats:
        return smoothed_idf(self.documents, self.document_frequency)

    @cached_property
    def pair_idf(self) -> Floats:
        return smoothed_idf(self.documents, self.pair_frequency)

    @cached_property
    def rare_pair_idf(self) -> Floats:
        """Zero for the bigrams that are not rare."""
        return self.pair_idf * (self.pair_frequency <= _RARE_PAIR_FREQUENCY)

    def state_dict(self, quantized: QuantizedVectors | None = None) -> Arrays:
        """Its arrays, with any `quantized` vectors in place of its own."""
        vectors: Arrays
        if quantized:
            vectors = {"word_vectors": quantized.integers, "word_vector_steps": quantized.steps}
        else:
            vectors = {"word_vectors": to_half(self.word_vectors)}
        return self.weigher.state_dict() | {
            **(self.unknown_words.state_dict() if self.unknown_words else {}),
            "documents": np.array([self.documents]),
            "document_frequency": self.document_frequency,
            "pair_keys": self.pairs.keys,
            "pair_frequency": self.pair_frequency,
            "character_keys": self.characters.keys,
            "character_idf": self.character_idf,
            **vectors,
        }

    @classmethod
    def restore(cls, context: Context, state: Arrays) -> Self:
        vectors, steps = state["word_vectors"], state.get("word_vector_steps")
        return cls(
            state["documents"].item(),
            state["document_frequency"],
            NgramVocabulary(state["pair_keys"], _BIGRAMS),
            state["pair_frequency"],
            NgramVocabulary(state["character_keys"], CHARACTER_LENGTHS),
            state["character_idf"],
            to_single(vectors) if steps is None else vectors * steps,
            EdgeWeigher.restore(context.graph, state),
            UnknownWords.restore(context.vocabulary, state),
        )


def _sample(lengths: Indices, limit: int, seed: int) -> Indices:
    """Documents whose lengths sum to about the limit, or all of them."""
    draws = np.random.default_rng(seed).random(len(lengths))
    return np.flatnonzero(draws * lengths.sum() <= limit)


def _character_ngrams(texts: list[str], limit: int, seed: int) -> tuple[NgramVocabulary, Floats]:
    sample = _sample(
        np.fromiter(map(len, texts), np.int64), size_limits.CURRENT.counted_characters, seed
    )
    characters = normalized_code_points([texts[at] for at in sample.tolist()])
    vocabulary, frequency = NgramVocabulary.fit(characters, CHARACTER_LENGTHS, limit)
    return vocabulary, smoothed_idf(len(sample), frequency)


def _word_vectors(tokens: Tokens, width: int, context: Context) -> Floats:
    """Word vectors from a truncated SVD of the positive PMI matrix (Levy and Goldberg 2014)."""
    counts = np.bincount(tokens.ids, minlength=1)
    # The vocabulary has the most frequent words first.
    words = min(size_limits.CURRENT.words_with_vectors, int((counts > 1).sum()))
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
    vectors -= np.einsum("i,ij", (weights / weights.sum()).astype(np.float32), vectors)
    return to_single(to_half(vectors))  # as a run stores them
