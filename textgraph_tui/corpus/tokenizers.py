"""From text to tokens, with each token's place in the original text when it is wanted."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Protocol

import regex

# Longer tokens are cut: an array of words is as wide as its longest.
MAX_TOKEN_LENGTH = 80


class Span(NamedTuple):
    token: str
    start: int
    end: int


class Tokenizer(Protocol):
    def tokens(self, text: str) -> list[str]: ...

    def spans(self, text: str) -> Iterator[Span]:
        """The same tokens, more slowly, with their places."""


def _capped(tokens: list[str]) -> list[str]:
    if max(map(len, tokens), default=0) <= MAX_TOKEN_LENGTH:
        return tokens
    return [token[:MAX_TOKEN_LENGTH] for token in tokens]


class TextGCNTokenizer:
    """The cleaning of Yao, Mao and Luo (2019), down to the backslashes in their stored files."""

    _CLITICS = ("'s", "'ve", "n't", "'re", "'d", "'ll")
    _MARKS = {",": ",", "!": "!", "(": r"\(", ")": r"\)", "?": r"\?"}
    _LETTER = "[A-Za-z0-9'`]"
    _TOKEN = re.compile(rf"[,!()?]|{_LETTER}(?:(?!{'|'.join(_CLITICS)}){_LETTER})*")
    _BLANK_THE_REST = re.sub(rb"[^A-Za-z0-9'`,!()?]", b" ", bytes(range(256)))

    def tokens(self, text: str) -> list[str]:
        # Whatever is not ASCII becomes a blank, so it does not matter how it was decoded.
        kept = text.encode("utf-8", "surrogatepass").translate(self._BLANK_THE_REST).decode()
        for clitic in self._CLITICS:
            kept = kept.replace(clitic, " " + clitic)
        for mark, spelling in self._MARKS.items():
            kept = kept.replace(mark, f" {spelling} ")
        return _capped(kept.lower().split())

    def spans(self, text: str) -> Iterator[Span]:
        for match in self._TOKEN.finditer(text):
            token = self._MARKS.get(match[0]) or match[0].lower()[:MAX_TOKEN_LENGTH]
            yield Span(token, *match.span())


_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar")
# The long-vowel and voicing signs belong to no one script.
_UNSPACED = "[" + "".join(rf"\p{{{script}}}" for script in _UNSPACED_SCRIPTS) + "ーｰ〆]"
_COMBINING = r"[\p{M}ﾞﾟ]"
_UNSPACED_CHARACTER = rf"[{_UNSPACED}&&[\p{{L}}\p{{N}}]]{_COMBINING}*"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]*"
_INSIDE_WORD = "['’\u00ad\u200c\u200d\u2060]"  # apostrophes, and hints that have no width
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


@lru_cache(maxsize=1 << 17)
def _fold(piece: str) -> str:
    visible = _INVISIBLE.sub("", piece).replace("’", "'")
    # Folding the case can undo the normal form, so it is taken again.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold())
    return folded[:MAX_TOKEN_LENGTH]


class UnicodeTokenizer:
    """Words and emoji in any script, and character bigrams where a script has no spaces.

    Pieces are found in the original text and normalised afterwards, so that spans stay true.
    """

    _ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")
    _PIECE = regex.compile(
        rf"{_LETTERS}(?:{_INSIDE_WORD}{_LETTERS})*"
        rf"|(?P<character>{_UNSPACED_CHARACTER})+"
        r"|(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X",
        regex.VERSION1,
    )

    def tokens(self, text: str) -> list[str]:
        if text.isascii():
            return _capped(self._ASCII_WORD.findall(text.lower()))
        return [span.token for span in self.spans(text)]

    def spans(self, text: str) -> Iterator[Span]:
        for match in self._PIECE.finditer(text):
            characters = match.spans("character")
            bigrams = [(start, end) for (start, _), (_, end) in pairwise(characters)]
            for start, end in bigrams or [match.span()]:
                if token := _fold(text[start:end]):
                    yield Span(token, start, end)


TOKENIZERS: dict[str, Tokenizer] = {"unicode": UnicodeTokenizer(), "textgcn": TextGCNTokenizer()}
