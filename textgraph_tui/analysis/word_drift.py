"""Drift in words: whether the shares of the documents that contain each word have changed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, xlogy

from textgraph_tui.analysis.observations import Observations
from textgraph_tui.corpus.text.vocabulary import stop_words
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.reference import WordCounts

_LEAST_EXPECTED = 2  # documents with a word, in the smaller sample
# So that a few words, such as a new month's name, cannot make a change significant.
_MOST_CHI_SQUARE = 9
# Words come in company, so about this many of them are worth one degree of freedom.
_WORDS_PER_DEGREE = 2
_WORDS_LISTED = 20
# The G statistic at p = 0.001.
_LEAST_G = 10.83


@dataclass(frozen=True)
class WordShift:
    """A word that more documents contain than in training. Shares are of the documents."""

    word: str
    documents: int
    share: float
    reference_share: float


def word_distance(
    model: FittedModel, reference: WordCounts, observed: Observations
) -> tuple[float, float]:
    """The chi-square distance between the common words' shares, less chance's, and its p-value."""
    vocabulary = model.vocabulary
    known = (vocabulary.words[at] for at in np.flatnonzero(reference.frequency).tolist())
    words = sorted({*known, *observed.words} - stop_words(vocabulary.preset))
    # Numbers are mostly dates and ids.
    words = [word for word in words if not any(map(str.isdigit, word))]
    now, before = _counts(words, model, reference, observed)
    size, reference_size = observed.documents + observed.trained_on, reference.documents
    # A word that the reference lacks counts only if it is commoner than it could have been there.
    is_tested = (before > 0) | (now / size > reference.most_hidden / reference_size)
    before[before == 0] = reference.most_hidden
    pooled = (now + before) / (size + reference_size)
    is_tested &= (pooled * min(size, reference_size) >= _LEAST_EXPECTED) & (pooled < 1)
    if not is_tested.any():
        return 0.0, 1.0
    now, before, pooled = now[is_tested], before[is_tested], pooled[is_tested]
    variances = pooled * (1 - pooled) * (1 / size + 1 / reference_size)
    squares = np.square(now / size - before / reference_size)
    statistic = np.minimum(squares / variances, _MOST_CHI_SQUARE).sum()
    distance = ((squares - variances) / pooled).sum() / pooled.sum()
    p_value = chdtrc(len(now) / _WORDS_PER_DEGREE, statistic / _WORDS_PER_DEGREE)
    return max(float(distance), 0.0), float(p_value)


def word_shifts(
    model: FittedModel, reference: WordCounts, observed: Observations
) -> list[WordShift]:
    """The words that have become common, ranked by Dunning's log-likelihood ratio, G."""
    words = sorted(observed.words.keys() - stop_words(model.vocabulary.preset))
    now, before = _counts(words, model, reference, observed)
    size, reference_size = observed.documents + observed.trained_on, reference.documents
    expected = (now + before) / (size + reference_size)
    g = 2 * (
        xlogy(now, now / (expected * size)) + xlogy(before, before / (expected * reference_size))
    )
    g[(now / size <= before / reference_size) | (now < 2)] = 0
    return [
        WordShift(
            words[at], int(now[at]), float(now[at] / size), float(before[at] / reference_size)
        )
        for at in np.argsort(-g, kind="stable")[:_WORDS_LISTED]
        if g[at] >= _LEAST_G
    ]


def _counts(
    words: list[str], model: FittedModel, reference: WordCounts, observed: Observations
) -> NDArray[np.float64]:
    """Two rows: how many of the new documents have each word, and of the reference's."""
    ids = np.array([model.vocabulary.ids.get(word, -1) for word in words], np.int64)
    before = np.where(ids >= 0, reference.frequency[ids], 0)
    return np.array([[observed.words[word] for word in words], before], np.float64)
