"""Groups of documents that are copies or near-copies of one another."""

import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from textgraph_tui.corpus.text.native_tokenizer import number_words
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.utils.arrays import Indices

_TOKENIZER = "unicode"  # whatever the preset, so that it does not change the splits
_ASCII_IGNORED = (string.punctuation + string.whitespace).encode()
_LOWER_CASE = bytes(range(256)).lower()
_OTHER_IGNORED = regex.compile(r"[[\p{P}\p{Z}\p{Cf}]--\p{ASCII}]+", regex.VERSION1)

# Near-copies that chain into more of the distinct texts than this are a template's variations.
_MAX_GROUP_SHARE = 0.05
_MAX_SMALL_GROUP, _MAX_SMALL_GROUP_SHARE = 8, 0.2  # in a small corpus, groups may be this large
_STRICTER_SIMILARITIES = (0.7, 0.9, np.inf)


@dataclass(frozen=True)
class Copies:
    """Which documents are copies of which.

    Attributes:
        groups: For each document, the position of the first of its copies and near-copies.
        distinctive: The same, without the near-copies that share only common words. Those are
            kept together to be safe, but are too weak as evidence to be reported.
        exact: The same, without any near-copies.
        templated: The positions of documents that resemble too many others to be grouped.
    """

    groups: NDArray[np.int64]
    distinctive: NDArray[np.int64]
    exact: NDArray[np.int64]
    templated: Indices


def find_copies(texts: Sequence[str], raw: RawTokens | None = None) -> Copies:
    """Group the texts that are copies or near-copies.

    Copies differ only in case, punctuation, spacing or Unicode form. Near-copies are defined in
    `near_copies`. An empty text is a copy of nothing.

    Args:
        texts: The documents' texts.
        raw: Their tokens, if the caller has them already.
    """
    from textgraph_tui.corpus.near_copies import near_copy_pairs  # `predict` starts without it

    is_reusable = raw is not None and raw.tokenizer == _TOKENIZER
    tokens = raw.tokens if raw and is_reusable else number_words(texts, _TOKENIZER)[1]
    originals = first_copies(texts)
    is_original = originals == np.arange(len(texts))
    distinct, inverse = np.flatnonzero(is_original), (np.cumsum(is_original) - 1)[originals]

    near = near_copy_pairs([texts[at] for at in distinct.tolist()], tokens.select(distinct))
    small = np.clip(_MAX_SMALL_GROUP_SHARE * len(distinct), 2, _MAX_SMALL_GROUP)
    limit = max(_MAX_GROUP_SHARE * len(distinct), small)
    components = connected(near.pairs, len(distinct))
    templated = group_sizes(components) > limit
    for least in _STRICTER_SIMILARITIES:
        if not (oversized := group_sizes(components) > limit).any():
            break
        near = near.where(~oversized[near.pairs[0]] | (near.similarities >= least))
        components = connected(near.pairs, len(distinct))
    distinctive = connected(near.pairs[:, near.is_distinctive], len(distinct))
    return Copies(
        distinct[components][inverse],
        distinct[distinctive][inverse],
        originals,
        np.flatnonzero(templated[inverse]),
    )


def first_copies(texts: Sequence[str]) -> NDArray[np.int64]:
    """For each text, the position of the first that has its `copy_key`. A blank one has its own."""
    keys = np.fromiter(map(hash, map(copy_key, texts)), np.int64, len(texts))
    return np.where(keys == hash(b""), np.arange(len(texts)), first_of_each(keys))


def connected(pairs: Indices, count: int) -> NDArray[np.int64]:
    """For each of `count` nodes, the first node of its connected component under `pairs`."""
    from scipy.sparse import coo_array  # `predict` starts without these
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (count, count))
    return first_of_each(connected_components(edges, directed=False)[1])


def first_of_each(values: Indices) -> NDArray[np.int64]:
    """For each value, the position at which it first occurs."""
    # Asking `unique` for the firsts too would make it sort stably, which is far slower.
    distinct, inverse = np.unique(values, return_inverse=True)
    firsts = np.full(len(distinct), len(values))
    np.minimum.at(firsts, inverse, np.arange(len(values)))
    return firsts[inverse]


def group_sizes(groups: Indices) -> Indices:
    """For each document, the size of its group."""
    return np.bincount(groups)[groups]


def copy_key(text: str) -> bytes:
    """What a text's copies share: the text without case, punctuation or spacing.

    A text such as ":)" loses only its spacing. A blank text has the empty key.
    """
    if text.isascii():
        letters = text.encode().translate(_LOWER_CASE, _ASCII_IGNORED)
    else:
        folded = _OTHER_IGNORED.sub("", unicodedata.normalize("NFKC", text).casefold())
        letters = folded.encode(errors="surrogatepass").translate(None, _ASCII_IGNORED)
    return letters or " ".join(["", *text.split()]).encode(errors="surrogatepass")
