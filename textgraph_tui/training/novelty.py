"""Novelty: how unlike the training text a document is (out-of-distribution detection).

There are up to three signals: the log-odds of the most probable class, and the cosine similarity
to that class's nearest prototype in TF-IDF space and in the encoder's space. Each is standardised
on held-out documents, and the novelty is the share of those whose weighted mean is higher.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.text.ngrams import shortened_tf_idf
from textgraph_tui.corpus.text.vocabulary import Encoded
from textgraph_tui.graphs.builder import smoothed_idf
from textgraph_tui.ops.conversions import CsrArrays
from textgraph_tui.ops.prototypes import Prototypes
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

_MOST_WORD_WEIGHTS = 100_000
_LEAST_TEXTS = 3
_LEAST_PROBABILITY = 1e-6
# Of the log-odds and of each similarity, so that a few identical documents still give a scale.
_LEAST_SPREADS = np.array([0.5, 0.02, 0.02])
# By the number of signals. They were chosen on classes held out of CLINC150's training split.
_WEIGHTS = {2: (1, 1), 3: (1, 0.5, 1)}


@dataclass(frozen=True)
class TextProfile:
    """Statistics of the training text, with nothing for any one document.

    Attributes:
        documents: How many documents were counted.
        document_frequency: For each word of the vocabulary, how many of them contain it.
        words: Class prototypes in TF-IDF space.
        embeddings: Class prototypes in the encoder's space, if the model has one.
    """

    documents: int
    document_frequency: NDArray[np.int64]
    words: Prototypes
    embeddings: Prototypes | None

    @classmethod
    def fit(
        cls,
        documents: int,
        document_frequency: NDArray[np.int64],
        sample: Encoded,
        classes: Indices,
        embeddings: Floats | None,
        copies: Indices,
    ) -> Self:
        """Find prototypes among a shuffled `sample`, given its `classes` and `embeddings`.

        `copies` has a number for each of its documents, which their copies share.
        """
        vectors = _tf_idf(sample, _word_idf(documents, document_frequency)).to_scipy()
        most = max(_MOST_WORD_WEIGHTS, 50 * len(np.unique(classes)))
        return cls(
            documents,
            document_frequency,
            Prototypes.fit(vectors, classes, power=0.5, most=most),
            None if embeddings is None else _shareable_prototypes(embeddings, classes, copies),
        )

    def signals(
        self, encoded: Encoded, probabilities: Floats, embeddings: Floats | None
    ) -> NDArray[np.float64]:
        """Documents by signals. Each is higher for a more familiar document."""
        classes = probabilities.argmax(axis=1)
        best = probabilities[np.arange(len(classes)), classes].astype(np.float64)
        best = np.minimum(np.maximum(best, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
        vectors = _tf_idf(encoded, self._idf)
        signals = [np.log(best / (1 - best)), self.words.similarity(vectors, classes)]
        if self.embeddings:
            signals.append(self.embeddings.similarity(csr_array(embeddings), classes))
        return np.array(signals).T

    @cached_property
    def _idf(self) -> Floats:
        return _word_idf(self.documents, self.document_frequency)

    def unknown_shares(self, encoded: Encoded) -> Floats:
        """The share of each document's tokens that no training document contains."""
        tokens = encoded.tokens
        unseen = tokens.where(self.document_frequency[tokens.ids] == 0).lengths + encoded.unknown
        return np.asarray(unseen / np.maximum(tokens.lengths + encoded.unknown, 1), np.float32)

    def state_dict(self) -> Arrays:
        return {
            "documents": np.array([self.documents]),
            "document_frequency": self.document_frequency,
            **prefixed("words", self.words.state_dict()),
            **prefixed("embeddings", self.embeddings.state_dict() if self.embeddings else {}),
        }

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        embeddings = under("embeddings", state)
        return cls(
            state["documents"].item(),
            state["document_frequency"],
            Prototypes.restore(under("words", state)),
            Prototypes.restore(embeddings) if embeddings else None,
        )


@dataclass(frozen=True)
class NoveltyScale:
    """Turns signals into a percentile among those of `held_out`, of shape (documents, signals)."""

    held_out: NDArray[np.float64]

    def __call__(self, signals: NDArray[np.float64]) -> NDArray[np.float64]:
        """From 0 to 1. It goes on rising beyond the most novel held-out document."""
        return np.asarray(np.interp(self._unfamiliarity(signals), *self._knots))

    @cached_property
    def _standardisation(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each signal's mean, and its weight in the mean z-score divided by its spread."""
        count = self.held_out.shape[1]
        spreads = np.maximum(self.held_out.std(axis=0), _LEAST_SPREADS[:count])
        return self.held_out.mean(axis=0), _WEIGHTS[count] / spreads / sum(_WEIGHTS[count])

    @cached_property
    def _knots(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        values, counts = np.unique(self._unfamiliarity(self.held_out), return_counts=True)
        percentiles = (np.cumsum(counts) - (counts - 1) / 2) / (len(self.held_out) + 1)
        return np.r_[-1, values, 1], np.r_[0, percentiles, 1]

    def _unfamiliarity(self, signals: NDArray[np.float64]) -> NDArray[np.float64]:
        """The negated mean z-score, squashed to between -1 and 1."""
        means, factors = self._standardisation
        scores = ((means - signals) * factors).sum(axis=1)
        return np.asarray(scores / (1 + np.abs(scores)))


def _word_idf(documents: int, document_frequency: NDArray[np.int64]) -> Floats:
    """Each word's idf, and last that of an unknown word."""
    return smoothed_idf(documents, np.append(document_frequency, 0))


def _tf_idf(encoded: Encoded, idf: Floats) -> CsrArrays:
    """Sublinear TF-IDF rows. Unknown words count in a row's length, and so shorten the rest."""
    squares = encoded.unknown.astype(np.float64) * float(idf[-1]) ** 2
    return shortened_tf_idf(encoded.tokens, idf[:-1], squares)


def _shareable_prototypes(embeddings: Floats, classes: Indices, copies: Indices) -> Prototypes:
    """Prototypes of which none is one text's vector.

    A text's copies count once, or they would make a cluster of their own. A class with too few
    distinct texts gets zeros.
    """
    rows = np.unique(copies, return_index=True)[1]
    rows = np.sort(rows[np.unique(embeddings[rows].round(4), axis=0, return_index=True)[1]])
    classes = classes[rows]
    is_shared = np.bincount(classes)[classes] >= _LEAST_TEXTS
    return Prototypes.fit(csr_array(embeddings[rows] * is_shared[:, None]), classes)
