"""A run's document-term matrix: TF-IDF vectors, and the words that set documents apart."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config.settings import PRESETS
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary, stop_words
from textgraph_tui.graphs.builder import smoothed_idf, term_counts
from textgraph_tui.ops.matrices import unit_rows, with_values
from textgraph_tui.utils.arrays import Floats, Indices


class TokenizedTexts(NamedTuple):
    """The part of a corpus that the index needs."""

    vocabulary: Vocabulary
    tokens: Tokens


class TermIndex:
    """TF-IDF vectors. Throughout a run's analyses, two documents' similarity is their cosine.

    It uses no label and no model, so it means the same for every run of a corpus.
    """

    def __init__(self, corpus: EncodedCorpus | TokenizedTexts) -> None:
        self.words = corpus.vocabulary.words
        self.counts = term_counts(corpus.tokens)
        self.document_frequency = np.bincount(self.counts.indices, minlength=len(self.words))
        self._idf = smoothed_idf(self.counts.shape[0], self.document_frequency)

    @cached_property
    def tfidf(self) -> csr_array:
        """Documents by words: sublinear TF-IDF, with rows of unit length."""
        return self._weighted(self.counts)

    def vector(self, document: Tokens) -> Floats:
        """Return one document's dense TF-IDF vector. Its product with `tfidf` gives the cosines."""
        return np.asarray(self._weighted(term_counts(document)).toarray()[0])

    def _weighted(self, counts: csr_array) -> csr_array:
        return unit_rows(with_values(counts, (1 + np.log(counts.data)) * self._idf[counts.indices]))

    def distinctive(self, positions: Indices, count: int) -> Indices:
        """The ids of at most `count` words that are commoner in these documents than overall.

        They are ranked by their term of the KL divergence between the two document frequencies.
        """
        inside = np.bincount(self.counts[positions].indices, minlength=len(self.words))
        candidates = np.flatnonzero(inside >= min(2, max(1, len(positions))))
        share = inside[candidates] / max(1, len(positions))
        overall = self.document_frequency[candidates] / self.counts.shape[0]
        scores = share * np.log(share / overall)
        order = np.argsort(-scores, kind="stable")[:count]
        return np.asarray(candidates[order[scores[order] > 0]])

    def naming(self, positions: Indices, count: int) -> list[int]:
        """The ids of the most distinctive words that are not English stop words."""
        stopped = stop_words(PRESETS["textgcn"])
        ranked = self.distinctive(positions, count + len(stopped)).tolist()
        return [word for word in ranked if self.words[word] not in stopped][:count]

    def distinctive_words(self, positions: Indices, count: int) -> list[str]:
        """Name these documents by the words of `naming`."""
        return [self.words[word] for word in self.naming(positions, count)]

    def by_centrality(self, positions: Indices) -> Indices:
        """Sort these documents, the nearest to their TF-IDF centroid first."""
        vectors = self.tfidf[positions]
        return positions[np.argsort(-(vectors @ vectors.sum(axis=0)), kind="stable")]
