"""Feature matrices of documents: sparse ones over words or n-grams, and sums of word vectors."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.text.ngrams import normalized_code_points, tf_idf
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.features.extractor import FeatureExtractor
from textgraph_tui.ops.matrices import scaled_rows, unit_rows
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats, Indices

CHARACTERS = "characters"
UNKNOWN = "unknown_words"
# Before a view's name: the sum of its words' vectors, at unit length.
EMBEDDED = "embedded_"
# Before a view's name: that view, scaled so that times the word vectors it gives the embedded one.
LINKED = "linked_"
_OPENING_TOKENS = 20
# A word `_OPENING_TOKENS` into a text counts a quarter as much as its first.
_OPENING_POSITIONS = np.arange(20 * _OPENING_TOKENS, dtype=np.float32)
OPENING_WEIGHTS = np.asarray(1 / (1 + _OPENING_POSITIONS / _OPENING_TOKENS) ** 2, np.float32)


def select_texts(texts: Callable[[], list[str]], rows: Indices) -> list[str]:
    return list(map(texts().__getitem__, rows.tolist()))


def _blanks(count: int) -> list[str]:
    return [""] * count


class Views:
    """The views of some documents, by name. Each is computed once, when it is first used.

    words, pairs, rare_pairs, characters: TF-IDF of those terms.
    opening: TF-IDF that decays with position, since a title or first sentence names the topic.
    unknown_words: the character n-grams of the words that a new text is not read by.
    embedded_words, embedded_opening, linked_words, linked_opening: see the prefixes above.

    Prediction takes the same views of one text at a time, in cpp/kernels/text_features.cpp.
    """

    def __init__(
        self,
        tokens: Tokens,
        extractor: FeatureExtractor,
        threads: int,
        texts: Callable[[], list[str]] = list,
        new_texts: Callable[[], list[str]] | None = None,
        raw: RawTokens | None = None,
    ) -> None:
        """`new_texts` has a blank for each document of the graph. By default all are of it.

        `raw` are their tokens, which save splitting them again.
        """
        self._raw = raw
        self.new_texts = new_texts or partial(_blanks, len(tokens))
        self.tokens, self.extractor, self.threads, self.texts = tokens, extractor, threads, texts
        self._cache: dict[str, Any] = {}
        # Base learners are fitted concurrently, and so may compute different views at once.
        self._locks: dict[str, threading.Lock] = {}
        self._source: tuple[Views, Indices] | None = None  # what `take` took these rows from

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, name: str) -> Any:
        """The view of that name: a `csr_array`, or a dense array if it is an embedded one."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._cache:
                sliced = self._slice(name)
                self._cache[name] = self._compute(name) if sliced is None else sliced
            return self._cache[name]

    def vectors(self, name: str) -> Floats:
        """The sum of a view's word vectors, at unit length."""
        return np.asarray(self[EMBEDDED + name])

    def take(self, rows: Indices) -> "Views":
        """The views of some of these documents. One that is computed by then is only sliced."""
        texts = partial(select_texts, self.texts, rows)
        new_texts = partial(select_texts, self.new_texts, rows)
        taken = Views(self.tokens.select(rows), self.extractor, self.threads, texts, new_texts)
        taken._source = self, rows
        return taken

    def words_of(self, view: str, columns: Indices) -> list[Indices]:
        """The words that make up these features of a view: one array, or two for bigrams."""
        if not view.endswith("pairs"):
            return [columns]
        return list(np.divmod(self.extractor.pairs.keys[columns], self.tokens.vocabulary_size))

    def _slice(self, name: str, rows: Indices | slice = slice(None)) -> Any:
        """These rows of a view, from the nearest source that has computed it, or else None."""
        if self._source is None:
            return None
        source, taken = self._source
        if name in source._cache:
            return source._cache[name][taken[rows]]
        return source._slice(name, taken[rows])

    def _compute(self, name: str) -> csr_array | Floats:
        extractor, tokens, threads = self.extractor, self.tokens, self.threads
        if name == "words" and extractor.weigher.settings.weighting == "bm25+":
            return unit_rows(extractor.weigher.edges(tokens, threads))
        if name in ("words", "opening"):
            decay = OPENING_WEIGHTS if name == "opening" else None
            return tf_idf(tokens, extractor.word_idf, threads, decay)
        if name in ("pairs", "rare_pairs"):
            idf = extractor.pair_idf if name == "pairs" else extractor.rare_pair_idf
            return tf_idf(extractor.pairs.encode(tokens, threads), idf, threads)
        if name == UNKNOWN:
            assert extractor.unknown_words
            return extractor.unknown_words.features(
                self._raw or self.new_texts(), extractor.word_idf
            )
        if name == CHARACTERS:
            characters = normalized_code_points(self.texts() or [""] * len(self))
            ngrams = extractor.characters.encode(characters, threads)
            return tf_idf(ngrams, extractor.character_idf, threads)

        words = self[name.removeprefix(EMBEDDED).removeprefix(LINKED)]
        with_vectors = words[:, : len(extractor.word_vectors)]
        sums = SpMM(with_vectors, threads) @ extractor.word_vectors
        lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
        scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-4)
        if name.startswith(LINKED):
            return scaled_rows(with_vectors, scales)
        sums *= scales[:, None]
        return sums


@dataclass(frozen=True)
class Documents:
    """The features of some documents: their views, and any encoder's embeddings."""

    views: Views
    nodes: Indices  # each document's node in the training graph, or NO_NODE
    embeddings: Floats  # an encoder's; with no encoder they have no columns

    @property
    def vectors(self) -> Floats:
        """The sum of each document's word vectors, beside its embedding."""
        of_words = self.views.vectors("words")
        return np.hstack([of_words, self.embeddings]) if self.embeddings.size else of_words

    def take(self, rows: Indices) -> Self:
        return type(self)(self.views.take(rows), self.nodes[rows], self.embeddings[rows])
