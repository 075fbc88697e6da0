"""Drift: whether new documents differ from the held-out documents of training.

Each test has two samples. Enough documents make any difference significant, so a test counts only
if its effect is also large enough to matter.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np
from scipy.special import ndtr

from textgraph_tui.analysis.observations import (
    NovelText,
    Observations,
    count_extremes,
    reference_values,
)
from textgraph_tui.analysis.word_drift import WordShift, word_distance, word_shifts
from textgraph_tui.classification.metrics import Z_95
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.reference import LEAST_REFERENCE, Reference
from textgraph_tui.training.scores import Score
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted

# There are up to ten tests, so that false alarms stay within 5% in all (Bonferroni).
_SIGNIFICANCE = 0.005
# For confidence, novelty and unknown words.
_LEAST_TAIL_GROWTH = 0.05, 0.05, 0.05
_LEAST_RANK_GROWTH = 0.06, 0.06, 0.06
# A model is surer of documents that it was fitted to than of any new ones, and confidence is a part
# of novelty.
_LEAST_TAIL_GROWTH_IN_SAMPLE = np.inf, 0.1, 0.05
_LEAST_RANK_GROWTH_IN_SAMPLE = np.inf, np.inf, 0.1
_LEAST_EXCESS_DISTANCE = 0.1
_LEAST_WORD_DISTANCE = 0.08
_LEAST_FALL = 0.03  # in the score
_LEAST_NEW = 50  # documents. With fewer, to find nothing says little.
_NO_CLASS = "(no class of the model)"
_PERMUTATIONS = 1999
# Above this, NumPy refuses to draw. So large a sample has no sampling noise to speak of.
_MOST_PERMUTED = 100_000_000
_ROWS_LISTED = 10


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
        mean_rank: The share of the reference that a new document is worse than, on average. It is
            a half with no change, and None in an evaluation that format 1 saved.
        rank_p_value: Of the Mann-Whitney test, one-sided, that it is over a half.
    """

    detected: bool
    mean: float
    reference_mean: float
    extreme_share: float
    reference_extreme_share: float
    p_value: float
    mean_rank: float | None
    rank_p_value: float | None


@dataclass(frozen=True)
class ClassShare:
    label: str
    share: float
    reference_share: float


@dataclass(frozen=True)
class ShareShift:
    """The change in the shares of the classes, as predicted or as labelled.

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
class ScoreShift:
    """The new documents' score beside the model's own.

    Attributes:
        detected: Whether it counts as drift.
        measure: "accuracy", or "micro-F1" if multi-label.
        p_value: One-sided, that the score is the lower, from the intervals of both.
    """

    detected: bool
    measure: str
    score: float
    reference_score: float
    p_value: float


@dataclass(frozen=True)
class VocabularyShift:
    """The change in the shares of the documents that contain each common word.

    Attributes:
        detected: Whether it counts as drift.
        distance: The chi-square distance, less what samples of these sizes would show by chance.
        p_value: Of a chi-square test.
    """

    detected: bool
    distance: float
    p_value: float


@dataclass(frozen=True)
class Drift:
    """The tests, and the `words` and `texts` that are most responsible.

    Attributes:
        detected: None if nothing was found, but the tests could have missed much.
        cannot_tell: Then why, and what would let them tell.
        word_shares: None in an evaluation that format 1 saved.
        score: None unless both the documents and the model have one.
        label_shares: None unless the documents have labels, and the model's were a random sample.
    """

    detected: bool | None
    cannot_tell: str | None
    reference_documents: int
    confidence: TailShift
    novelty: TailShift
    unknown_words: TailShift
    class_shares: ShareShift
    word_shares: VocabularyShift | None
    score: ScoreShift | None
    label_shares: ShareShift | None
    words: list[WordShift]
    texts: list[NovelText]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """From the `drift` that `evaluate --json` printed."""
        return msgspec.convert(stored, cls)

    @property
    def tail_shifts(self) -> dict[str, TailShift]:
        """By title."""
        return {
            "Confidence": self.confidence,
            "Novelty": self.novelty,
            "Unknown words": self.unknown_words,
        }

    @property
    def found_in(self) -> list[str]:
        """The names of the tests that found drift."""
        tests: dict[str, TailShift | ShareShift | VocabularyShift | ScoreShift | None] = {
            **{title.lower(): test for title, test in self.tail_shifts.items()},
            "class shares": self.class_shares,
            "word shares": self.word_shares,
            "label shares": self.label_shares,
        }
        if self.score:
            tests[self.score.measure] = self.score
        return [name for name, test in tests.items() if test and test.detected]

    @property
    def verdict(self) -> str:
        """A sentence that names the tests which found drift."""
        if self.detected is None:
            return "Cannot tell whether there is drift."
        return f"Drift in {', '.join(self.found_in)}." if self.detected else "No drift."


def detect_drift(
    model: FittedModel,
    reference: Reference,
    observed: Observations,
    score: Score | None,
    own_score: Score | None,
) -> Drift:
    """Compare the observed documents with the model's reference, and their score with its own."""
    predicted: Counter[str] = Counter()
    given: Counter[str] = Counter()
    for outcome, count in observed.outcomes.items():
        predicted.update(dict.fromkeys(outcome.likeliest, count))
        given.update(dict.fromkeys(outcome.labels or (), count))
    counts = np.array([predicted[name] for name in model.classes])
    label_shares = None
    if given and reference.held_out.label_counts.any():
        known = [given[name] for name in model.classes]
        label_shares = share_shift(
            [*model.classes, _NO_CLASS],
            np.array([*known, given.total() - sum(known)]),
            reference.held_out.label_counts,
        )
    confidence, novelty, unknown = _tail_shifts(reference, observed)
    distance, p_value = word_distance(model, reference.words, observed)
    drift = Drift(
        True,
        None,
        len(reference.held_out.confidence),
        confidence,
        novelty,
        unknown,
        share_shift(model.classes, counts, reference.held_out.class_counts),
        VocabularyShift(
            p_value < _SIGNIFICANCE and distance >= _LEAST_WORD_DISTANCE, distance, p_value
        ),
        _score_shift(score, own_score) if score and own_score else None,
        label_shares,
        word_shifts(model, reference.words, observed),
        observed.novel_texts,
    )
    if drift.found_in:
        return drift
    reason = _why_blind(reference, observed.documents)
    return replace(drift, detected=None if reason else False, cannot_tell=reason)


