"""Many texts to word ids at once. The extension splits what it can, as `tokenizers` would."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from textgraph_tui import _native
from textgraph_tui.corpus.text.tokenizers import MAX_TOKEN_LENGTH, TOKENIZERS, SGCTokenizer
from textgraph_tui.corpus.text.tokens import Tokens

# In place of a word's new id, these drop its tokens.
UNKNOWN_WORD, STOP_WORD = -1, -2

_BYTES_AT_ONCE = 1 << 19
_LONGEST_REMEMBERED = 64
_VERBATIM = b"\xff"  # the extension takes what lies between two of these as a token


def number_words(
    texts: Iterable[str], tokenizer: str, threads: int = 1
) -> tuple[list[str], Tokens]:
    """The words in the order of their first use, and the texts as indices into that list."""
    if tokenizer == "sgc":
        texts = (SGCTokenizer.DELETED.sub("", text) for text in texts)
    keeps_only_ascii = tokenizer == "textgcn"
    splitting = _native.Tokenization.TEXTGCN if keeps_only_ascii else _native.Tokenization.WORDS
    numberer = _native.Tokenizer(splitting, MAX_TOKEN_LENGTH)
    batches = _batches(map(_utf8 if keeps_only_ascii else _split_beyond_ascii, texts))
    if threads == 1:
        for batch in batches:
            numberer.add_texts(batch)
    else:
        # One batch is split while the next is read.
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(numberer.add_texts, [])
            for batch in batches:
                pending.result()
                pending = pool.submit(numberer.add_texts, batch)
            pending.result()
    words, ids, offsets = numberer.take()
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


def _batches(texts: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text)) >= _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _split_beyond_ascii(text: str) -> bytes:
    """The text's bytes, with its non-ASCII pieces already tokenised.

    No token spans a space, so only the pieces that need the slow tokeniser get it.
    """
    if text.isascii():
        return text.encode()
    return b" ".join([each if each.isascii() else _marked(each) for each in _utf8(text).split()])


def _marked(piece: bytes) -> bytes:
    return (_remembered if len(piece) <= _LONGEST_REMEMBERED else _verbatim_tokens)(piece)


def _verbatim_tokens(piece: bytes) -> bytes:
    tokens = TOKENIZERS["unicode"].tokens(piece.decode(errors="surrogatepass"))
    return _VERBATIM + (2 * _VERBATIM).join(map(str.encode, tokens)) + _VERBATIM if tokens else b""


_remembered = lru_cache(maxsize=1 << 16)(_verbatim_tokens)
