"""Which words a graph has, and their ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.numbering import number_words
from textgraph_tui.corpus.tokenizers import TOKENIZERS, Tokenizer
from textgraph_tui.corpus.tokens import Indices, Tokens
from textgraph_tui.errors import InputError
from textgraph_tui.settings import GraphSettings, Preset


@cache
def stop_words(preset: Preset) -> frozenset[str]:
    if preset.stop_list is None:
        return frozenset()
    listed = resources.files("textgraph_tui.corpus") / "stoplists" / f"{preset.stop_list}.txt"
    return frozenset(listed.read_text("utf-8").split())


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    unknown: NDArray[np.int64]  # each document's tokens that are neither known nor stop words


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # commonest first, which keeps the busiest rows together in the cache
    preset: Preset

    def __len__(self) -> int:
        return len(self.words)

    @property
    def tokenizer(self) -> Tokenizer:
        return TOKENIZERS[self.preset.tokenizer]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def encode(self, texts: Iterable[str]) -> Encoded:
        return RawTokens(texts, self.preset).encode(self)


class RawTokens:
    """Every token of some texts, before any word is dropped."""

    def __init__(self, texts: Iterable[str], preset: Preset) -> None:
        self._words, self._tokens = number_words(texts, preset.tokenizer)
        stopped = stop_words(preset)
        self._is_content = np.array([word not in stopped for word in self._words], dtype=bool)

    def vocabulary(self, settings: GraphSettings, documents: Indices | None = None) -> Vocabulary:
        """The words to keep, counted over the given documents or else all of them."""
        preset = settings.recipe
        tokens = self._tokens if documents is None else self._tokens.select(documents)
        counts = np.bincount(tokens.ids, minlength=len(self._words)) * self._is_content
        kept = np.flatnonzero(counts >= preset.min_count)
        if not len(kept):
            raise InputError(
                f"No word is seen {preset.min_count} times or more. Lower --min-count."
                if counts.any()
                else "The texts hold no words under this preset. Check --text-column and --preset."
            )
        ranked = sorted(
            zip((-counts[kept]).tolist(), (self._words[at] for at in kept), strict=True)
        )
        return Vocabulary([word for _, word in ranked[: settings.max_words]], preset)

    def encode(self, vocabulary: Vocabulary) -> Encoded:
        renumbered = np.array([vocabulary.ids.get(word, -1) for word in self._words], np.int32)
        every = Tokens(renumbered[self._tokens.ids], self._tokens.offsets, len(vocabulary))
        is_unknown = (renumbered < 0) & self._is_content
        return Encoded(
            every.where(every.ids >= 0), every.where(is_unknown[self._tokens.ids]).lengths
        )
