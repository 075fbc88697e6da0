"""Many texts to word ids at once. The extension splits those that it can, as `tokenizers` would."""

from collections.abc import Iterable

from textgraph_tui import _native
from textgraph_tui.corpus.tokenizers import MAX_TOKEN_LENGTH, TOKENIZERS
from textgraph_tui.corpus.tokens import Tokens


def number_words(texts: Iterable[str], tokenizer: str) -> tuple[list[str], Tokens]:
    """The words in the order of their first use, and the texts as places in that list."""
    keeps_only_ascii = tokenizer == "textgcn"
    splitting = _native.Splitting.TEXTGCN if keeps_only_ascii else _native.Splitting.WORDS
    numberer = _native.WordNumberer(splitting, MAX_TOKEN_LENGTH)
    for text in texts:
        if keeps_only_ascii or text.isascii():
            numberer.add_text(text.encode(errors="surrogatepass"))
        else:
            numberer.add_tokens(TOKENIZERS[tokenizer].tokens(text))
    words, ids, offsets = numberer.take()
    return words, Tokens(ids, offsets, len(words))
