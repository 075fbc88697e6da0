"""Drift: whether new documents differ from the held-out documents of training.

There are four two-sample tests. Enough documents make any difference significant, so a test
counts only if its effect is also large enough to matter.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from textgraph_tui.analysis.observations import (
    NovelText,
    Observations,
    count_extremes,
    reference_values,
)
from textgraph_tui.corpus.text.vocabulary import stop_words
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.reference import Reference
from textgraph_tui.utils.arrays import Indices

# 1% in all, shared among the four tests (Bonferroni).
_SIGNIFICANCE = 0.01 / 4
# For confidence, novelty and unknown words.
_LEAST_TAIL_GROWTH = 0.05, 0.05, 0.05
# With no validation split, the reference is documents that the model was fitted to. It is surer of
# those than of any new ones, and confidence is a part of novelty.
_LEAST_TAIL_GROWTH_IN_SAMPLE = np.inf, 0.1, 0.05
_LEAST_EXCESS_DISTANCE = 0.1
_PERMUTATIONS = 1999
# Above this, NumPy refuses to draw. So large a sample has no sampling noise to speak of.
_MOST_PERMUTED = 100_000_000
_ROWS_LISTED = 10
# The G statistic at p = 0.001.
_LEAST_G = 10.83


@dataclass(frozen=True)
class TailShift:
    """The change in one measure of the documents.

    Attributes:
        detected: Whether it counts as drift.
        mean: The measure's mean over the new documents.
        reference_mean: Its mean over the held-out documents.
        extreme_share: The share of the new documents in the reference's extreme 5%.
        reference_extreme_share: The same for the reference. Ties may leave it below 5%.
        p_value: Of Fisher's exact test, one-sided, that the first share is the greater.
    """

    detected: bool
    mean: float
    reference_mean: float
    extreme_share: float
    reference_extreme_share: float
    p_value: float


@dataclass(frozen=True)
class ClassShare:
    label: str
    share: float
    reference_share: float


@dataclass(frozen=True)
class ShareShift:
    """The change in the shares of the predicted classes.

    Attributes:
        detected: Whether it counts as drift.
        distance: The total variation distance between the two distributions.
        chance_distance: What samples of these sizes would show with no change.
        p_value: Of a permutation test.
        classes: Those whose share changed most.
    """

    detected: bool
    distance: float
    chance_distance: float
    p_value: float
    classes: list[ClassShare]


@dataclass(frozen=True)
class WordShift:
    """A word that more documents contain than in training. Shares are of the documents."""

    word: str
    documents: int
    share: float
    reference_share: float


@dataclass(frozen=True)
class Drift:
    """The four tests, and the `words` and `texts` that are most responsible."""

    detected: bool
    reference_documents: int
    confidence: TailShift
    novelty: TailShift
    unknown_words: TailShift
    class_shares: ShareShift
    words: list[WordShift]
    texts: list[NovelText]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """From the `drift` that `evaluate --json` printed."""
        shares = stored["class_shares"]
        classes = [ClassShare(**each) for each in shares["classes"]]
        return cls(
            stored["detected"],
            stored["reference_documents"],
            TailShift(**stored["confidence"]),
            TailShift(**stored["novelty"]),
            TailShift(**stored["unknown_words"]),
            ShareShift(**shares | {"classes": classes}),
            [WordShift(**each) for each in stored["words"]],
            [NovelText(**each) for each in stored["texts"]],
        )

    @property
    def tail_shifts(self) -> dict[str, TailShift]:
        """By title."""
        return {
            "Confidence": self.confidence,
            "Novelty": self.novelty,
            "Unknown words": self.unknown_words,
        }

    @property
    def verdict(self) -> str:
        """A sentence that names the tests which found drift."""
        names = [title.lower() for title, test in self.tail_shifts.items() if test.detected]
        if self.class_shares.detected:
            names.append("class shares")
        return f"Drift in {', '.join(names)}." if names else "No drift."


def detect_drift(model: FittedModel, reference: Reference, observed: Observations) -> Drift:
    """Compare at least one observed document with the model's reference."""
    confidence, novelty, unknown = tails = _tail_shifts(reference, observed)
    predicted: Counter[str] = Counter()
    for outcome, count in observed.outcomes.items():
        predicted.update(dict.fromkeys(outcome.predicted, count))
    counts = np.array([predicted[name] for name in model.classes])
    shares = share_shift(model.classes, counts, reference.held_out.class_counts)
    return Drift(
        shares.detected or any(each.detected for each in tails),
        len(reference.held_out.confidence),
        confidence,
        novelty,
        unknown,
        shares,
        _word_shifts(model, reference, observed),
        observed.novel_texts,
    )


