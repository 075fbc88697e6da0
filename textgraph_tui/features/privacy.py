"""Which words and n-grams are common enough to be in a model that is handed to others.

A term that one document alone has may be a name, and a long number may be an account's. A document
and its copies count as one, except for the words of a stock phrase: a short text that recurs, such
as a shop's name on bank statements. Those words are all that such a text can be known by.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import document_frequency
from textgraph_tui.utils.arrays import Indices

LEAST_DOCUMENTS, LEAST_FOR_NUMBERS = 2, 10

_LONGEST_PHRASE = 8  # tokens
_LONG = 6  # digits
_LONG_WORD = re.compile(rf"(?:\d\D*){{{_LONG}}}")
_LONG_NUMBER = re.compile(rf"\d(?:\D{{0,3}}\d){{{_LONG - 1},}}")


def private_words(words: Sequence[str], tokens: Tokens, copies: Indices) -> NDArray[np.bool_]:
    """Which of the words occur in these documents, but in too few of them.

    Args:
        words: The spellings of the tokens' ids.
        tokens: The documents.
        copies: For each document, a number that its copies share.
    """
    frequency = distinct_frequency(tokens, copies)
    in_phrases = document_frequency(tokens.select(_stock_phrases(tokens, copies)))
    is_private = (frequency == 1) & (in_phrases < LEAST_DOCUMENTS)
    is_scarce = ~is_private & (frequency > 0) & (frequency < LEAST_FOR_NUMBERS)
    for word in np.flatnonzero(is_scarce).tolist():
        is_private[word] = bool(_LONG_WORD.search(words[word]))
    # A long number is often written in groups. Only a group that also stands alone is a word.
    digits = digit_counts(words)
    alone = distinct_frequency(_short_numbers(tokens, digits), copies)
    return np.asarray(is_private | (is_scarce & (digits > 0) & (alone < LEAST_DOCUMENTS)))


def distinct_frequency(terms: Tokens, copies: Indices) -> NDArray[np.int64]:
    """In how many documents each term occurs, if a document and its copies count as one."""
    order = np.argsort(copies, kind="stable")
    terms = terms.select(order)
    starts = np.unique(copies[order], return_index=True)[1]
    offsets = terms.offsets[np.r_[starts, len(terms)]]
    return document_frequency(Tokens(terms.ids, offsets, terms.vocabulary_size))


def digit_counts(words: Sequence[str]) -> NDArray[np.uint8]:
    """The length of each word that is all digits, and zero for the others."""
    return np.array([len(word) if word.isdigit() else 0 for word in words], np.uint8)


def without_long_numbers(text: str) -> str:
    """The text with a NUL in place of each number of six digits or more, however it is grouped."""
    return _LONG_NUMBER.sub("\0", text)


def _stock_phrases(tokens: Tokens, copies: Indices) -> Indices:
    """The short documents that occur, with their copies, at least as often as they have tokens."""
    occurrences = np.bincount(copies)[copies]
    return np.flatnonzero(tokens.lengths <= np.minimum(occurrences, _LONGEST_PHRASE))


def _short_numbers(tokens: Tokens, digits: NDArray[np.uint8]) -> Tokens:
    """Only the numbers that are not long, with any that are next to them counted in."""
    is_kept = (digits > 0)[tokens.ids]
    positions = np.flatnonzero(is_kept)
    begins_run = (np.diff(positions, prepend=-2) > 1) | np.isin(positions, tokens.offsets)
    runs = np.cumsum(begins_run)
    is_kept[positions] = np.bincount(runs, digits[tokens.ids[positions]])[runs] < _LONG
    return tokens.where(is_kept)


def with_private_words(corpus: EncodedCorpus) -> EncodedCorpus:
    """The corpus with its vocabulary's `withheld`, even if its model was trained to read all words.

    That is so of a paper's corpus under the paper's preset, and of a run of format 1.
    """
    if corpus.vocabulary.withheld is not None:
        return corpus
    copies, graph = corpus.copies, corpus.in_graph
    if copies is None:
        from textgraph_tui.corpus.copies import find_copies

        copies = find_copies(corpus.texts(np.arange(len(corpus.ids)))).distinctive
    withheld = private_words(corpus.vocabulary.words, corpus.tokens.select(graph), copies[graph])
    return replace(corpus, copies=copies, vocabulary=replace(corpus.vocabulary, withheld=withheld))
