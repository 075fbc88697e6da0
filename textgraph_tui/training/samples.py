"""Choosing the held-out documents that a score may be measured on, and how much each counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.classification.metrics import Weights
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL, EncodedCorpus
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.corpus.splits import assign_folds
from textgraph_tui.training.label_shift import (
    are_a_quota,
    shares_differ,
    shift_weights,
    typicality,
    unseen_false_alarms,
)
from textgraph_tui.utils.arrays import Arrays, Floats, Indices
from textgraph_tui.utils.display import counted, listing, percent, quoted

MIN_SAMPLE = 5
_ENOUGH = 30  # random labels, with which picked ones are not needed
# Fewer picked labels could not show that half of the pool is in none of their classes. Unequal
# weights make them worth less, so this is the mean of their number and their effective size.
_LEAST_PICKED = 35
_MOST_COMPARED = 5000  # of the pool's documents
# Limits of z for the labelled texts' typicality. Each text moves the others' centroids, so z varies
# by about 1.4 and not 1. Labels that were picked have less benefit of the doubt.
_MOST_TYPICAL, _MOST_TYPICAL_IF_PICKED, _LEAST_TYPICAL = 3.0, 2.0, -4.5
_MOST_TYPICAL_IF_FLATTER = 4.0
_FOLDS = 10
_LEAST_EFFECT = 0.04  # in the mean share of the pool
_REMEDY = (
    f"For a score, label {_ENOUGH} texts or more with `textgraph label DATA --random`, "
    "and export them."
)


@dataclass(frozen=True)
class Sample:
    """The documents behind one split's score.

    Attributes:
        positions: Theirs in the corpus, in order.
        weights: How much each counts. They are equal unless the classes' shares are corrected.
        extremes: Other weights that may be the right ones, which the intervals allow for.
        pool_counts: If they are corrected, how many of the pool's documents are given each class.
    """

    positions: Indices
    weights: Weights
    extremes: Sequence[Weights] = ()
    pool_counts: Indices | None = None

    @classmethod
    def of(cls, positions: Indices) -> Self:
        """Documents that all count the same."""
        return cls(positions, np.ones(len(positions)))

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def effective_size(self) -> float:
        """How many documents of equal weight these are worth, by Kish's formula."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights)) if len(self) else 0

    def where(self, kept: NDArray[np.bool_]) -> Self:
        """Those that the mask keeps."""
        extremes = [each[kept] for each in self.extremes]
        return type(self)(self.positions[kept], self.weights[kept], extremes, self.pool_counts)

    def false_alarms(
        self, labels: Indices, predicted: Indices, weights: Weights
    ) -> tuple[Indices, Indices, Weights]:
        """Rows to score beside these: the labels, predictions and weights of unseen mistakes."""
        if self.pool_counts is None or not len(labels):
            return labels[:0], predicted[:0], weights[:0]
        unseen = unseen_false_alarms(labels, predicted, weights, self.pool_counts)
        given = np.flatnonzero(unseen)
        return np.full(len(given), labels[weights.argmax()]), given, unseen[given]

    def state_dict(self) -> Arrays:
        counts = {} if self.pool_counts is None else {"pool_counts": self.pool_counts}
        return {"positions": self.positions, "weights": self.weights} | counts

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(state["positions"], state["weights"], pool_counts=state.get("pool_counts"))


class NoSampleError(Exception):
    """Nothing can be scored honestly. The message says why, and how to get a score."""


def true_labels(corpus: EncodedCorpus, held_out: Indices, split: Split) -> Sample:
    """The held-out documents that have a label to be scored against, and are new to the model.

    Raises:
        NoSampleError: There are none, or among many that may not be scored, only a handful or
            those of one class.
    """
    positions = held_out[corpus.scoring.truth[held_out] != NO_LABEL]
    is_partial = (corpus.scoring.truth[corpus.splits != Split.UNLABELLED] == NO_LABEL).any()
    if len(positions) < (MIN_SAMPLE if is_partial else 1):
        raise NoSampleError(why_no_labels(corpus))
    classes = np.unique(corpus.scoring.truth[positions])
    if is_partial and len(classes) == 1 and not corpus.label_space.is_multilabel:
        raise NoSampleError(
            f"The {counted(len(positions), 'held-out label')} that can be scored are all "
            f"{quoted(corpus.label_names[classes[0]])}, on which a model that finds nothing else "
            "would be flawless, so there is no score. For one, label more texts with "
            "`textgraph label DATA --random`, and export them."
        )
    # A paper's corpus has no groups, and its protocol scores every test document.
    if corpus.groups is not None:
        positions = positions[~corpus.is_leaked(positions)]
    if not len(positions):
        raise NoSampleError(
            f"Every {split.title} document has a copy in training, so there is no score on new "
            "text. To draw splits that keep copies together, pass --split-column ''."
        )
    return Sample.of(positions)


def why_no_labels(corpus: EncodedCorpus) -> str:
    """The reason that a corpus has no held-out label to score, with the remedy."""
    labelled = int(np.count_nonzero(corpus.splits != Split.UNLABELLED))
    true = int(np.count_nonzero(corpus.scoring.truth != NO_LABEL))
    if true >= labelled:
        return f"No label could be held out, so there is no score. {_REMEDY}"
    return (
        f"Of the {counted(labelled, 'label')}, {true or 'none'} {'was' if true < 2 else 'were'} "
        "given to a text drawn at random. The others were chosen, given in groups or made by a "
        f"model, and say little of new text, so there is no score. {_REMEDY}"
    )


