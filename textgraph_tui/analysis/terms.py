"""A run's document-term matrix: TF-IDF vectors, and the words that set documents apart."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.content_words import is_content_word, is_fragment
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.graphs.builder import smoothed_idf, term_counts
from textgraph_tui.ops.matrices import unit_rows, with_values
from textgraph_tui.utils.arrays import Floats, Indices

_MAX_ENDING = 3
_MIN_STEM_BYTES = 4  # in UTF-8: four Latin letters, or two Korean syllables


class TokenizedTexts(NamedTuple):
    """The part of a corpus that the index needs."""

    vocabulary: Vocabulary
    tokens: Tokens


class TermIndex:
    """TF-IDF vectors. Throughout a run's analyses, two documents' similarity is their cosine.

    It uses no label and no model, so it means the same for every run of a corpus.
    """

    def __init__(self, corpus: EncodedCorpus | TokenizedTexts) -> None:
        self.words, self._tokens = corpus.vocabulary.words, corpus.tokens
        self.counts = term_counts(corpus.tokens)
        self.document_frequency = np.bincount(self.counts.indices, minlength=len(self.words))
        self._idf = smoothed_idf(self.counts.shape[0], self.document_frequency)

    @cached_property
    def tfidf(self) -> csr_array:
        """Documents by words: sublinear TF-IDF, with rows of unit length."""
        return self._weighted(self.counts)

    @cached_property
    def is_content(self) -> NDArray[np.bool_]:
        """Whether each word carries meaning, unlike a stop word, a number or part of a word."""
        return is_content_word(self.words, self._tokens) & ~is_fragment(self.words, self._tokens)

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
        """The ids of the most distinctive content words, with one form of each."""
        ranked, chosen = self.distinctive(positions, len(self.words)), list[int]()
        for word in ranked[self.is_content[ranked]].tolist():
            if len(chosen) == count:
                break
            if not any(_is_form_of(self.words[word], self.words[each]) for each in chosen):
                chosen.append(word)
        return chosen

    def distinctive_words(self, positions: Indices, count: int) -> list[str]:
        """Name these documents by the words of `naming`."""
        return [self.words[word] for word in self.naming(positions, count)]

    def by_centrality(self, positions: Indices) -> Indices:
        """Sort these documents, the nearest to their TF-IDF centroid first."""
        vectors = self.tfidf[positions]
        return positions[np.argsort(-(vectors @ vectors.sum(axis=0)), kind="stable")]


def _is_form_of(first: str, second: str) -> bool:
    """Whether one word is the other with a short ending, as "card" and "cards" are."""
    stem, longer = sorted((first, second), key=len)
    is_short_ending = longer.startswith(stem) and len(longer) - len(stem) <= _MAX_ENDING
    return is_short_ending and len(stem.encode()) >= _MIN_STEM_BYTES
