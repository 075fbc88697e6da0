"""Drawing the train, validation and test splits, at random or by time, and folds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.labels import Label, names_in
from textgraph_tui.config.settings import ProtocolSettings
from textgraph_tui.corpus.documents import Document, Split, labels_of
from textgraph_tui.utils.arrays import Indices

Splits = NDArray[np.int8]

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1  # of the training documents, as in the TextGCN paper


def given_splits(documents: Sequence[Document]) -> Splits:
    """The source's splits. A labelled document without one trains."""
    unlabelled, train = int(Split.UNLABELLED), int(Split.TRAIN)
    splits = (unlabelled if each.label is None else each.split or train for each in documents)
    return np.fromiter(splits, np.int8, len(documents))


def number_labels(documents: Sequence[Document]) -> tuple[list[Label | None], Indices]:
    """The distinct labels, and each document's as an index into them."""
    numbers: dict[Label | None, int] = defaultdict(count().__next__)
    indices = np.fromiter(map(numbers.__getitem__, labels_of(documents)), np.int32, len(documents))
    return list(numbers), indices


def splits_to_draw(documents: Sequence[Document]) -> dict[Split, float]:
    """The missing splits, with their shares. Test is drawn only if the source gives no split."""
    given = {each.split for each in documents if each.label is not None}
    shares = {Split.TEST: TEST_SHARE} if given <= {None} else {}
    return shares if Split.VALIDATION in given else shares | {Split.VALIDATION: VALIDATION_SHARE}


def assign_splits(
    documents: Sequence[Document],
    seed: int,
    groups: Indices | None = None,
    candidates: Mapping[Split, NDArray[np.bool_]] | None = None,
) -> Splits:
    """The source's splits, with the missing ones drawn at random and stratified by class.

    Args:
        documents: The corpus.
        seed: Seeds the draw.
        groups: For each document, the position of its group's first. A group is drawn whole.
        candidates: For a split that only some documents may join, a mask of those.
    """
    splits, random = given_splits(documents), np.random.default_rng(seed)
    for split, share in splits_to_draw(documents).items():
        offered = splits
        if candidates and split in candidates:
            offered = np.where(candidates[split], splits, Split.UNLABELLED).astype(np.int8)
        splits[_draw(documents, offered, share, random, groups)] = split
    return splits


def assign_splits_by_time(documents: Sequence[Document], times: NDArray[np.float64]) -> Splits:
    """The source's splits, with the missing ones taken from the newest documents.

    Documents with equal times stay together, and those whose time is NaN train.
    """
    splits = given_splits(documents)
    for split, share in splits_to_draw(documents).items():
        dated = np.flatnonzero((splits == Split.TRAIN) & ~np.isnan(times))
        moments, sizes = np.unique(times[dated], return_counts=True)
        if len(moments) > 1:
            from_then_on = len(dated) - np.cumsum(sizes)[:-1]
            start = moments[1 + np.abs(from_then_on - int(share * len(dated))).argmin()]
            splits[dated[times[dated] >= start]] = split
    return splits


def leaked(groups: Indices, splits: Splits) -> NDArray[np.bool_]:
    """Whether each document is held out, yet shares its group with one in an earlier split."""
    earliest = np.full(groups.max(initial=0) + 1, Split.UNLABELLED, np.int8)
    np.minimum.at(earliest, groups, splits)
    return np.asarray((earliest[groups] < splits) & (splits != Split.UNLABELLED))


def hide_labels(
    documents: Sequence[Document], splits: Splits, protocol: ProtocolSettings
) -> Splits:
    """Make training documents unlabelled, as a few-label protocol asks. Every class keeps one."""
    random, thinned = np.random.default_rng([protocol.seed, 1]), splits.copy()
    if protocol.label_share and protocol.label_share < 1:
        thinned[_draw(documents, splits, 1 - protocol.label_share, random)] = Split.UNLABELLED
    elif kept := protocol.labels_per_class:
        training = np.flatnonzero(splits == Split.TRAIN)
        classes = _Classes(documents, training)
        for stratum in classes.strata(training, random):
            for at in stratum[kept:].tolist():
                if classes.take([at], least=kept):
                    thinned[at] = Split.UNLABELLED
    return thinned


