"""Which words carry meaning, in any language. Groups of texts are named by these words."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import resources

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.config.settings import PRESETS
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import stop_words

ADDRESSES = {
    "email address": r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
    "URL": r"(?:https?://|www\.)[!-~]+",
    "handle": r"(?<![\w.])@\w{2,}",
}
_BARE_URL = r"(?<![A-Za-z0-9.-])(?:[A-Za-z0-9-]+\.)+[a-z]{2,}/[!-~]+"  # as in bit.ly/3xYz
_ADDRESS = re.compile("|".join([*ADDRESSES.values(), _BARE_URL]))
_LETTER = re.compile(r"[^\W\d_]")
_IDEOGRAPH = re.compile("[\u4e00-\u9fff]")
_HIRAGANA = re.compile("[\u3040-\u309f]+")  # by itself, it spells particles and endings
_BIGRAM = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{2}")

_TEXTS_SAMPLED = 3000
# For a text to count as written in a language. One in ASCII may well be another language's word.
_MIN_STOP_WORDS = 2
_MIN_LANGUAGE_SHARE = 0.03


def without_addresses(text: str) -> str:
    """The text with a space for each URL, email address and handle."""
    return _ADDRESS.sub(" ", text)


def is_content_word(words: Sequence[str], tokens: Tokens) -> NDArray[np.bool_]:
    """Whether each word is neither a stop word of the texts' languages, a number nor a symbol."""
    import stopwordsiso

    # Its English list also has words such as "order", "bill" and "computer".
    others = _languages(words, tokens) - {"en"}
    stopped = _common_stop_words() | stopwordsiso.stopwords(others)
    return np.array([_is_word(word) and not _is_stopped(word, stopped) for word in words], bool)


def is_fragment(words: Sequence[str], tokens: Tokens) -> NDArray[np.bool_]:
    """Whether each word is a character bigram that mostly straddles two words.

    A bigram's cohesion is the Dice coefficient of its characters. A fragment is less cohesive than
    a bigram that overlaps it, in most of its uses.
    """
    bigrams = [at for at, word in enumerate(words) if _BIGRAM.fullmatch(word)]
    if not bigrams:
        return np.zeros(len(words), bool)
    characters = np.zeros((len(words), 2), np.intp)
    characters[bigrams] = [[ord(each) for each in words[at]] for at in bigrams]
    (first, second), uses = characters.T, np.bincount(tokens.ids, minlength=len(words))
    totals = np.bincount(characters.ravel(), np.repeat(uses, 2))
    cohesion = uses / np.maximum(totals[first] + totals[second], 1)
    left, right = tokens.ids[:-1], tokens.ids[1:]
    overlaps = (second[left] == first[right]) & (first[right] > 0)
    loses = np.zeros(len(tokens.ids), bool)
    loses[:-1] = overlaps & (cohesion[left] < cohesion[right])
    loses[1:] |= overlaps & (cohesion[right] < cohesion[left])
    return np.asarray(2 * np.bincount(tokens.ids[loses], minlength=len(words)) > uses)


def listed(name: str) -> list[str]:
    """The lines of one of the package's stop lists, without its comments."""
    text = (resources.files(__package__) / "stoplists" / f"{name}.txt").read_text("utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


@cache
def _common_stop_words() -> frozenset[str]:
    return stop_words(PRESETS["textgcn"]).union(*map(str.split, listed("fillers")))


def _is_stopped(token: str, stopped: frozenset[str]) -> bool:
    return token in stopped or bool(_BIGRAM.fullmatch(token) and stopped.issuperset(token))


def _is_word(token: str) -> bool:
    """Whether it is more than a number, a symbol, or one letter, however often repeated."""
    if _IDEOGRAPH.match(token):
        return True
    return len(set(token)) > 1 and bool(_LETTER.search(token)) and not _HIRAGANA.fullmatch(token)


def _languages(words: Sequence[str], tokens: Tokens) -> set[str]:
    """The languages of the texts. Each text votes for the one whose stop words it has most of."""
    import stopwordsiso

    codes = ["en", *sorted(stopwordsiso.langs() - {"en"})]  # the first wins a tie
    sample = tokens.select(np.arange(0, len(tokens), 1 + len(tokens) // _TEXTS_SAMPLED))
    seen, columns = np.unique(sample.ids, return_inverse=True)
    uses = csr_array((np.ones(len(columns)), (sample.owners, columns)), (len(sample), len(seen)))
    found = {words[word]: at for at, word in enumerate(seen.tolist())}
    evidence = np.zeros((len(seen), len(codes)), np.float32)
    for column, code in enumerate(codes):
        for word in found.keys() & stopwordsiso.stopwords(code):
            evidence[found[word], column] = 1 if word.isascii() else _MIN_STOP_WORDS
    hits = (uses > 0) @ evidence
    votes = np.bincount(hits.argmax(axis=1)[hits.max(axis=1) >= _MIN_STOP_WORDS])
    return {codes[at] for at in np.flatnonzero(votes > _MIN_LANGUAGE_SHARE * len(sample))}
