"""Character n-grams: within words, and of whole texts where most words are rare."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.text.native_tokenizer import count_words
from textgraph_tui.corpus.text.ngrams import CODE_POINTS, code_points, tf_idf
from textgraph_tui.corpus.text.tokens import Tokens

CHARACTER_LENGTHS = (1, 4)
_SUBWORD_LENGTH = 5
_MIN_UNSEEN_RATE = 0.15
_MIN_TOKENS = 2000


def has_many_unseen_words(tokens: Tokens) -> bool:
    """Whether words make poor features, as they do in an agglutinative language.

    The share of tokens whose word occurs once is the Good-Turing estimate of how often a new
    text's word will be unknown. In a very small corpus that says nothing about the language.
    """
    total = len(tokens.ids)
    return total >= _MIN_TOKENS and bool(
        (count_words(tokens) == 1).sum() > _MIN_UNSEEN_RATE * total
    )


def normalize_text(text: str) -> str:
    """The text that character n-grams are taken from: folded, with single spaces and padding."""
    words = unicodedata.normalize("NFKC", text).casefold().replace("\0", " ").split()
    return f" {' '.join(words)} " if words else ""


def subword_matrix(words: Sequence[str]) -> csr_array:
    """Words by their character 5-grams, which tie `cardiac` to `myocardial`. Rows have norm 1."""
    # A script with no spaces is tokenised into character bigrams, and each character has a meaning.
    is_bigram = np.array([len(word) == 2 and not word.isascii() for word in words], bool)
    padded = code_points(
        [
            f" {word} ".ljust(_SUBWORD_LENGTH + extra)
            for word, extra in zip(words, is_bigram.tolist(), strict=True)
        ]
    )
    windows = padded.where(
        padded.places <= np.repeat(padded.lengths - _SUBWORD_LENGTH, padded.lengths)
    )
    starts = np.repeat(padded.offsets[:-1], windows.lengths) + windows.places
    keys = np.zeros(len(starts), np.int64)
    for shift in range(_SUBWORD_LENGTH):
        keys = keys * CODE_POINTS + padded.ids[starts + shift]
    alone = np.repeat(is_bigram, windows.lengths)
    keys[alone] = padded.ids[starts[alone] + 1]

    distinct, ids = np.unique(keys, return_inverse=True)
    subwords = Tokens(ids.astype(np.int32), windows.offsets, len(distinct))
    return tf_idf(subwords, np.ones(len(distinct), np.float32))