class _Classes:
    """The documents' classes, and how many training documents each has left."""

    def __init__(self, documents: Sequence[Document], training: Indices) -> None:
        labels, self._labels = number_labels(documents)
        self._names = list(map(names_in, labels))
        self._remaining: Counter[str] = Counter()
        for label, size in enumerate(np.bincount(self._labels[training]).tolist()):
            self._remaining.update(dict.fromkeys(self._names[label], size))

    def strata(self, positions: Indices, random: np.random.Generator) -> list[Indices]:
        """These documents by class, shuffled. One with several labels goes by its rarest."""
        rarest = [min(each, key=self._remaining.__getitem__, default="") for each in self._names]
        numbers = {name: number for number, name in enumerate(rarest)}
        shuffled = random.permutation(positions)
        strata = np.array([numbers[name] for name in rarest], np.int32)[self._labels[shuffled]]
        order = np.argsort(strata, kind="stable")
        runs = np.split(order, np.flatnonzero(np.diff(strata[order])) + 1) if len(order) else []
        return [shuffled[each] for each in sorted(runs, key=lambda each: each[0])]

    def take(self, positions: list[int], least: int = 1) -> bool:
        """Subtract the documents' labels, unless that leaves a class with fewer than `least`."""
        remaining, is_spared = self._remaining, True
        names = [name for at in positions for name in self._names[self._labels[at]]]
        for name in names:
            remaining[name] -= 1
            is_spared &= remaining[name] >= least
        if not is_spared:
            remaining.update(names)
        return is_spared


def _draw(
    documents: Sequence[Document],
    splits: Splits,
    share: float,
    random: np.random.Generator,
    groups: Indices | None = None,
) -> list[int]:
    """A stratified share of the training documents that leaves every class at least one.

    scikit-learn's splitters refuse a class with one document, which real corpora have.
    """
    training = np.flatnonzero(splits == Split.TRAIN)
    classes, members = _Classes(documents, training), _groups_of_several(training, groups)
    # Repeated rows have no part in the shuffle, so that repeating some leaves the draw as it was.
    # Other members of groups have, so that finding one more group changes the draw only a little.
    repeats = {at for group in members.values() for at in _repeated_rows(documents, group)}
    distinct = np.setdiff1d(training, list(repeats), assume_unique=True)
    followers = {at for group in members.values() for at in group[1:]}
    strata = classes.strata(distinct, random)
    # A class's first document is not offered, but its first group is, since groups mix classes.
    first_groups = [each[0] for each in strata if each[0] in members]
    candidates = map(int, chain(_interleaved(strata, random), first_groups))

    quota, counted, drawn = max(1, int(share * len(distinct))), 0, []
    for first in candidates:
        if counted >= quota:
            break
        group = members.get(first, [first])
        size = len(set(group) - repeats)
        overshoots = counted + size / 2 >= quota or len(group) - size > share * len(training) / 2
        if first in followers or overshoots:
            continue
        if taken := classes.take(group):
            drawn += group
        if taken or len(group) == 1:
            counted += size
    if drawn:
        return drawn
    return next(filter(classes.take, sorted(members.values(), key=len)), [])


def _groups_of_several(positions: Indices, groups: Indices | None) -> dict[int, list[int]]:
    """Among these documents, the members of each group of two or more, by its first member."""
    if groups is None:
        return {}
    own = groups[positions]
    is_shared = np.bincount(own)[own] > 1
    shared = defaultdict(list)
    for group, at in zip(own[is_shared].tolist(), positions[is_shared].tolist(), strict=True):
        shared[group].append(at)
    return {each[0]: each for each in shared.values()}


def _repeated_rows(documents: Sequence[Document], positions: list[int]) -> Iterator[int]:
    """The positions of the documents that equal an earlier one in every column but the id."""
    firsts: dict[object, int] = {}
    for at in positions:
        each = documents[at]
        if firsts.setdefault((each.text, each.label, *each.columns.items()), at) != at:
            yield at


def _interleaved(strata: list[Indices], random: np.random.Generator) -> Indices:
    """Interleave the strata, less the first of each, so that any prefix is stratified."""
    if not strata:
        return np.zeros(0, np.int64)
    keys = [
        (np.arange(len(stratum) - 1) + offset) / len(stratum)
        for stratum, offset in zip(strata, random.random(len(strata)), strict=True)
    ]
    positions = np.concatenate([stratum[1:] for stratum in strata])
    return positions[np.argsort(np.concatenate(keys), kind="stable")]


def assign_folds(strata: Indices, groups: Indices | None, count: int, seed: int) -> Indices:
    """Deal the documents into folds, each stratum evenly.

    scikit-learn's StratifiedGroupKFold refuses small classes, and loops over groups in Python.

    Args:
        strata: Each document's class.
        groups: Each document's group, which takes the stratum of its first document. None makes
            every document a group.
        count: The number of folds.
        seed: Seeds the shuffle.

    Returns:
        Each document's fold. With fewer groups than folds, the last folds are empty. A lone group
        is split by document, since holding it out would leave nothing to train on.
    """
    firsts = inverse = np.arange(len(strata))
    if groups is not None and (groups != groups[:1]).any():
        _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(firsts))
    ranks = np.argsort(shuffled[np.argsort(strata[firsts][shuffled], kind="stable")])
    return np.asarray(ranks % count)[inverse]
