"""Which of a corpus's documents may be scored, against which labels, and how they are held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.documents import Document, Split, label_counts
from textgraph_tui.corpus.origins import Origin, Provenance
from textgraph_tui.corpus.splits import TEST_SHARE, Splits, assign_folds, number_labels
from textgraph_tui.utils.arrays import Arrays, Indices, fields_as_arrays, with_scalars

NO_FOLD = -1
# With the test split, these make five folds of one size.
_FURTHER_FOLDS = round(1 / TEST_SHARE) - 1
# Each fold costs a fit, and a test split of a corpus this large is seldom too small.
_MOST_CROSS_VALIDATED = 20_000
_LEAST_TESTED_PER_CLASS, _MOST_THIN_CLASSES = 5, 0.1
_RARE = 0.25  # of the mean class's size


@dataclass(frozen=True)
class ScoringPlan:
    """How a corpus is scored. Each array has a value for each document.

    Attributes:
        origins: Its label's `Origin`.
        truth: The label that it is scored against, which no correction changes, as an index into
            `distinct_labels`. It is NO_LABEL unless that label is the table's own or was given
            to a text drawn at random.
        splits: Its split. A document that a correction excluded keeps the one that it had.
        folds: The fold in which a training document is held out after the test split has been,
            or NO_FOLD.
        is_drawn: Whether the test split is our own draw, and not the user's.
        has_pool: Whether the labelled documents stand for a pool of unlabelled ones, in which
            the classes may have other shares.
    """

    origins: NDArray[np.int8]
    truth: NDArray[np.int64]
    splits: Splits
    folds: NDArray[np.int8]
    is_drawn: bool = False
    has_pool: bool = False

    @classmethod
    def plain(cls, labels: NDArray[np.int64], splits: Splits) -> Self:
        """The plan for a corpus whose labels are all its own, and whose splits are given."""
        origins, folds = (np.full(len(labels), each, np.int8) for each in (Origin.OWN, NO_FOLD))
        return cls(origins, labels, splits, folds)

    @property
    def is_cross_validated(self) -> bool:
        return bool((self.folds != NO_FOLD).any())

    def state_dict(self) -> Arrays:
        return fields_as_arrays(self)

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(**with_scalars(state, "is_drawn", "has_pool"))


def needs_cross_validation(provenance: Provenance, has_pool: bool) -> bool:
    """Whether a drawn test split would be too small to score on.

    It is so if rare classes would hardly be in it, if only some labels may be scored, or if the
    labels must also show the classes' shares in a pool.
    """
    labelled = sum(each.label is not None for each in provenance.originals)
    if labelled > _MOST_CROSS_VALIDATED or not provenance.is_truth.any():
        return False
    sizes = np.array(list(label_counts(provenance.originals).values()))
    if sizes.max(initial=0) < 2:  # no class could be both learnt and scored
        return False
    # A rare class's F1 weighs as much as any, and varies most.
    least = np.where(sizes < _RARE * sizes.mean(), 2, 1) * _LEAST_TESTED_PER_CLASS
    thin = np.count_nonzero(sizes * TEST_SHARE < least)
    is_partial = np.count_nonzero(provenance.is_truth) < labelled
    return bool(has_pool or is_partial or thin > _MOST_THIN_CLASSES * len(sizes))


def further_folds(
    documents: Sequence[Document],
    splits: Splits,
    groups: Indices,
    candidates: NDArray[np.bool_],
    seed: int,
) -> NDArray[np.int8]:
    """Deal the training documents among the `candidates` into folds, each group whole."""
    folds = np.full(len(splits), NO_FOLD, np.int8)
    dealt = np.flatnonzero((splits == Split.TRAIN) & candidates)
    # A lone group could be held out only in pieces.
    if len(np.unique(groups[dealt])) > 1:
        strata = number_labels(documents)[1][dealt]
        folds[dealt] = assign_folds(strata, groups[dealt], _FURTHER_FOLDS, seed)
    return folds
