"""Feature matrices of documents. Each view is a sparse matrix over words or bigrams."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import term_counts
from textgraph_tui.models.graph_linear.extractor import (
    CHUNK_SIZE,
    FeatureExtractor,
    pair_tokens,
)
from textgraph_tui.ops.matrices import scaled_rows, unit_rows, where, with_values
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats, Indices

# A word this far into a text counts a quarter as much in its opening.
_OPENING_TOKENS = 20
# Documents that share a bigram of so low a document frequency often quote each other.
_RARE_PAIR_FREQUENCY = 8


class Views:
    """The views of some documents. Each is computed lazily, so an unused one costs nothing."""

    def __init__(self, tokens: Tokens, extractor: FeatureExtractor, threads: int) -> None:
        self.tokens, self._extractor, self.threads = tokens, extractor, threads
        self._vectors: dict[str, tuple[Floats, Floats]] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, name: str) -> csr_array:
        return getattr(self, name)

    @cached_property
    def words(self) -> csr_array:
        if self._extractor.weigher.settings.weighting == "bm25+":
            return unit_rows(self._extractor.weigher.edges(self.tokens, self.threads))
        return self._in_chunks(
            lambda tokens: self._tf_idf(tokens, self._extractor.document_frequency)
        )

    @cached_property
    def pairs(self) -> csr_array:
        keys, frequency = self._extractor.pair_keys, self._extractor.pair_frequency
        return self._in_chunks(lambda tokens: self._tf_idf(pair_tokens(tokens, keys), frequency))

    @cached_property
    def rare_pairs(self) -> csr_array:
        is_rare = self._extractor.pair_frequency <= _RARE_PAIR_FREQUENCY
        return unit_rows(where(self.pairs, is_rare[self.pairs.indices]))

    @cached_property
    def opening(self) -> csr_array:
        """TF-IDF that decays with position: a title or first sentence often names the topic."""
        return self._in_chunks(self._opening)

    @cached_property
    def linked_words(self) -> csr_array:
        """`words`, scaled so that times the word vectors they give `vectors`."""
        return scaled_rows(self._linked("words"), self._vectors_and_scales("words")[1])

    @cached_property
    def linked_opening(self) -> csr_array:
        return scaled_rows(self._linked("opening"), self._vectors_and_scales("opening")[1])

    def vectors(self, name: str) -> Floats:
        """The sum of a view's word vectors, at unit length."""
        return self._vectors_and_scales(name)[0]

    def words_of(self, view: str, columns: Indices) -> list[Indices]:
        """The words that make up these features of a view: one array, or two for bigrams."""
        if not view.endswith("pairs"):
            return [columns]
        return list(np.divmod(self._extractor.pair_keys[columns], self.tokens.vocabulary_size))

    def _in_chunks(self, view: Callable[[Tokens], csr_array]) -> csr_array:
        if len(self) <= CHUNK_SIZE:
            return view(self.tokens)
        return vstack(list(map(view, self.tokens.chunks(CHUNK_SIZE))), format="csr")

    def _opening(self, whole: Tokens) -> csr_array:
        tokens = whole.head(20 * _OPENING_TOKENS)
        values = self._extractor.idf(self._extractor.document_frequency[tokens.ids])
        values /= (1 + tokens.places / _OPENING_TOKENS) ** 2
        entries = values, tokens.ids, tokens.offsets.astype(np.int32)
        matrix = csr_array(entries, (len(tokens), tokens.vocabulary_size))
        matrix.sum_duplicates()
        return unit_rows(matrix)

    def _linked(self, name: str) -> csr_array:
        return self[name][:, : len(self._extractor.word_vectors)]

    def _vectors_and_scales(self, name: str) -> tuple[Floats, Floats]:
        if name not in self._vectors:
            sums = SpMM(self._linked(name), self.threads) @ self._extractor.word_vectors
            lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
            scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-4)
            sums *= scales[:, None]
            self._vectors[name] = sums, scales
        return self._vectors[name]

    def _tf_idf(self, tokens: Tokens, frequency: NDArray[np.int64]) -> csr_array:
        counts = term_counts(tokens, self.threads)
        idf = self._extractor.idf(frequency)
        return unit_rows(with_values(counts, (1 + np.log(counts.data)) * idf[counts.indices]))
