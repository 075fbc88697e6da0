"""Tokenisers that give each token's span. `native_tokenizer` is faster for many texts."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from operator import add
from typing import TYPE_CHECKING, NamedTuple

from textgraph_tui.corpus.features import FEATURE_TOKEN

if TYPE_CHECKING:
    import regex

# Longer tokens are cut: an array of words is as wide as its longest.
MAX_TOKEN_LENGTH = 80
# Normalising a run of combining marks takes quadratic time. No script composes this many into one.
_MAX_FOLDED_LENGTH = 16 * MAX_TOKEN_LENGTH


class Span(NamedTuple):
    token: str
    start: int
    end: int


class Tokenizer(ABC):
    @abstractmethod
    def spans(self, text: str) -> Iterator[Span]: ...

    def tokens(self, text: str) -> list[str]:
        return [span.token for span in self.spans(text)]


class TextGCNTokenizer(Tokenizer):
    """The cleaning of Yao, Mao and Luo (2019), down to the backslashes in their stored files."""

    _CLITICS = ("'s", "'ve", "n't", "'re", "'d", "'ll")
    _MARKS = {",": ",", "!": "!", "(": r"\(", ")": r"\)", "?": r"\?"}
    _LETTER = "[A-Za-z0-9'`]"
    _TOKEN = re.compile(rf"[,!()?]|{_LETTER}(?:(?!{'|'.join(_CLITICS)}){_LETTER})*")

    def spans(self, text: str) -> Iterator[Span]:
        for match in self._TOKEN.finditer(text):
            token = self._MARKS.get(match[0]) or match[0].lower()[:MAX_TOKEN_LENGTH]
            yield Span(token, *match.span())


class SGCTokenizer(Tokenizer):
    """The cleaning of Wu et al. (2019), which deletes punctuation: an address is one token."""

    DELETED = re.compile(r"[^A-Za-z0-9 \t\n\r]+")
    _TOKEN = re.compile(r"[A-Za-z0-9](?:[^ \t\n\r]*[A-Za-z0-9])?")

    def spans(self, text: str) -> Iterator[Span]:
        for match in self._TOKEN.finditer(text):
            yield Span(self.DELETED.sub("", match[0]).lower()[:MAX_TOKEN_LENGTH], *match.span())


_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar")
# The long-vowel and voicing signs belong to no one script.
_UNSPACED = "[" + "".join(rf"\p{{{script}}}" for script in _UNSPACED_SCRIPTS) + "ーｰ〆]"
_COMBINING = r"[\p{M}ﾞﾟ]"
_UNSPACED_CHARACTER = rf"[{_UNSPACED}&&[\p{{L}}\p{{N}}]]{_COMBINING}*"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]*"
_INSIDE_WORD = "['’\u00ad\u200c\u200d\u2060]"  # apostrophes, and hints that have no width
# \X would count the flags before each one, which takes quadratic time.
_FLAG = r"\p{Regional_Indicator}{1,2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*"
# Common ideographs, which folding leaves as they are.
_PLAIN_HAN = re.compile("[\u4e00-\u9fa5]{2,}")
_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_PIECE = (
    rf"{FEATURE_TOKEN}"
    rf"|{_LETTERS}(?:{_INSIDE_WORD}{_LETTERS})*"
    rf"|(?P<character>{_UNSPACED_CHARACTER})+"
    rf"|{_FLAG}|(?=\p{{Extended_Pictographic}})\X"
)


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    """Compile a pattern on first use, so that a corpus in ASCII does without a slow import."""
    import regex

    return regex.compile(pattern, regex.VERSION1)


@lru_cache(maxsize=1 << 17)
def _fold(piece: str) -> str:
    visible = _compiled(_INVISIBLE).sub("", piece).replace("’", "'")[:_MAX_FOLDED_LENGTH]
    # Folding the case can undo the normal form, so it is taken again.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold())
    return folded[:MAX_TOKEN_LENGTH]


class UnicodeTokenizer(Tokenizer):
    """Words and emoji in any script, and character bigrams where a script has no spaces.

    Pieces are found in the original text and normalised afterwards, so that spans stay true.
    """

    def spans(self, text: str) -> Iterator[Span]:
        for match in _compiled(_PIECE).finditer(text):
            characters = match.spans("character")
            bigrams = [(start, end) for (start, _), (_, end) in pairwise(characters)]
            for start, end in bigrams or [match.span()]:
                if token := _fold(text[start:end]):
                    yield Span(token, start, end)

    def tokens(self, text: str) -> list[str]:
        """The tokens of `spans`, found several times as fast."""
        tokens: list[str] = []
        for match in _compiled(_PIECE).finditer(text):
            if _PLAIN_HAN.fullmatch(piece := match[0]):
                tokens += map(add, piece, piece[1:])
            elif match.lastgroup and len(characters := match.captures("character")) > 1:
                tokens += filter(None, map(_fold, map(add, characters, characters[1:])))
            elif token := _fold(piece):
                tokens.append(token)
        return tokens


def without(text: str, spans: list[tuple[int, int]]) -> str:
    """The text with a space for each of these ranges, which are in order."""
    bounds = [(0, 0), *spans, (len(text), len(text))]
    return " ".join(text[end:start] for (_, end), (start, _) in pairwise(bounds))


TOKENIZERS: dict[str, Tokenizer] = {
    "unicode": UnicodeTokenizer(),
    "textgcn": TextGCNTokenizer(),
    "sgc": SGCTokenizer(),
}
