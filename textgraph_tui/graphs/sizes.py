"""How large a graph will be, known before it is built."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.text.native_tokenizer import count_words
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import estimate_word_entries, term_counts

_SAMPLED_DOCUMENTS = 5000
# An edge that both its words choose counts once, so top-k gives between k and 2k entries a word.
_ENTRIES_FOR_EACH_CHOICE = 1.5
ENTRY_BYTES = 8  # a column and a weight
_INDEX_BYTES = 20  # for each token, while word pairs are counted


@dataclass(frozen=True)
class GraphSize:
    documents: int
    words: int
    tokens: int
    document_edges: float
    word_entries: float  # two for each edge

    @property
    def nodes(self) -> int:
        return self.documents + self.words

    @property
    def entries(self) -> float:
        return self.word_entries + 2 * self.document_edges + self.nodes

    @property
    def bytes_for_word_edges(self) -> float:
        return _INDEX_BYTES * self.tokens + ENTRY_BYTES * self.word_entries

    @property
    def bytes_to_build(self) -> float:
        """The peak memory of building the graph, which is assembled from parts as large."""
        return max(self.bytes_for_word_edges, 2 * ENTRY_BYTES * self.entries)


class Sizer:
    """Sizes for one corpus, under its own settings or stricter ones."""

    def __init__(self, tokens: Tokens, settings: GraphSettings, threads: int) -> None:
        self._tokens, self._settings, self._threads = tokens, settings, threads

    def at_most(self) -> GraphSize:
        """An upper bound, which needs no pass over the corpus."""
        tokens, words = len(self._tokens.ids), self._tokens.vocabulary_size
        pairs = min(2 * tokens * (self._settings.window - 1), words**2)
        kept = min(pairs, 2 * (self._settings.top_k or words) * words)
        return GraphSize(len(self._tokens), words, tokens, tokens, kept)

    def without_word_edges(self, max_words: int | None = None) -> GraphSize:
        counts = self._counts[:max_words]  # the commonest words come first
        share = np.count_nonzero(self._sampled_edges < len(counts)) / len(self._sample)
        documents = len(self._tokens)
        return GraphSize(documents, len(counts), int(counts.sum()), share * documents, 0)

    def likely(self, top_k: int | None, max_words: int | None, spare_bytes: float) -> GraphSize:
        """An estimate, from the pairs of a sample of words if `spare_bytes` allows counting."""
        size = self.without_word_edges(max_words)
        entries = min(self.at_most().word_entries, size.words**2)
        if top_k:
            entries = min(entries, _ENTRIES_FOR_EACH_CHOICE * top_k * size.words)
        if _INDEX_BYTES * len(self._tokens.ids) < spare_bytes:
            entries = min(entries, self._unpruned_entries)
        return replace(size, word_entries=entries)

    @cached_property
    def _counts(self) -> np.ndarray:
        return count_words(self._tokens)

    @cached_property
    def _sample(self) -> Tokens:
        step = 1 + len(self._tokens) // _SAMPLED_DOCUMENTS
        return self._tokens.select(np.arange(0, len(self._tokens), step))

    @cached_property
    def _sampled_edges(self) -> np.ndarray:
        return np.asarray(term_counts(self._sample).indices)

    @cached_property
    def _unpruned_entries(self) -> int:
        return estimate_word_entries(self._tokens, self._settings, self._threads)
