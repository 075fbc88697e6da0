"""Which words a graph has, and their ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import resources
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.settings import GraphSettings, Preset
from textgraph_tui.corpus.text.native_tokenizer import (
    STOP_WORD,
    UNKNOWN_WORD,
    count_words,
    number_words,
    renumber,
)
from textgraph_tui.corpus.text.tokenizers import TOKENIZERS, Tokenizer
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.errors import InputError


@cache
def stop_words(preset: Preset) -> frozenset[str]:
    if preset.stop_list is None:
        return frozenset()
    listed = resources.files(__package__) / "stoplists" / f"{preset.stop_list}.txt"
    return frozenset(listed.read_text("utf-8").split())


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    unknown: NDArray[np.int64]  # each document's tokens that are neither known nor stop words

    def where(self, is_known: NDArray[np.bool_]) -> "Encoded":
        """The same documents, with the tokens that are not `is_known` counted as unknown."""
        tokens = self.tokens.where(is_known)
        return Encoded(tokens, self.unknown + self.tokens.lengths - tokens.lengths)


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # commonest first, which keeps the busiest rows together in the cache
    preset: Preset
    # Which words are too rare to leave a run, or None if the model was trained to read them all.
    withheld: NDArray[np.bool_] | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def tokenizer(self) -> Tokenizer:
        return TOKENIZERS[self.preset.tokenizer]

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def public(self) -> "Vocabulary":
        """The vocabulary with its withheld words blank, for model files and for new text."""
        if self.withheld is None:
            return self
        pairs = zip(self.words, self.withheld.tolist(), strict=True)
        return Vocabulary(["" if is_withheld else word for word, is_withheld in pairs], self.preset)

    def extended(self, words: list[str]) -> "Vocabulary":
        """With these words too, which are from no document, and so are not withheld."""
        withheld = None if self.withheld is None else np.pad(self.withheld, (0, len(words)))
        return Vocabulary(self.words + words, self.preset, withheld)

    def encode(self, texts: Iterable[str]) -> Encoded:
        return RawTokens(texts, self.preset).encode(self)


def rank_words(
    words: Sequence[str],
    counts: NDArray[np.int64],
    settings: GraphSettings,
    withheld: NDArray[np.bool_] | None = None,
) -> NDArray[np.int64]:
    """The positions of the words to keep, the commonest first and then by spelling.

    Those that are `withheld` come last among the words of their count, or else their neighbours in
    a model file would show how they begin.
    """
    least = settings.recipe.min_count
    if not len(kept := np.flatnonzero(counts >= least)):
        raise InputError(
            f"No word is seen {least} times or more. Lower --min-count."
            if counts.any()
            else "The texts hold no words under this preset. Check --text-column and --preset."
        )
    ranked = np.array(sorted(kept.tolist(), key=words.__getitem__))
    if withheld is not None:
        ranked = ranked[np.argsort(withheld[ranked], kind="stable")]
    return ranked[np.argsort(-counts[ranked], kind="stable")][: settings.max_words]


class RawTokens:
    """Every token of some texts, before any word is dropped."""

    def __init__(self, texts: Iterable[str], preset: Preset, threads: int = 1) -> None:
        self.tokenizer = preset.tokenizer
        self.words, self.tokens = number_words(texts, preset.tokenizer, threads)
        self.is_stopped = np.fromiter(map(stop_words(preset).__contains__, self.words), bool)
        self._last_ids: tuple[Vocabulary, NDArray[np.int32]] | None = None

    def one_off_share(self) -> float:
        """The share of the tokens whose word occurs only once."""
        return int(np.count_nonzero(count_words(self.tokens) == 1)) / max(len(self.tokens.ids), 1)

    def vocabulary(
        self,
        settings: GraphSettings,
        chosen: NDArray[np.bool_] | None = None,
        withheld: NDArray[np.bool_] | None = None,
    ) -> Vocabulary:
        """The words to keep, counted over the chosen documents or else all of them.

        `withheld` is over `words`.
        """
        preset, counts = settings.recipe, count_words(self.tokens, chosen) * ~self.is_stopped
        ranked = rank_words(self.words, counts, settings, withheld)
        words = [self.words[at] for at in ranked.tolist()]
        vocabulary = Vocabulary(words, preset, None if withheld is None else withheld[ranked])
        ids = np.full(len(self.words), UNKNOWN_WORD, np.int32)
        ids[ranked] = np.arange(len(vocabulary))
        self._last_ids = vocabulary, ids
        return vocabulary

    def ids_in(self, vocabulary: Vocabulary) -> NDArray[np.int32]:
        """The id of each of `words`, or UNKNOWN_WORD. The last vocabulary's are remembered."""
        if not (self._last_ids and self._last_ids[0] is vocabulary):
            ids = np.fromiter(map(vocabulary.ids.get, self.words, repeat(UNKNOWN_WORD)), np.int32)
            self._last_ids = vocabulary, ids
        return self._last_ids[1]

    def encode(self, vocabulary: Vocabulary) -> Encoded:
        ids = self.ids_in(vocabulary).copy()
        ids[(ids == UNKNOWN_WORD) & self.is_stopped] = STOP_WORD
        return Encoded(*renumber(self.tokens, ids, len(vocabulary)))