def _why_blind(reference: Reference, documents: int) -> str | None:
    """Why the tests could miss large drift, and the remedy."""
    if documents < _LEAST_NEW:
        return (
            f"With {counted(documents, 'new document')}, the tests would miss all but the largest "
            f"drift. Evaluate on {_LEAST_NEW} or more."
        )
    if not reference.held_out.is_unseen:
        return (
            "The model was fitted to every document of its reference, so these stand for no new "
            f"text. Train it again, on {2 * LEAST_REFERENCE} rows or more."
        )
    if (size := len(reference.held_out.confidence)) < LEAST_REFERENCE:
        return (
            f"The model has {counted(size, 'held-out document')} to compare with, and the tests "
            f"need {LEAST_REFERENCE}. Train it again, on more rows."
        )
    return None


def _score_shift(score: Score, own: Score) -> ScoreShift:
    """Newcombe's interval for a difference, as a test. It allows for groups and weights."""
    own = replace(own, is_skewed=False)  # new data may lack a class, which would move macro-F1
    highest = (score.headline_interval or (0, 1))[1]
    lowest = (own.headline_interval or (0, 1))[0]
    margin = np.hypot(highest - score.headline, own.headline - lowest)
    if own.is_weighted:  # its labels were picked, and may be easier than the weights allow for
        margin *= 2
    fall = own.headline - score.headline
    p_value = float(ndtr(-Z_95 * fall / max(margin, 1e-9)))
    return ScoreShift(
        p_value < _SIGNIFICANCE and fall >= _LEAST_FALL,
        score.measure,
        score.headline,
        own.headline,
        p_value,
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
            if shares[at] or reference_shares[at]
        ],
    )


def _tail_shifts(reference: Reference, observed: Observations) -> list[TailShift]:
    from scipy.stats import hypergeom  # slow to import, and the app needs only the results

    values, size = reference_values(reference), max(observed.documents, 1)
    before, now = count_extremes(values, reference), observed.extremes
    p_values = hypergeom.sf(now - 1, size + len(values), now + before, size)
    growth = now / size - before / len(values)
    # Ranks find a small change in many documents, and the tail a large change in a few.
    ranks = observed.ranks / (2 * size * len(values)) if observed.documents else np.full(3, 0.5)
    # Ties only make the variance smaller than this.
    spread = np.sqrt((size + len(values) + 1) / (12 * size * len(values)))
    rank_p_values = ndtr((0.5 - ranks) / spread)
    least, least_rank = _LEAST_TAIL_GROWTH, _LEAST_RANK_GROWTH
    if reference.held_out.is_in_graph or not reference.held_out.is_unseen:
        least, least_rank = _LEAST_TAIL_GROWTH_IN_SAMPLE, _LEAST_RANK_GROWTH_IN_SAMPLE
    in_tail = (p_values < _SIGNIFICANCE) & (growth >= least)
    in_ranks = (rank_p_values < _SIGNIFICANCE) & (ranks - 0.5 >= least_rank)
    columns = (
        in_tail | in_ranks,
        observed.sums / size,
        values.mean(axis=0),
        now / size,
        before / len(values),
        p_values,
        ranks,
        rank_p_values,
    )
    return [TailShift(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]
