"""The tokenisers as regular expressions. Released models were trained on these tokens."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

import regex

from textgraph_tui.corpus.text.tokenizers import Span

MAX_TOKEN_LENGTH = 80
# Normalising a run of combining marks takes quadratic time. No script composes this many into one.
_MAX_FOLDED_LENGTH = 16 * MAX_TOKEN_LENGTH


class TextGCNTokenizer:
    """The cleaning of Yao, Mao and Luo (2019), down to the backslashes in their stored files."""

    _CLITICS = ("'s", "'ve", "n't", "'re", "'d", "'ll")
    _MARKS = {",": ",", "!": "!", "(": r"\(", ")": r"\)", "?": r"\?"}
    _LETTER = "[A-Za-z0-9'`]"
    _TOKEN = re.compile(rf"[,!()?]|{_LETTER}(?:(?!{'|'.join(_CLITICS)}){_LETTER})*")

    def spans(self, text):
        for match in self._TOKEN.finditer(text):
            token = self._MARKS.get(match[0]) or match[0].lower()[:MAX_TOKEN_LENGTH]
            yield Span(token, *match.span())


class SGCTokenizer:
    """The cleaning of Wu et al. (2019), which deletes punctuation: an address is one token."""

    DELETED = re.compile(r"[^A-Za-z0-9 \t\n\r]+")
    _TOKEN = re.compile(r"[A-Za-z0-9](?:[^ \t\n\r]*[A-Za-z0-9])?")

    def spans(self, text):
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
_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_PIECE = (
    r"(?<=⟦)[^\s⟦⟧=]+=[^\s⟦⟧=]+(?=⟧)"
    rf"|{_LETTERS}(?:{_INSIDE_WORD}{_LETTERS})*"
    rf"|(?P<character>{_UNSPACED_CHARACTER})+"
    rf"|{_FLAG}|(?=\p{{Extended_Pictographic}})\X"
)


_PIECES, _INVISIBLES = (regex.compile(each, regex.VERSION1) for each in (_PIECE, _INVISIBLE))


@cache
def _fold(piece):
    visible = _INVISIBLES.sub("", piece).replace("’", "'")[:_MAX_FOLDED_LENGTH]
    # Folding the case can undo the normal form, so it is taken again.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold())
    return folded[:MAX_TOKEN_LENGTH]


class UnicodeTokenizer:
    """Words and emoji in any script, and character bigrams where a script has no spaces."""

    def spans(self, text):
        for match in _PIECES.finditer(text):
            characters = match.spans("character")
            bigrams = [(start, end) for (start, _), (_, end) in pairwise(characters)]
            for start, end in bigrams or [match.span()]:
                if token := _fold(text[start:end]):
                    yield Span(token, start, end)


REFERENCES = {"unicode": UnicodeTokenizer(), "textgcn": TextGCNTokenizer(), "sgc": SGCTokenizer()}


def normalized(text):
    """The text that character n-grams are taken from."""
    words = unicodedata.normalize("NFKD", text.casefold()).lower().replace("\0", " ").split()
    return f" {' '.join(words)} " if words else ""
