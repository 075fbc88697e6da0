"""A run's scores, from its held-out predictions. docs/scores.md gives the reasons."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.metrics import Interval, Weights, class_pools, membership
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL, EncodedCorpus
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.training.samples import (
    NoSampleError,
    Sample,
    standing_for_pool,
    true_labels,
    why_no_labels,
)
from textgraph_tui.training.scores import (
    CROSS_VALIDATION,
    LevelScore,
    Score,
    are_correct,
    are_skewed,
)
from textgraph_tui.utils.arrays import Floats, Indices

# The error falls as a power of the number of labels. This is the steepest that is usual.
_LEARNING_CURVE_EXPONENT = 0.5
_SMALL_CLASS = 5


@dataclass(frozen=True)
class HeldOut:
    """The documents that were predicted for one split's score, by models without their labels.

    Attributes:
        positions: Theirs in the corpus, in order.
        protocol: As in a `Score`.
        seen: In cross-validation, the share of the labels that a fold was predicted from.
        inflation: How much wider the intervals are than those of independent documents.
        without_links: Their decisions when they are given no links, if the run has any.
        parts: The decisions of each part alone, for a model that mixes several.
    """

    positions: Indices
    protocol: str
    seen: float = 1.0
    inflation: float = 1.0
    without_links: Decisions | None = None
    parts: Mapping[str, Decisions] = field(default_factory=dict)


@dataclass(frozen=True)
class Scores:
    """All that scoring gives. The mappings are by split.

    Attributes:
        no_score: Why the split that would have been the headline has no score, and how to get one.
    """

    by_split: dict[str, Score] = field(default_factory=dict)
    parts: dict[str, dict[str, Score]] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
    no_score: str | None = None


def score_splits(
    corpus: EncodedCorpus,
    held_out: Mapping[Split, HeldOut],
    chosen: Decisions,
    vectors: Callable[[Indices], Floats | csr_array] | None = None,
    hierarchy: Hierarchy | None = None,
) -> Scores:
    """Score what may be scored.

    Args:
        held_out: Validation, and then test, where there are such documents.
        chosen: Every document's decision, documents by classes.
        vectors: Gives documents' vectors. A corpus with a pool needs it.
        hierarchy: That of the corpus's `label_names`, if they are paths.
    """
    samples, reason = {}, None if held_out else why_no_labels(corpus)
    for split, each in held_out.items():
        try:
            samples[split], reason = true_labels(corpus, each.positions, split), None
        except NoSampleError as error:
            reason = str(error)

    plan = corpus.scoring
    pooled = [split for split in samples if split is Split.VALIDATION or plan.is_drawn]
    if vectors and pooled and plan.has_pool and not corpus.label_space.is_multilabel:
        # The splits are one draw from the labels, so all of them show what the pool is like.
        drawn = {split: samples.pop(split).positions for split in pooled}
        together = Sample.of(np.sort(np.concatenate(list(drawn.values()))))
        try:
            together = standing_for_pool(corpus, together, chosen.argmax(axis=1), vectors)
        except NoSampleError as error:
            reason = reason if samples else str(error)
        else:
            parted = {key: together.where(np.isin(together.positions, drawn[key])) for key in drawn}
            samples = {split: each for split, each in parted.items() if len(each)} | samples

    scores, is_skewed = Scores(no_score=reason), _is_skewed(corpus, samples)
    for split, sample in samples.items():
        own, name = held_out[split], split.title
        rows = np.searchsorted(own.positions, sample.positions)
        score_of = partial(_score_sample, corpus, own, hierarchy, is_skewed)
        score = score_of(sample, chosen[sample.positions])
        if own.without_links is not None:
            score = replace(score, without_links=score_of(sample, own.without_links[rows]))
        score = _with_leaks(corpus, score, own, chosen)
        scores.by_split[name] = _with_corrections(corpus, score, score_of, sample, chosen)
        scores.samples[name] = sample
        if own.parts:
            scores.parts[name] = {
                part: score_of(sample, decisions[rows]) for part, decisions in own.parts.items()
            }
    return scores


def majority_class(corpus: EncodedCorpus) -> int:
    """The most frequent training label, or with no training documents, that of the labelled."""
    labels = corpus.labels[corpus.splits == corpus.splits.min()]
    return int(np.bincount(labels).argmax())


def with_baselines(
    score: Score, labels: Indices, majority: int, weights: Weights | None = None
) -> Score:
    """Add what always predicting the majority class would score on these labels."""
    share = float(np.average(labels == majority, weights=weights))
    macro_f1 = 2 * share / (1 + share) / len(np.union1d(labels, majority))
    is_multiclass = score.micro_f1 is None
    return replace(score, baseline=share, macro_f1_baseline=macro_f1 if is_multiclass else None)


def _is_skewed(corpus: EncodedCorpus, samples: Mapping[Split, Sample]) -> bool:
    """Whether the classes are skewed in all the true labels, or in those that are scored."""
    truth = corpus.scoring.truth
    sizes = [np.bincount(truth[truth != NO_LABEL])]
    if samples:
        last = samples[max(samples)]
        # A drawn split has the labels' own shares, unless it is weighted to a pool's.
        if last.extremes or not corpus.scoring.is_drawn:
            sizes.append(np.bincount(truth[last.positions], last.weights))
    return not corpus.label_space.is_multilabel and any(map(are_skewed, sizes))


def _score_sample(
    corpus: EncodedCorpus,
    held_out: HeldOut,
    hierarchy: Hierarchy | None,
    is_skewed: bool,
    sample: Sample,
    chosen: Decisions,
    truth: Indices | None = None,
) -> Score:
    """Score the sample's decisions, against the corpus's true labels unless others are given."""
    labels = corpus.scoring.truth[sample.positions] if truth is None else truth
    # A split that the user gave is scored as any other tool would score it.
    is_ours = held_out.protocol == CROSS_VALIDATION or corpus.scoring.is_drawn
    sizes = corpus.indicator_matrix(np.flatnonzero(corpus.labels != NO_LABEL)).sum(axis=0)
    is_absent = indicators(corpus, labels, chosen)[0].sum(axis=0) == 0
    lacks_classes = is_ours and (sizes[is_absent] > 0).any()
    groups = corpus.sampling_units(sample.positions)

    def weighted(weights: Weights) -> Score:
        true, given, unseen = sample.false_alarms(labels, chosen.argmax(axis=1), weights)
        decisions = np.vstack([chosen, given[:, None] == np.arange(chosen.shape[1])])
        return Score.of(
            *indicators(corpus, np.append(labels, true), decisions),
            multi_label=corpus.label_space.is_multilabel,
            groups=np.append(groups, -1 - given),
            weights=np.append(weights, unseen),
            pools=class_pools(sizes, len(sample)) if lacks_classes else None,
            hierarchy=hierarchy,
        )

    score, *others = map(weighted, [sample.weights, *sample.extremes])

    def interval(
        point: float, of: Callable[[Score], Any], inflation: float = held_out.inflation
    ) -> Interval:
        lows, highs = zip(*map(of, [score, *others]), strict=True)
        low, high = (point + inflation * (end - point) for end in (min(lows), max(highs)))
        # The shipped model has the labels that a fold lacked.
        error = (1 - min(high, 1)) * held_out.seen**_LEARNING_CURVE_EXPONENT
        return max(low, 0.0), high if error == 1 - high else 1 - error

    majority = majority_class(corpus)
    if sample.extremes:
        majority = int(np.bincount(labels, sample.weights).argmax())
    # Small classes make macro-F1's interval wide enough to cover what the folds share.
    has_small = (sizes[sizes > 0] < _SMALL_CLASS).any()
    low, high = interval(
        score.macro_f1, attrgetter("macro_f1_interval"), 1 if has_small else held_out.inflation
    )
    known = 1.0
    if is_ours and not sample.extremes:
        known = _share_of_classes_known(sizes, corpus.scoring.has_pool)

    def widened(level: LevelScore) -> LevelScore:
        ends = interval(level.accuracy, lambda each: each.levels[level.level - 1].interval)
        return replace(level, interval=ends)

    return replace(
        with_baselines(score, labels, majority, sample.weights),
        documents=len(sample),
        protocol=held_out.protocol,
        interval=interval(score.accuracy, attrgetter("interval")),
        macro_f1_interval=(low * known, high),
        micro_f1_interval=(
            None
            if score.micro_f1 is None
            else interval(score.micro_f1, attrgetter("micro_f1_interval"))
        ),
        is_skewed=is_skewed,
        levels=list(map(widened, score.levels)),
        is_weighted=bool(sample.extremes),
    )


def _share_of_classes_known(sizes: Indices, has_pool: bool) -> float:
    """Chao's (1984) estimate, from the classes that have one label and those that have two.

    New text has classes that no label does, and each of them counts in macro-F1 with an F1 of 0.
    """
    ones, twos = (int(np.count_nonzero(sizes == each)) for each in (1, 2))
    unknown = min(ones * (ones - 1) / (2 * (twos + 1)), ones)
    if has_pool and ones + twos:  # so few labels have seldom met every class
        unknown = max(unknown, 1)
    return float(np.count_nonzero(sizes) / (np.count_nonzero(sizes) + unknown))


def _with_leaks(corpus: EncodedCorpus, score: Score, held_out: HeldOut, chosen: Decisions) -> Score:
    positions = held_out.positions[corpus.scoring.truth[held_out.positions] != NO_LABEL]
    if not (is_leaked := corpus.is_leaked(positions)).any():
        return score
    correct = are_correct(*indicators(corpus, corpus.scoring.truth[positions], chosen[positions]))
    return replace(
        score,
        leaked=int(is_leaked.sum()),
        accuracy_without_leaked=None if is_leaked.all() else float(correct[~is_leaked].mean()),
        accuracy_with_leaked=float(correct.mean()),
    )


def _with_corrections(
    corpus: EncodedCorpus,
    score: Score,
    score_of: Callable[[Sample, Decisions, Indices], Score],
    sample: Sample,
    chosen: Decisions,
) -> Score:
    """Add the score against people's corrections. A model's never count."""
    plan, positions = corpus.scoring, sample.positions
    by_model = plan.origins[positions] == Origin.MODEL
    labels = np.where(by_model, plan.truth[positions], corpus.labels[positions])
    corrected, is_kept = int(np.count_nonzero(labels != plan.truth[positions])), labels != NO_LABEL
    if not (corrected and is_kept.any()):
        return score
    kept = sample.where(is_kept)
    other = score_of(kept, chosen[kept.positions], labels[is_kept])
    return replace(score, corrected=corrected, with_corrections=other)


def indicators(
    corpus: EncodedCorpus, labels: Indices, chosen: Decisions
) -> tuple[csr_array, csr_array]:
    """True labels and decisions as indicator matrices of one shape."""
    actual = membership(corpus.distinct_labels, corpus.label_names)[labels]
    predicted = csr_array(chosen, dtype=np.int64)
    predicted.resize(actual.shape)
    return actual, predicted
