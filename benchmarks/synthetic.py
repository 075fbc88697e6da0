"""A labelled corpus of any size, whose vocabulary grows as that of English does.

A word's frequency falls as 1/rank up to a core vocabulary, and as rank^-1.77 beyond it, without
end: the law that Gerlach and Altmann 2013 fitted to Google's English books.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.utils.files import atomic_write

CLASSES, TOPICS_IN_A_CLASS, MEAN_LENGTH = 20, 25, 150
_CORE_WORDS, _TAIL_EXPONENT = 7873, 1.77
_TOPICAL_SHARE, _TOPIC_WORDS = 0.05, 400
_DOCUMENTS_AT_ONCE = 10_000
_LETTERS = 10  # enough for any rank that is drawn


def _ranks(count: int, random: np.random.Generator) -> NDArray[np.int64]:
    core = np.log(_CORE_WORDS)
    draws = random.random(count) * (core + 1 / (_TAIL_EXPONENT - 1))
    tail = np.maximum(1 - (draws - core) * (_TAIL_EXPONENT - 1), 1e-7)
    beyond = _CORE_WORDS * tail ** (1 / (1 - _TAIL_EXPONENT))
    return np.asarray(np.where(draws < core, np.exp(draws), beyond), np.int64)


def _spelled(ranks: NDArray[np.int64]) -> tuple[bytes, NDArray[np.int64]]:
    """Each as its digits in base 26 and two letters more, with where each word ends."""
    numbers = ranks * 26**2 + ranks * 7919 % 26**2
    places = 26 ** np.arange(_LETTERS + 2)
    letters = np.full((len(ranks), len(places) + 1), ord(" "), np.uint8)
    letters[:, :-1] = numbers[:, None] // places % 26 + ord("a")
    used = np.ones(letters.shape, bool)
    used[:, :-1] = numbers[:, None] >= places
    return letters[used].tobytes(), np.cumsum(used.sum(axis=1))


def _rows(
    count: int, topic_words: NDArray[np.int64], random: np.random.Generator
) -> Iterator[dict[str, str]]:
    lengths = np.ceil(random.gamma(3, MEAN_LENGTH / 3, count)).astype(np.int64)
    topics = random.integers(len(topic_words), size=count)
    ranks = _ranks(lengths.sum(), random)
    topical = np.flatnonzero(random.random(len(ranks)) < _TOPICAL_SHARE)
    chosen = (_TOPIC_WORDS ** random.random(len(topical))).astype(np.int64)
    ranks[topical] = topic_words[np.repeat(topics, lengths)[topical], chosen]
    spelled, ends = _spelled(ranks)
    bounds = [0, *ends[np.cumsum(lengths) - 1].tolist()]
    for at, topic in enumerate(topics.tolist()):
        yield {
            "text": spelled[bounds[at] : bounds[at + 1]].decode(),
            "label": f"c{topic % CLASSES}",
        }


def write_corpus(path: Path, documents: int) -> None:
    random = np.random.default_rng(0)
    topic_words = random.integers(200, 50_000, (CLASSES * TOPICS_IN_A_CLASS, _TOPIC_WORDS))
    with atomic_write(path) as file:
        for start in range(0, documents, _DOCUMENTS_AT_ONCE):
            for row in _rows(min(_DOCUMENTS_AT_ONCE, documents - start), topic_words, random):
                file.write(json.dumps(row).encode() + b"\n")