def standing_for_pool(
    corpus: EncodedCorpus,
    sample: Sample,
    predicted: Indices,
    vectors: Callable[[Indices], Floats | csr_array],
) -> Sample:
    """The sample, weighted or reduced so that its score is one for the unlabelled pool.

    Labels that were drawn at random need nothing. The table's own are tested.

    Args:
        corpus: A multiclass corpus with a pool.
        sample: From `true_labels`.
        predicted: Each document's class. That of the sample's is by a model without its label.
        vectors: Gives documents' vectors, by their positions.

    Raises:
        NoSampleError: The labelled texts are not like the pool's, or are too few to tell.
    """
    is_random = corpus.scoring.origins[sample.positions] == Origin.RANDOM
    pool = corpus.in_graph[corpus.splits[corpus.in_graph] == Split.UNLABELLED]
    if is_random.all() or not len(pool):
        return sample
    try:
        weighted = _weighted(corpus, sample, predicted, pool, vectors)
    except NoSampleError:
        if np.count_nonzero(is_random) < MIN_SAMPLE:
            raise
        return sample.where(is_random)
    if weighted.extremes and np.count_nonzero(is_random) >= _ENOUGH:
        return sample.where(is_random)
    return weighted


def _weighted(
    corpus: EncodedCorpus,
    sample: Sample,
    predicted: Indices,
    pool: Indices,
    vectors: Callable[[Indices], Floats | csr_array],
) -> Sample:
    """The sample as it is if it looks random, and else with the weights of `shift_weights`."""
    plan = corpus.scoring
    is_own = (plan.truth != NO_LABEL) & (plan.origins != Origin.RANDOM)
    if not plan.is_drawn:
        is_own &= plan.splits != Split.TEST
    sizes = np.bincount(plan.truth[is_own], minlength=len(corpus.label_names))
    pool_counts = np.bincount(predicted[pool], minlength=len(sizes))

    _check_covers_pool(corpus, pool_counts)
    is_picked = are_a_quota(sizes) or shares_differ(predicted[sample.positions], pool_counts)
    if is_picked:
        # Only among random labels does a class's single one stand for the classes that have none.
        sample = sample.where(sizes[plan.truth[sample.positions]] > 1)
        if len(sample) >= _LEAST_PICKED:
            labels = plan.truth[sample.positions]
            shift = shift_weights(labels, predicted[sample.positions], pool_counts)
            extremes = [each[labels] for each in shift.extremes]
            sample = Sample(sample.positions, shift.best[labels], extremes, pool_counts)
        if (len(sample) + sample.effective_size) / 2 < _LEAST_PICKED:
            raise NoSampleError(
                f"The {counted(int(sizes.sum()), 'label')} do not look like a random sample of the "
                "pool, and are too few to show how the pool differs, so there is no score. "
                + _REMEDY
            )
    compared = np.sort(np.random.default_rng(0).permutation(pool)[:_MOST_COMPARED])
    _check_like_pool(corpus, sample, vectors(sample.positions), vectors(compared), is_picked)
    return sample


def _check_covers_pool(corpus: EncodedCorpus, pool_counts: Indices) -> None:
    """Raise NoSampleError if the classes with no label have more of the pool than chance allows."""
    truth = corpus.scoring.truth
    sizes = np.bincount(truth[truth != NO_LABEL], minlength=len(pool_counts))
    share = pool_counts[sizes == 0].sum() / pool_counts.sum()
    # Good and Turing's estimate of what random labels miss, at about its upper limit.
    singles = np.count_nonzero(sizes == 1)
    if share > (singles + 2 * np.sqrt(singles) + 3) / sizes.sum() + _LEAST_EFFECT:
        missed = listing(compress(corpus.label_names, (sizes == 0) & (pool_counts > 0)), 4)
        raise NoSampleError(
            f"{percent(share, 0)} of the pool is given classes that have no label ({missed}), "
            f"so there is no score. {_REMEDY}"
        )


def _check_like_pool(
    corpus: EncodedCorpus,
    sample: Sample,
    vectors: Floats | csr_array,
    pool: Floats | csr_array,
    is_picked: bool,
) -> None:
    """Raise NoSampleError if the sample's mean `typicality` is not that of the pool."""
    labels = corpus.scoring.truth[sample.positions]
    # Stratified folds would leave a random label's class more examples than a pool text's has.
    strata = labels if is_picked else np.zeros_like(labels)
    folds = assign_folds(strata, corpus.sampling_units(sample.positions), _FOLDS, seed=0)
    shares = typicality(vectors, labels, folds, pool)

    def z_score(weighted: Sample) -> float:
        excess = float(np.average(shares, weights=weighted.weights)) - 0.5
        error = np.sqrt((1 / weighted.effective_size + 1 / pool.shape[0]) / 12)
        return float(excess / error) if abs(excess) > _LEAST_EFFECT else 0.0

    z, most = z_score(sample), _MOST_TYPICAL_IF_PICKED if is_picked else _MOST_TYPICAL
    # Outsiders swell the few classes that take them, whose weights would then hide the others.
    flatter = z_score(Sample(sample.positions, np.sqrt(sample.weights)))
    if z > most or flatter > _MOST_TYPICAL_IF_FLATTER:
        raise NoSampleError(
            "The labelled texts are clearer examples of their classes than the pool's, some of "
            f"which may be in no class, so there is no score. {_REMEDY}"
        )
    if z < _LEAST_TYPICAL:
        raise NoSampleError(
            "The labelled texts are less clear examples of their classes than the pool's, so "
            f"there is no score. {_REMEDY}"
        )
