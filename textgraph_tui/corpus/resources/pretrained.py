"""Pretrained word vectors, from a GloVe or word2vec file or from a spaCy model."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.readers.compression import open_bytes
from textgraph_tui.corpus.resources import spacy_models
from textgraph_tui.corpus.text.vocabulary import Vocabulary, stop_words
from textgraph_tui.errors import InputError
from textgraph_tui.utils.cache import cached_arrays
from textgraph_tui.utils.display import counted, quoted
from textgraph_tui.utils.paths import user_path

# A word, and a way to get its vector: most of a file's are never wanted.
Entry = tuple[str, Callable[[], NDArray[np.float32]]]

_HEADER = re.compile(rb"(\d+) ([1-9]\d{0,4})")
_NUMBER = re.compile(rb"[-+]?[\d.]*\d(e[-+]?\d+)?", re.IGNORECASE)
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class Pretrained:
    title: str
    words: list[str]
    vectors: NDArray[np.float32]


def read_pretrained(name: str, vocabulary: Vocabulary, extra: int = 0) -> Pretrained:
    """Read the vectors of the vocabulary's words, and of up to `extra` other common words."""
    chosen = _WantedVectors(vocabulary, extra)
    if (path := user_path(name)).is_file():
        read_vector_file(path, chosen.take)
        arrays = chosen.arrays(path.name)
    elif folder := spacy_models.folder_of(name):
        arrays = _from_spacy(name, folder, chosen)
    else:
        raise InputError(
            f"--vectors {quoted(name)} is neither a file nor an installed spaCy model. Give a "
            f"file's path, or get a model with: {spacy_models.install_command('en_core_web_lg')}"
        )
    return Pretrained(str(arrays["title"]), arrays["words"].tolist(), arrays["vectors"])


class _WantedVectors:
    def __init__(self, vocabulary: Vocabulary, extra: int) -> None:
        self.vocabulary, self.extra = vocabulary, extra
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def take(self, entries: Iterator[Entry]) -> None:
        """Keep the wanted entries.

        A word takes the vector of its own spelling, or else another case's.
        """
        known, capacity = self.vocabulary.ids, self.extra
        stopped, tokenizer = stop_words(self.vocabulary.preset), self.vocabulary.tokenizer
        for key, vector in entries:
            word = key.casefold()
            if word in known:
                if key == word or word not in self._vectors:
                    self._vectors[word] = vector()
            elif capacity and key not in stopped and tokenizer.tokens(key) == [key]:
                self._vectors[key] = vector()
                capacity -= 1

    def arrays(self, title: str) -> dict[str, NDArray[Any]]:
        if self._vectors.keys().isdisjoint(self.vocabulary.ids):
            raise InputError(
                f"{quoted(title)} has a vector for none of the corpus's words. "
                "Give --vectors others, or leave it out."
            )
        words, vectors = np.array(list(self._vectors)), np.stack(list(self._vectors.values()))
        return {"title": np.array(title), "words": words, "vectors": vectors}


def _from_spacy(name: str, folder: Path, chosen: _WantedVectors) -> dict[str, NDArray[Any]]:
    """Read the wanted vectors of a spaCy model.

    Cached, since loading a large model takes longer than some training does.
    """

    def read() -> dict[str, NDArray[Any]]:
        pipeline = spacy_models.load_spacy(name)
        table, strings = pipeline.vocab.vectors, pipeline.vocab.strings
        chosen.take(
            (strings[key], partial(table.data.__getitem__, row))
            for key, row in table.key2row.items()
            if key in strings
        )
        return chosen.arrays(spacy_models.model_title(pipeline))

    tables = [f"{path} {path.stat().st_mtime_ns}" for path in sorted(folder.rglob("vocab/*"))]
    vocabulary = chosen.vocabulary
    inputs = (*tables, str(vocabulary.preset), str(chosen.extra), "\n".join(vocabulary.words))
    return cached_arrays("vectors", inputs, read)


class _Damage(Exception):
    pass


def read_vector_file(path: Path, take: Callable[[Iterator[Entry]], None]) -> None:
    """Pass a file's entries to `take`. A name that ends in .bin or .bin.gz is read as binary."""
    is_binary = path.name.lower().removesuffix(".gz").endswith(".bin")
    try:
        with open_bytes(path) as file:
            take(_binary_entries(file) if is_binary else _text_entries(file))
    except _Damage as damage:
        raise InputError(
            f"{path} is damaged, or is not a file of word vectors: {damage}. Give --vectors a "
            "whole GloVe or word2vec file in UTF-8; a binary one's name must end in .bin."
        ) from damage


def _text_entries(file: IO[bytes]) -> Iterator[Entry]:
    stripped = (line.removeprefix(_BOM).rstrip().replace(b"\t", b" ") for line in file)
    lines = ((number, line) for number, line in enumerate(stripped, start=1) if line)
    if (first := next(lines, None)) is None:
        raise _Damage("it is empty")
    header = _HEADER.fullmatch(first[1])
    width, count = int(header[2]) if header else first[1].count(b" "), 0
    if width < 2:
        raise _Damage("its first line is neither a word and its numbers nor a header")
    for number, line in lines if header else chain([first], lines):
        spaces = line.count(b" ")
        word = line.partition(b" ")[0] if spaces == width else line.rsplit(b" ", width)[0]
        # A few of GloVe's words have spaces in them.
        if spaces < width or (spaces > width and _NUMBER.fullmatch(word.rpartition(b" ")[2])):
            raise _Damage(f"line {number:,} has {counted(spaces, 'number')}, not {width:,}")
        count += 1
        yield _decoded(word), partial(_parsed, line[len(word) :], f"line {number:,}")
    if header and count != int(header[1]):
        raise _Damage(f"it has {counted(count, 'word')}, and its header says {int(header[1]):,}")


def _binary_entries(file: IO[bytes]) -> Iterator[Entry]:
    if not (header := _HEADER.fullmatch(file.readline(40).strip())):
        raise _Damage("it does not begin with the number of words and their width")
    count, size = int(header[1]), 4 * int(header[2])
    for number in range(count):
        letters = bytearray()
        while (letter := file.read(1)) not in (b" ", b""):
            letters += letter
        if len(numbers := file.read(size)) < size:
            raise _Damage(f"it ends after {counted(number, 'word')} of {count:,}")
        word = _decoded(bytes(letters).lstrip(b"\n"))
        yield word, partial(_finite, np.frombuffer(numbers, "<f4"), f"the word {quoted(word)}")
    if file.read(2).strip():
        raise _Damage(f"it goes on after the {counted(count, 'word')} that its header names")


def _decoded(word: bytes) -> str:
    # word2vec cuts long words in the middle of a character.
    return word.decode(errors="replace")


def _parsed(numbers: bytes, place: str) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            return _finite(np.array(numbers.split(b" ")[1:], np.float32), place)
    except ValueError as error:
        raise _Damage(f"{place} has something that is not a number") from error


def _finite(vector: NDArray[np.float32], place: str) -> NDArray[np.float32]:
    if not np.isfinite(vector).all():
        raise _Damage(f"{place} has a number that is not finite")
    return vector
