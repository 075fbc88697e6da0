"""Pretrained vectors for a vocabulary, from a file or from a spaCy model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.resources import spacy_models
from textgraph_tui.corpus.resources.vector_files import Entry, read_vector_file
from textgraph_tui.corpus.text.vocabulary import Vocabulary, stop_words
from textgraph_tui.errors import InputError
from textgraph_tui.utils.cache import cached_arrays
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import user_path


@dataclass(frozen=True)
class Pretrained:
    title: str
    words: list[str]
    vectors: NDArray[np.float32]


def read_pretrained(name: str, vocabulary: Vocabulary, extra: int = 0) -> Pretrained:
    """Those of the vocabulary's words, and of up to `extra` other words, the commonest."""
    chosen = _Chosen(vocabulary, extra)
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


class _Chosen:
    def __init__(self, vocabulary: Vocabulary, extra: int) -> None:
        self.vocabulary, self.extra = vocabulary, extra
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def take(self, entries: Iterator[Entry]) -> None:
        """A word takes the vector with its own spelling, or else the first in another case."""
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


def _from_spacy(name: str, folder: Path, chosen: _Chosen) -> dict[str, NDArray[Any]]:
    """Cached, since loading a large model takes longer than some training does."""

    def read() -> dict[str, NDArray[Any]]:
        pipeline = spacy_models.load_spacy(name)
        table, strings = pipeline.vocab.vectors, pipeline.vocab.strings
        chosen.take(
            (strings[key], partial(table.data.__getitem__, row))
            for key, row in table.key2row.items()
            if key in strings
        )
        return chosen.arrays(spacy_models.title_of(pipeline))

    tables = [f"{path} {path.stat().st_mtime_ns}" for path in sorted(folder.rglob("vocab/*"))]
    vocabulary = chosen.vocabulary
    inputs = (*tables, str(vocabulary.preset), str(chosen.extra), "\n".join(vocabulary.words))
    return cached_arrays("vectors", inputs, read)
