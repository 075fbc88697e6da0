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
from textgraph_tui.utils.arrays import Indices


class TokenizedTexts(NamedTuple):
    """As much of a corpus as the index needs."""

    vocabulary: Vocabulary
    tokens: Tokens


class TermIndex:
    """It uses no label and no model, so it means the same for every run of a corpus."""

    def __init__(self, corpus: EncodedCorpus | TokenizedTexts) -> None:
        self.words = corpus.vocabulary.words
        self._counts = term_counts(corpus.tokens)
        self.document_frequency = np.bincount(self._counts.indices, minlength=len(self.words))

    @cached_property
    def tfidf(self) -> csr_array:
        """Documents by words: sublinear TF-IDF, with rows of unit length."""
        counts = self._counts
        idf = smoothed_idf(counts.shape[0], self.document_frequency)
        return unit_rows(with_values(counts, (1 + np.log(counts.data)) * idf[counts.indices]))

    def distinctive(self, positions: Indices, count: int) -> Indices:
        """The ids of at most `count` words that are commoner in these documents than overall.

        They are ranked by their term of the KL divergence between the two document frequencies.
        """
        inside = np.bincount(self._counts[positions].indices, minlength=len(self.words))
        candidates = np.flatnonzero(inside >= min(2, max(1, len(positions))))
        share = inside[candidates] / max(1, len(positions))
        overall = self.document_frequency[candidates] / self._counts.shape[0]
        scores = share * np.log(share / overall)
        order = np.argsort(-scores, kind="stable")[:count]
        return np.asarray(candidates[order[scores[order] > 0]])

    def naming(self, positions: Indices, count: int) -> list[int]:
        """The ids of the most distinctive words that are not English stop words."""
        stopped = stop_words(PRESETS["textgcn"])
        ranked = self.distinctive(positions, count + len(stopped)).tolist()
        return [word for word in ranked if self.words[word] not in stopped][:count]

    def distinctive_words(self, positions: Indices, count: int) -> list[str]:
        """A name for these documents: the words of `naming`."""
        return [self.words[word] for word in self.naming(positions, count)]

    def by_centrality(self, positions: Indices) -> Indices:
        """These documents, the nearest to their TF-IDF centroid first."""
        vectors = self.tfidf[positions]
        return positions[np.argsort(-(vectors @ vectors.sum(axis=0)), kind="stable")]
