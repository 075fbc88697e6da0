"""The tokenisers, for one text at a time. `native_tokenizer` numbers the words of many."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from textgraph_tui import _native

# Longer tokens are cut: an array of words is as wide as its longest.
MAX_TOKEN_LENGTH = 80
_CHARACTERS_AT_ONCE = 10_000


class Span(NamedTuple):
    token: str
    start: int
    end: int


@dataclass(frozen=True)
class Tokenizer:
    """One of the extension's ways to split a text. cpp/kernels/tokenizer.hpp describes them."""

    tokenization: _native.Tokenization

    def spans(self, text: str) -> Iterator[Span]:
        """Each token, and where it is in the text as that was written."""
        # A piece at a time, since a caller may want only the first few. No token spans a space.
        offset = 0
        while offset < len(text):
            space = text.find(" ", offset + _CHARACTERS_AT_ONCE)
            piece = text[offset : len(text) if space < 0 else space]
            found = _native.split(piece, self.tokenization, MAX_TOKEN_LENGTH)
            for token, start, end in zip(*found, strict=True):
                yield Span(token, offset + start, offset + end)
            offset += len(piece)

    def tokens(self, text: str) -> list[str]:
        return _native.split(text, self.tokenization, MAX_TOKEN_LENGTH)[0]


def without(text: str, spans: list[tuple[int, int]]) -> str:
    """The text with a space for each of these ranges, which are in order."""
    bounds = [(0, 0), *spans, (len(text), len(text))]
    return " ".join(text[end:start] for (_, end), (start, _) in pairwise(bounds))


TOKENIZERS = {
    "unicode": Tokenizer(_native.Tokenization.UNICODE),
    "textgcn": Tokenizer(_native.Tokenization.TEXTGCN),
    "sgc": Tokenizer(_native.Tokenization.SGC),
}
