"""Many texts to word ids at once. They are split as `tokenizers` splits one."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from textgraph_tui import _native
from textgraph_tui.corpus.text.tokenizers import MAX_TOKEN_LENGTH, TOKENIZERS
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.utils.batching import batched, prefetched

# In place of a word's new id, these drop its tokens.
UNKNOWN_WORD, STOP_WORD = -1, -2

_CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE = 1 << 19, 64


def number_words(
    texts: Iterable[str], tokenizer: str, threads: int = 1
) -> tuple[list[str], Tokens]:
    """The words in the order of their first use, and the texts as indices into that list."""
    numberer = _native.WordNumberer(TOKENIZERS[tokenizer].tokenization, MAX_TOKEN_LENGTH)
    batches = _batches(texts)
    for batch in batches if threads == 1 else prefetched(batches):
        numberer.add_texts(batch)
    words, (ids, offsets) = numberer.take()
    return words, Tokens(ids, offsets, len(words))


def native_corpus(tokens: Tokens) -> _native.CsrView:
    return _native.CsrView(tokens.ids, tokens.offsets, tokens.vocabulary_size)


def count_words(tokens: Tokens, chosen: NDArray[np.bool_] | None = None) -> NDArray[np.int64]:
    """How often each word occurs, in the chosen documents or else in all."""
    chosen = np.ones(len(tokens), bool) if chosen is None else chosen
    return _native.count_words(native_corpus(tokens), chosen)


def renumber(
    tokens: Tokens, new_ids: NDArray[np.int32], words: int
) -> tuple[Tokens, NDArray[np.int64]]:
    """The tokens that have a new id, and how many of each document's are unknown."""
    ids, offsets, unknown = _native.remap_ids(native_corpus(tokens), new_ids)
    return Tokens(ids, offsets, words), unknown


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for some in batched(texts, _TEXTS_AT_ONCE):
        batch += some
        if (size := size + sum(map(len, some))) >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch
