"""Labelled corpora of any size: prose whose vocabulary grows as English's does, titles and logs.

A word's frequency falls as 1/rank up to a core vocabulary, and as rank^-1.77 beyond it, without
end: the law that Gerlach and Altmann 2013 fitted to Google's English books.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.common import results_folder
from textgraph_tui.utils.files import atomic_write


class Shape(NamedTuple):
    classes: int
    topics_in_a_class: int
    mean_length: int
    topical_share: float  # of the tokens, which are drawn from the topic's own words
    topic_words: int


ARTICLES = Shape(20, 25, 150, 0.05, 400)
SHORT_TEXTS = Shape(20, 25, 12, 0.3, 400)
_CORE_WORDS, _TAIL_EXPONENT = 7873, 1.77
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
    count: int, shape: Shape, topic_words: NDArray[np.int64], random: np.random.Generator
) -> Iterator[dict[str, str]]:
    lengths = np.ceil(random.gamma(3, shape.mean_length / 3, count)).astype(np.int64)
    topics = random.integers(len(topic_words), size=count)
    ranks = _ranks(lengths.sum(), random)
    topical = np.flatnonzero(random.random(len(ranks)) < shape.topical_share)
    chosen = (shape.topic_words ** random.random(len(topical))).astype(np.int64)
    ranks[topical] = topic_words[np.repeat(topics, lengths)[topical], chosen]
    spelled, ends = _spelled(ranks)
    bounds = [0, *ends[np.cumsum(lengths) - 1].tolist()]
    for at, topic in enumerate(topics.tolist()):
        yield {
            "text": spelled[bounds[at] : bounds[at + 1]].decode(),
            "label": f"c{topic % shape.classes}",
        }


def documents(count: int, shape: Shape = ARTICLES) -> Iterator[dict[str, str]]:
    """Rows with a text and a label."""
    random = np.random.default_rng(0)
    topics = shape.classes * shape.topics_in_a_class
    topic_words = random.integers(200, 50_000, (topics, shape.topic_words))
    for start in range(0, count, _DOCUMENTS_AT_ONCE):
        yield from _rows(min(_DOCUMENTS_AT_ONCE, count - start), shape, topic_words, random)


def titles(count: int, classes: int) -> Iterator[dict[str, str]]:
    """Short texts, half of whose words are their class's own."""
    return documents(count, Shape(classes, 1, 8, 0.5, 8))


def log_lines(count: int, classes: int) -> Iterator[dict[str, str]]:
    """Titles followed by base64 tokens, each of which occurs once."""
    random = np.random.default_rng(0)
    for row in titles(count, classes):
        tokens = (base64.b64encode(random.bytes(45)).decode() for _ in range(6))
        yield row | {"text": row["text"] + " ".join(tokens)}


def kept_corpus(name: str, rows: Iterable[dict[str, str]]) -> Path:
    """The path of a corpus in the results folder, which is written if it is not there yet."""
    if not (path := results_folder() / f"{name}.jsonl").exists():
        with atomic_write(path) as file:
            file.writelines(json.dumps(row).encode() + b"\n" for row in rows)
    return path