def share_shift(names: list[str], counts: Indices, reference_counts: Indices) -> ShareShift:
    """Test whether two samples' counts of these classes come from one distribution."""
    if not (counts.any() and reference_counts.any()):
        return ShareShift(False, 0.0, 0.0, 1.0, [])
    shares, reference_shares = counts / counts.sum(), reference_counts / reference_counts.sum()
    changes = np.abs(shares - reference_shares)
    distance = float(changes.sum() / 2)

    size, reference_size = min(int(counts.sum()), _MOST_PERMUTED), int(reference_counts.sum())
    pooled = np.rint(shares * size).astype(np.int64) + reference_counts
    drawn = np.random.default_rng(0).multivariate_hypergeometric(
        pooled, reference_size, _PERMUTATIONS
    )
    by_chance = np.abs((pooled - drawn) / size - drawn / reference_size).sum(axis=1) / 2
    p_value = float((1 + (by_chance >= distance - 1e-12).sum()) / (1 + _PERMUTATIONS))
    chance = float(by_chance.mean())
    return ShareShift(
        p_value < _SIGNIFICANCE and distance - chance >= _LEAST_EXCESS_DISTANCE,
        distance,
        chance,
        p_value,
        [
            ClassShare(names[at], float(shares[at]), float(reference_shares[at]))
            for at in np.argsort(-changes, kind="stable")[:_ROWS_LISTED]
        ],
    )


def _tail_shifts(reference: Reference, observed: Observations) -> list[TailShift]:
    from scipy.stats import hypergeom  # slow to import, and the app needs only the results

    values, size = reference_values(reference), observed.documents
    before, now = count_extremes(values, reference), observed.extremes
    p_values = hypergeom.sf(now - 1, size + len(values), now + before, size)
    growth = now / size - before / len(values)
    least = _LEAST_TAIL_GROWTH if reference.held_out.is_unseen else _LEAST_TAIL_GROWTH_IN_SAMPLE
    columns = (
        (p_values < _SIGNIFICANCE) & (growth >= least),
        observed.sums / size,
        values.mean(axis=0),
        now / size,
        before / len(values),
        p_values,
    )
    return [TailShift(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]


def _word_shifts(
    model: FittedModel, reference: Reference, observed: Observations
) -> list[WordShift]:
    """Ranked by Dunning's log-likelihood ratio, G."""
    vocabulary, profile = model.vocabulary, reference.profile
    words = sorted(observed.words.keys() - stop_words(vocabulary.preset))
    now = np.array([observed.words[word] for word in words], np.float64)
    ids = np.array([vocabulary.ids.get(word, -1) for word in words], np.int64)
    before = np.where(ids >= 0, profile.document_frequency[ids], 0)
    size, reference_size = observed.documents, profile.documents
    expected = (now + before) / (size + reference_size)
    g = 2 * (
        xlogy(now, now / (expected * size)) + xlogy(before, before / (expected * reference_size))
    )
    g[(now / size <= before / reference_size) | (now < 2)] = 0
    return [
        WordShift(
            words[at], int(now[at]), float(now[at] / size), float(before[at] / reference_size)
        )
        for at in np.argsort(-g, kind="stable")[: 2 * _ROWS_LISTED]
        if g[at] >= _LEAST_G
    ]
