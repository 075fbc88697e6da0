"""Word vectors in GloVe's text format, and in word2vec's text and binary ones."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.readers.compression import open_bytes
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, quoted

# A word, and a way to get its vector: most of a file's are never wanted.
Entry = tuple[str, Callable[[], NDArray[np.float32]]]

_HEADER = re.compile(rb"(\d+) ([1-9]\d{0,4})")
_NUMBER = re.compile(rb"[-+]?[\d.]*\d(e[-+]?\d+)?", re.IGNORECASE)
_BOM = b"\xef\xbb\xbf"


class _Damage(Exception):
    pass


def read_vector_file(path: Path, take: Callable[[Iterator[Entry]], None]) -> None:
    """A name that ends in .bin or .bin.gz is binary."""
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
