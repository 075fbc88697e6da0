"""Reading a word that a linear model has no weights for, through its character n-grams.

    weights(unknown word) = s × mean over its n-grams of (mean over the words that have it)

Rare words teach the n-grams, and are then read like any unknown word, so a model file can do
without them. The n-grams are those of the known words, and so say nothing of the rare ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.corpus.text.native_tokenizer import UNKNOWN_WORD
from textgraph_tui.corpus.text.ngrams import NgramVocabulary, padded_code_points, tf_idf
from textgraph_tui.corpus.text.vocabulary import RawTokens, Vocabulary
from textgraph_tui.features.privacy import LEAST_DOCUMENTS
from textgraph_tui.ops.matrices import csr_from, scaled_rows, where
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

# These were chosen on held-out training rows of Banking77, AG News, NSMC and 20NG.
_LENGTHS, _SCALE, _SMOOTHING = (3, 5), 4.5, 2
_MAX_NGRAMS, _MAX_WEIGHTS = 200_000, 4_000_000


@dataclass(frozen=True)
class UnknownWords:
    """Which words of `vocabulary` a new text is read by, and the n-grams that read the others."""

    vocabulary: Vocabulary
    is_known: NDArray[np.bool_]
    ngrams: NgramVocabulary

    @classmethod
    def fit(
        cls, vocabulary: Vocabulary | None, frequency: NDArray[np.int64], classes: int
    ) -> Self | None:
        """Choose the known words and their n-grams, if the vocabulary withholds any words.

        Args:
            vocabulary: That of the whole corpus.
            frequency: Each word's documents in the graph. With a fold held out, more words are
                rare, and the fold is scored as new text only if those are unknown too.
            classes: With many, fewer n-grams are kept.
        """
        if vocabulary is None or vocabulary.withheld is None:
            return None
        is_known = ~vocabulary.withheld & (frequency >= LEAST_DOCUMENTS)
        known = [vocabulary.words[at] for at in np.flatnonzero(is_known).tolist()]
        limit = min(_MAX_NGRAMS, _MAX_WEIGHTS // classes)
        # Each word is given twice, since an n-gram must occur in two texts to be counted.
        ngrams, _ = NgramVocabulary.fit(padded_code_points(known + known), _LENGTHS, limit)
        return cls(vocabulary, is_known, ngrams)

    def removed_from(self, batch: Batch) -> Batch:
        """The batch without its new texts' unknown words. The graph's documents keep them all."""
        tokens, is_new = batch.tokens, batch.nodes == NO_NODE
        is_kept = self.is_known[tokens.ids]
        if not is_new.all():
            is_kept |= ~is_new[tokens.owners]
        return replace(batch, tokens=tokens.where(is_kept))

    def weights(self, of_words: Floats | csr_array) -> Floats | csr_array:
        """The n-grams' weights, from the words'. A sparse table stays as small."""
        words = self._spelled(self.vocabulary.words).sign().T.tocsr()
        table = scaled_rows(words, _SCALE / (words.sum(axis=1) + _SMOOTHING)) @ of_words
        if isinstance(table, csr_array) and table.nnz > (most := of_words.size):
            sizes = np.abs(table.data)
            table = where(table, sizes >= np.partition(sizes, -most)[-most])
        return table.astype(np.float32)

    def features(self, texts: Sequence[str] | RawTokens, idf: Floats) -> csr_array:
        """Texts by n-grams: the TF-IDF of each unknown word, shared among its n-grams."""
        raw = texts if isinstance(texts, RawTokens) else RawTokens(texts, self.vocabulary.preset)
        if not len(unknown := self._readable_in(raw)):
            return csr_array((len(raw.tokens), len(self.ngrams.keys)), dtype=np.float32)
        spelled = self._spelled([raw.words[at] for at in unknown.tolist()])
        # An empty row for each other word is quicker than selecting columns of the TF-IDF.
        offsets = spelled.indptr[np.searchsorted(unknown, np.arange(len(raw.words) + 1))]
        shape = len(raw.words), spelled.shape[1]
        return self._tf_idf(raw, idf) @ csr_from(spelled.data, spelled.indices, offsets, shape)

    def by_word(self, text: str, idf: Floats) -> tuple[list[str], csr_array]:
        """One text's unknown words that can be read, and each one's part of its `features`."""
        raw = RawTokens([text], self.vocabulary.preset)
        unknown = self._readable_in(raw)
        words = [raw.words[at] for at in unknown.tolist()]
        spelled = scaled_rows(self._spelled(words), self._tf_idf(raw, idf).toarray()[0, unknown])
        rows = np.flatnonzero(np.diff(spelled.indptr))
        return [words[at] for at in rows], spelled[rows]

    def state_dict(self) -> Arrays:
        return {"unknown.is_known": self.is_known, "unknown.keys": self.ngrams.keys}

    @classmethod
    def restore(cls, vocabulary: Vocabulary | None, state: Arrays) -> Self | None:
        """The inverse of `state_dict`, or None for a model that reads no unknown words."""
        if vocabulary is None or "unknown.keys" not in state:
            return None
        ngrams = NgramVocabulary(state["unknown.keys"], _LENGTHS)
        return cls(vocabulary, state["unknown.is_known"], ngrams)

    def _known_in(self, raw: RawTokens) -> NDArray[np.bool_]:
        ids = raw.ids_in(self.vocabulary.public)
        return np.asarray((ids != UNKNOWN_WORD) & self.is_known[ids])

    def _readable_in(self, raw: RawTokens) -> Indices:
        """Those of the raw words that are neither known nor stop words."""
        return np.flatnonzero(~self._known_in(raw) & ~raw.is_stopped)

    def _tf_idf(self, raw: RawTokens, idf: Floats) -> csr_array:
        """Texts by raw words. An unknown word is as rare as any."""
        of_unknown = np.where(raw.is_stopped, np.float32(0), idf.max())
        of_known = idf[raw.ids_in(self.vocabulary.public)]
        return tf_idf(raw.tokens, np.where(self._known_in(raw), of_known, of_unknown))

    def _spelled(self, words: Sequence[str]) -> csr_array:
        """Words by n-grams, as shares of all the n-grams that each word has."""
        letters = padded_code_points(words)
        lengths = np.arange(_LENGTHS[0], _LENGTHS[1] + 1)
        sizes = np.maximum(letters.lengths[:, None] + 1 - lengths, 0).sum(axis=1)
        # `term_counts` takes time for every n-gram there is, which one text would notice.
        found = self.ngrams.encode(letters)
        ones = np.ones(len(found.ids), np.float32)
        counts = csr_from(ones, found.ids, found.offsets, (len(words), len(self.ngrams.keys)))
        counts.sum_duplicates()
        return scaled_rows(counts, 1 / np.maximum(sizes, 1, dtype=np.float32))


def new_texts(batch: Batch) -> list[str]:
    """The batch's texts, with a blank for each document of the graph, whose words are all known."""
    is_new = batch.nodes == NO_NODE
    if not is_new.any() or not (texts := batch.texts()):
        return [""] * len(is_new)
    return [text if new else "" for text, new in zip(texts, is_new.tolist(), strict=True)]
