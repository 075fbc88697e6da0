"""N-grams of words or of characters, and TF-IDF matrices of any kind of term."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.corpus.text.native_tokenizer import native_corpus
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.ops.conversions import CsrArrays, to_scipy
from textgraph_tui.utils.arrays import Floats

CODE_POINTS = _native.CODE_POINTS  # above every one
_MIN_TOKENS_FOR_THREADS = 20_000
_NO_WEIGHTS = np.empty(0, np.float32)


@dataclass(frozen=True)
class NgramVocabulary:
    """The n-grams that are features.

    An n-gram's key is its ids read as digits in base `vocabulary_size`, modulo 2**64.
    """

    keys: NDArray[np.int64]  # sorted
    lengths: tuple[int, int]  # the least and the greatest n

    @classmethod
    def fit(
        cls, tokens: Tokens, lengths: tuple[int, int], max_size: int
    ) -> tuple[Self, NDArray[np.int64]]:
        """The most frequent n-grams among those in two documents, and their document frequency."""
        if not max_size:
            return cls(np.empty(0, np.int64), lengths), np.empty(0, np.int64)
        keys, frequency = _native.count_ngrams(native_corpus(tokens), *lengths)
        kept = np.argsort(keys)
        if len(kept) > max_size:
            kept = kept[np.sort(np.argsort(-frequency[kept], kind="stable")[:max_size])]
        return cls(keys[kept], lengths), frequency[kept]

    def encode(self, tokens: Tokens, threads: int = 1) -> Tokens:
        """Each document's known n-grams, as positions in `keys`."""
        threads = _threads_for(tokens, threads)
        ids, offsets = self.index.encode(native_corpus(tokens), *self.lengths, False, threads)
        return Tokens(ids, offsets, len(self.keys))

    def locate(self, document: Tokens) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """One document's known n-grams, and the start and end of each as a row of two."""
        ids, _ = self.index.encode(native_corpus(document), *self.lengths, True, 1)
        starts = np.arange(len(document.ids))[:, None]
        ends = starts + np.arange(self.lengths[0], self.lengths[1] + 1)
        spans = np.stack(np.broadcast_arrays(starts, ends), axis=-1)[ends <= len(document.ids)]
        return ids[ids >= 0], spans[ids >= 0]

    @cached_property
    def index(self) -> _native.KeyIndex:
        return _native.KeyIndex(self.keys)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.keys, self.lengths)  # the index cannot be pickled


def code_points(texts: Sequence[str]) -> Tokens:
    """The texts with each character as a token."""
    joined = "".join(texts).encode("utf-32-le", "surrogatepass")
    offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=offsets[1:])
    return Tokens(np.frombuffer(joined, np.int32), offsets, CODE_POINTS)


def normalized_code_points(texts: Sequence[str]) -> Tokens:
    """`code_points` of the texts in lower case, with one space before, between and after words.

    They are decomposed (NFKD), so that n-grams see the letters within a Hangul syllable.
    """
    return Tokens(*_native.normalized_code_points(texts), CODE_POINTS)


def padded_code_points(words: Sequence[str]) -> Tokens:
    """`code_points` of each word between spaces. A number or a feature's token has none."""
    return Tokens(*_native.padded_code_points(words), CODE_POINTS)


def tf_idf(
    terms: Tokens, idf: Floats, threads: int = 1, position_weights: Floats | None = None
) -> csr_array:
    """Documents by terms: (1 + ln count) × idf, in rows of unit length with unsorted columns.

    Args:
        terms: Words or n-grams.
        idf: Of each term. Those with zero are left out.
        threads: Does not affect the result.
        position_weights: If given, the sum of these at a term's positions replaces 1 + ln count,
            and later positions are ignored.
    """
    weights = _NO_WEIGHTS if position_weights is None else position_weights
    threads = _threads_for(terms, threads)
    return to_scipy(_native.tf_idf(native_corpus(terms), idf, weights, np.empty(0), threads))


def shortened_tf_idf(terms: Tokens, idf: Floats, other_squares: NDArray[np.float64]) -> CsrArrays:
    """`tf_idf`, where each row's length also counts the squares of terms that have no column."""
    return CsrArrays.of(_native.tf_idf(native_corpus(terms), idf, _NO_WEIGHTS, other_squares, 1))


def _threads_for(tokens: Tokens, threads: int) -> int:
    """The threads to use: one for a small batch, which is done before a second would start."""
    return threads if len(tokens.ids) >= _MIN_TOKENS_FOR_THREADS else 1
