"""Character n-grams: within words, and of whole texts where most words are rare."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from textgraph_tui.config import size_limits
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.text.native_tokenizer import count_words
from textgraph_tui.corpus.text.ngrams import CODE_POINTS, code_points, normalized_code_points
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.ops.matrices import unit_rows, with_values

CHARACTER_LENGTHS = (1, 6)
_MIN_UNSEEN_RATE = 0.15
_MIN_TOKENS = 2000
_SAMPLED_TEXTS, _SAMPLED_LENGTH = 300, 1000


def wants_characters(
    settings: GraphLinearSettings, tokens: Tokens, texts: Callable[[], list[str]]
) -> bool:
    """Whether to use character n-grams of whole texts: as set, or else as the corpus suggests."""
    if settings.characters is None:
        return _has_many_unseen_words(tokens, texts)
    return settings.characters


def _has_many_unseen_words(tokens: Tokens, texts: Callable[[], list[str]]) -> bool:
    """Whether words make poor features, as they do in an agglutinative language.

    The share of tokens whose word occurs once is the Good-Turing estimate of how often a new
    text's word will be unknown. In a very small corpus that says nothing about the language.
    Numbers and identifiers are discounted: they are rare too, and their n-grams mean little.
    """
    rate = np.count_nonzero(count_words(tokens) == 1) / max(len(tokens.ids), 1)
    if len(tokens.ids) < _MIN_TOKENS or rate < _MIN_UNSEEN_RATE:
        return False
    sample = texts()[:: 1 + len(tokens) // _SAMPLED_TEXTS]
    words = [word for text in sample for word in re.findall(r"[^\W_]+", text[:_SAMPLED_LENGTH])]
    with_digits = sum(not word.isalpha() for word in words) / max(len(words), 1)
    return bool(rate - with_digits >= _MIN_UNSEEN_RATE)


def normalize_text(text: str) -> str:
    """The text that character n-grams are taken from: `normalized_code_points`, as a string."""
    return normalized_code_points([text]).ids.tobytes().decode("utf-32-le", "surrogatepass")


def subword_lengths(tokens: int) -> tuple[int, ...]:
    """The lengths of the n-grams within words, for a corpus of this many tokens."""
    return (3, 5) if tokens <= size_limits.CURRENT.tokens_for_trigrams else (5,)


def subword_matrix(words: Sequence[str], lengths: tuple[int, ...] = (5,)) -> csr_array:
    """Words by their character n-grams, which tie `cardiac` to `myocardial`. Rows have norm 1."""
    padded = code_points([f" {word} " for word in words])
    owners, indices = padded.owners, padded.position_ids
    sizes = padded.lengths[owners]
    # A script with no spaces is tokenised into character bigrams, and each character has a meaning.
    is_bigram = np.array([len(word) == 2 and not word.isascii() for word in words], bool)[owners]
    keys, rows, found = np.zeros(len(owners), np.int64), [], []
    for length in range(1, max(lengths) + 1):
        keys = keys * CODE_POINTS + np.roll(padded.ids, 1 - length)
        fits = indices + length <= sizes
        if length == 1:
            starts = is_bigram & (padded.ids != ord(" "))
        else:  # a short word is an n-gram by itself
            starts = ~is_bigram & fits & ((length in lengths) | (sizes == length))
        rows.append(owners[starts])
        found.append(keys[starts])
    distinct, columns = np.unique(np.concatenate(found), return_inverse=True)
    positions = np.concatenate(rows).astype(np.int32), columns.astype(np.int32)
    counts = csr_array((np.ones(len(columns), np.float32), positions), (len(words), len(distinct)))
    return _with_private_columns_merged(unit_rows(counts))


def _with_private_columns_merged(matrix: csr_array) -> csr_array:
    """The same inner products of rows, with one column for all that only a single row has.

    Most n-grams of identifiers and misspellings are of that kind.
    """
    is_shared = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 1
    private = with_values(matrix, matrix.data**2 * ~is_shared[matrix.indices]).sum(axis=1)
    own = diags_array(np.sqrt(private), format="csr")[:, private > 0]
    return hstack([matrix[:, is_shared], own], "csr")
