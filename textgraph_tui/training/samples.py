"""Choosing the held-out documents that a score may be measured on, and how much each counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL, EncodedCorpus
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.labels.metrics import Weights
from textgraph_tui.training.label_shift import are_a_quota, shares_differ, shift_weights, typicality
from textgraph_tui.utils.arrays import Arrays, Floats, Indices
from textgraph_tui.utils.display import counted

MIN_SAMPLE = 5
# Fewer labels of a quota could not show that half of the pool is in none of their classes.
_MIN_QUOTA = 40
# With this many labels drawn at random, doubtful ones are not needed.
_ENOUGH_RANDOM = 30
_MOST_COMPARED = 5000  # of the pool's documents
# Standard errors by which labelled texts may be nearer to their classes than the pool's, or
# further. A quota was picked by hand, and so has less benefit of the doubt.
_MOST_TYPICAL, _MOST_TYPICAL_QUOTA, _LEAST_TYPICAL = 2.5, 1.5, -3.5
_LEAST_EFFECT = 0.04  # in the mean share of the pool
_REMEDY = (
    f"For a score, label {_ENOUGH_RANDOM} texts or more with `textgraph label DATA --random`, "
    "and export them."
)


@dataclass(frozen=True)
class Sample:
    """The documents behind one split's score.

    Attributes:
        positions: Theirs in the corpus, in order.
        weights: How much each counts. They are equal unless the classes' shares are corrected.
        extremes: Other weights that may be the right ones, which the intervals allow for.
    """

    positions: Indices
    weights: Weights
    extremes: Sequence[Weights] = ()

    @classmethod
    def of(cls, positions: Indices) -> Self:
        """Documents that all count the same."""
        return cls(positions, np.ones(len(positions)))

    def __len__(self) -> int:
        return len(self.positions)

    def where(self, kept: NDArray[np.bool_]) -> Self:
        """Those that the mask keeps."""
        extremes = [each[kept] for each in self.extremes]
        return type(self)(self.positions[kept], self.weights[kept], extremes)

    def state_dict(self) -> Arrays:
        return {"positions": self.positions, "weights": self.weights}

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(state["positions"], state["weights"])


class NoSampleError(Exception):
    """Nothing can be scored honestly. The message says why, and how to get a score."""


def true_labels(corpus: EncodedCorpus, held_out: Indices, split: Split) -> Sample:
    """The held-out documents that have a label to be scored against, and are new to the model.

    Raises:
        NoSampleError: There are none, or a handful among many that may not be scored.
    """
    positions = held_out[corpus.scoring.truth[held_out] != NO_LABEL]
    is_partial = (corpus.scoring.truth[corpus.splits != Split.UNLABELLED] == NO_LABEL).any()
    if len(positions) < (MIN_SAMPLE if is_partial else 1):
        raise NoSampleError(why_no_labels(corpus))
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
    if weighted.extremes and np.count_nonzero(is_random) >= _ENOUGH_RANDOM:
        return sample.where(is_random)
    return weighted


def _weighted(
    corpus: EncodedCorpus,
    sample: Sample,
    predicted: Indices,
    pool: Indices,
    vectors: Callable[[Indices], Floats | csr_array],
) -> Sample:
    truth = corpus.scoring.truth
    own = truth[(truth != NO_LABEL) & (corpus.scoring.origins != Origin.RANDOM)]
    given = truth[(truth != NO_LABEL) & (corpus.scoring.splits == Split.TEST)]
    sizes = np.bincount(own, minlength=len(corpus.label_names))
    if not corpus.scoring.is_drawn:
        sizes = np.maximum(sizes - np.bincount(given, minlength=len(sizes)), 0)
    pool_counts = np.bincount(predicted[pool], minlength=len(sizes))

    is_quota = are_a_quota(sizes)
    is_picked = is_quota or shares_differ(predicted[sample.positions], pool_counts)
    if is_picked:
        # Among random labels, a class's only one stands for the classes that have none yet.
        has_others = np.bincount(truth[truth != NO_LABEL]) > 1
        sample = sample.where(has_others[truth[sample.positions]])
        if len(sample) < _MIN_QUOTA:
            raise NoSampleError(
                f"The {counted(len(own) - (0 if corpus.scoring.is_drawn else len(given)), 'label')}"
                " do not look like a random sample of the pool, and are too few to show how the "
                f"pool differs from them, so there is no score. {_REMEDY}"
            )
        labels = truth[sample.positions]
        shift = shift_weights(labels, predicted[sample.positions], pool_counts)
        extremes = [each[labels] for each in shift.extremes]
        sample = replace(sample, weights=shift.best[labels], extremes=extremes)

    compared = np.sort(np.random.default_rng(0).permutation(pool)[:_MOST_COMPARED])
    shares = typicality(
        vectors(sample.positions),
        truth[sample.positions],
        corpus.sampling_units(sample.positions),
        vectors(compared),
    )
    weights = sample.weights / sample.weights.sum()
    excess = float(weights @ shares) - 0.5
    z = excess / np.sqrt((weights @ weights + 1 / len(compared)) / 12)
    most = _MOST_TYPICAL_QUOTA if is_quota else _MOST_TYPICAL
    if abs(excess) > _LEAST_EFFECT and not _LEAST_TYPICAL < z < most:
        unlike = (
            "are clearer examples of their classes than the pool's texts, some of which may be in "
            "no class"
            if excess > 0
            else "are less clear examples of their classes than the pool's texts"
        )
        raise NoSampleError(f"The labelled texts {unlike}, so there is no score. {_REMEDY}")
    return sample
