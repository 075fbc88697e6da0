"""Near-duplicate detection: weighted MinHash proposes pairs, and an exact comparison decides.

Two texts are near-copies if one is the other with a few words changed, or with words added (a
signature, say), and the words that they share are rare enough to identify them. Words are weighted
by inverse document frequency (IDF), so that a disclaimer common to many texts counts for little.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Postfix, Prefix
from rapidfuzz.process import cpdist
from scipy.sparse import csr_array, vstack

from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.ops.matrices import where
from textgraph_tui.ops.max_aggregate import max_aggregate_forward
from textgraph_tui.utils.arrays import Floats, Indices

_MIN_SHARED_TOKENS = 3
_MAX_CHANGED = 0.2  # of the longer text's tokens; one word may always change
_MAX_CHANGED_IF_EXTENDED = 0.1  # of the shorter text's tokens
_MIN_SHARED_WEIGHT = 0.4  # of each text's total IDF
# Texts that differ only at one end, as under two signatures, must share a longer run and more IDF.
_MIN_RUN, _MIN_WEIGHT_OF_RUN = 5, 0.7
# At 1, one document in the corpus would be expected to have all the shared words by chance.
_MIN_RARITY = 1.5  # the shared IDF, over log(documents)
# That takes words to be independent, but common ones come in stock phrases ("how do I get a new").
# So a pair is distinctive only if its shared words' IDF, less a floor for each, sums to enough.
# Both numbers are in units of log(documents).
_IDF_FLOOR, _MIN_DISTINCTIVE = 1 / 3, 0.75

# In these scripts tokens are character bigrams, so a word of two characters is in three of them.
_UNSPACED = regex.compile(r"[\p{L}&&[\p{Line_Break=ID}\p{Line_Break=SA}]]", regex.VERSION1)
_TOKENS_IN_UNSPACED_WORD = 3

_HASHES = 16
_MIN_AGREEING_HASHES = 5
_KEY_HASHES, _KEY_BITS = 3, 18
_MAX_ALIGNED_TOKENS = 2000  # alignment is quadratic in the length
_TOKENS_AT_ONCE = 1 << 22


class NearCopies(NamedTuple):
    """Pairs of near-copies.

    A set of near-copies is connected by these pairs, but not every pair in it is listed.
    """

    pairs: Indices  # of positions, of shape (2, pairs)
    similarities: Floats  # the share of the heavier text's IDF that the other has too
    is_distinctive: NDArray[np.bool_]  # or else two people may each have written the shared words

    def where(self, kept: NDArray[np.bool_]) -> "NearCopies":
        return NearCopies(self.pairs[:, kept], self.similarities[kept], self.is_distinctive[kept])


def near_copy_pairs(texts: Sequence[str], tokens: Tokens) -> NearCopies:
    """Find near-copies, in time linear in the corpus but for sorting.

    Args:
        texts: The texts, no two of which are exact copies.
        tokens: Their tokens.
    """
    presence, idf, weights, matchable = _shared_words(tokens)
    highest_idf = np.log(len(tokens) + 1)
    needed = np.maximum(_MIN_SHARED_WEIGHT * weights, _MIN_RARITY * highest_idf)
    eligible = np.flatnonzero((matchable >= needed) & (tokens.lengths >= _MIN_SHARED_TOKENS))
    if len(eligible) < 2:
        return NearCopies(np.zeros((2, 0), np.int64), np.zeros(0, np.float32), np.zeros(0, bool))

    pairs = eligible[_candidates(_signatures(presence, eligible, idf))]
    pairs = pairs[:, matchable[pairs].min(axis=0) >= needed[pairs].max(axis=0)]
    similarities = np.empty(pairs.shape[1], np.float32)
    matches, is_distinctive = np.empty((2, pairs.shape[1]), bool)
    above_floor = np.maximum(idf / highest_idf - _IDF_FLOOR, 0)
    for batch in _batches(tokens.lengths[pairs].sum(axis=0)):
        first, second = pairs[:, batch]
        both = presence[first].multiply(presence[second])
        shared, is_distinctive[batch] = both @ idf, both @ above_floor >= _MIN_DISTINCTIVE
        similarities[batch] = shared / np.maximum(weights[first], weights[second])
        matches[batch] = shared >= np.maximum(needed[first], needed[second])
        kept = batch[matches[batch]]
        matches[kept] = _aligned(texts, tokens, pairs[:, kept], similarities[kept])
    return NearCopies(pairs, similarities, is_distinctive).where(matches)


def _batches(lengths: Indices) -> list[Indices]:
    """Runs of positions whose lengths sum to about `_TOKENS_AT_ONCE`."""
    numbers = np.cumsum(lengths) // _TOKENS_AT_ONCE
    return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(numbers)) + 1)


def _shared_words(tokens: Tokens) -> tuple[csr_array, Floats, Floats, Floats]:
    """Which documents have which shared words, the IDF, and each document's total and shared IDF.

    A word that only one document has cannot match, and would only spoil its signature.
    """
    blocks, frequency = [], np.zeros(tokens.vocabulary_size, np.int64)
    for batch in map(tokens.select, _batches(tokens.lengths)):
        arrays = np.ones(len(batch.ids), bool), batch.ids, batch.offsets.astype(np.int32)
        blocks.append(csr_array(arrays, (len(batch), len(frequency)), copy=True))
        blocks[-1].sum_duplicates()
        frequency += np.bincount(blocks[-1].indices, minlength=len(frequency))
    idf = np.log((len(tokens) + 1) / np.maximum(frequency, 1)).astype(np.float32)
    weights, is_shared = np.concatenate([block @ idf for block in blocks]), frequency > 1
    for at, block in enumerate(blocks):
        blocks[at] = where(block, is_shared[block.indices])
    matchable = np.concatenate([block @ idf for block in blocks])
    return vstack(blocks, "csr"), idf, weights, matchable


def _signatures(presence: csr_array, rows: Indices, idf: Floats) -> NDArray[np.uint32]:
    """Weighted MinHash, of shape (hashes, rows). None of these rows of `presence` may be empty.

    Each word draws an exponential time with its IDF for a rate, and a document takes its words'
    earliest. Two documents then agree with the probability of their weighted Jaccard similarity.
    """
    random = np.random.default_rng(0)
    times = random.standard_exponential((_HASHES, len(idf)), np.float32) / idf
    negated = np.ascontiguousarray(-times.T)
    signatures = np.empty((_HASHES, len(rows)), np.uint32)
    for batch in _batches(np.diff(presence.indptr)[rows]):
        block = presence[rows[batch]]
        earliest = max_aggregate_forward(block, np.ones(block.nnz, np.float32), negated)[0]
        signatures[:, batch[0] : batch[-1] + 1] = earliest.view(np.uint32).T & (1 << _KEY_BITS) - 1
    return signatures


def _candidates(signatures: NDArray[np.uint32]) -> Indices:
    """Pairs that are adjacent when sorted by a few hashes, and agree on enough of the others.

    Taking only adjacent pairs, as a sorted LSH forest allows, keeps a bucket of any size linear.
    """
    count = signatures.shape[1]
    digests = np.ascontiguousarray(signatures.T, np.uint8)
    position_mask = (1 << count.bit_length()) - 1
    found = []
    for first in range(_HASHES):
        keys = np.zeros(count, np.int64)
        for depth in range(_KEY_HASHES):
            keys = keys << _KEY_BITS | signatures[(first + depth * (depth + 1) // 2) % _HASHES]
        # Sorting with the position in the lowest bits is several times faster than argsort.
        keys <<= 63 - _KEY_HASHES * _KEY_BITS
        order = np.sort(keys & ~position_mask | np.arange(count)) & position_mask
        in_order = digests.take(order, axis=0)
        agreeing = np.bitwise_count((in_order[1:] == in_order[:-1]).view(np.uint64))
        close = np.flatnonzero(sum(agreeing.T) >= _MIN_AGREEING_HASHES)
        left, right = order[close], order[close + 1]
        found.append(np.minimum(left, right) * count + np.maximum(left, right))
    codes = np.sort(np.concatenate(found))
    return np.stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], count))


def _aligned(
    texts: Sequence[str], tokens: Tokens, pairs: Indices, similarities: Floats
) -> NDArray[np.bool_]:
    """Whether each pair's tokens agree in order, by their longest common subsequence."""
    documents, indices = np.unique(pairs, return_inverse=True)
    strings = np.array(_as_strings(tokens.select(documents)), object)
    first, second = strings[indices].tolist()
    common, prefix, suffix = (
        cpdist(first, second, scorer=each.similarity).ravel() for each in (LCSseq, Prefix, Postfix)
    )
    shorter, longer = np.sort(np.minimum(tokens.lengths[pairs], _MAX_ALIGNED_TOKENS), axis=0)
    own = map(texts.__getitem__, pairs[0].tolist())
    unspaced = [not text.isascii() and bool(_UNSPACED.search(text)) for text in own]
    one_word = np.where(unspaced, _TOKENS_IN_UNSPACED_WORD, 1)
    edited = longer - common <= np.maximum(_MAX_CHANGED * longer, one_word)
    extended = shorter - common <= _MAX_CHANGED_IF_EXTENDED * shorter
    run = np.maximum(prefix, suffix)
    other_end = (run >= np.maximum(_MIN_RUN, common - 2)) & (similarities >= _MIN_WEIGHT_OF_RUN)
    return np.asarray((edited | extended | other_end) & (common >= _MIN_SHARED_TOKENS))


def _as_strings(tokens: Tokens) -> list[str]:
    """One character for each token, which is the form that RapidFuzz aligns fastest."""
    characters = (tokens.ids % (sys.maxunicode + 1)).astype("<u4")
    text = characters.tobytes().decode("utf-32-le", "surrogatepass")
    starts = tokens.offsets[:-1]
    ends = np.minimum(tokens.offsets[1:], starts + _MAX_ALIGNED_TOKENS)
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
