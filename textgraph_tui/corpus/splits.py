"""Drawing the train, validation and test splits, at random or by time, and folds."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.labels import Label, names_in
from textgraph_tui.config.settings import ProtocolSettings
from textgraph_tui.corpus.copies import first_of_each
from textgraph_tui.corpus.documents import Document, Split, column_names, labels_of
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
        self._remaining = self._sizes(training)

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
        taken = self._sizes(positions)
        is_spared = all(self._remaining[name] - size >= least for name, size in taken.items())
        if is_spared:
            self._remaining.subtract(taken)
        return is_spared

    def _sizes(self, positions: Indices | list[int]) -> Counter[str]:
        sizes: Counter[str] = Counter()
        for label, size in Counter(self._labels[positions].tolist()).items():
            for name in self._names[label]:
                sizes[name] += size
        return sizes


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
    classes, whole = _Classes(documents, training), _Groups(training, groups, len(splits))
    # Repeated rows have no part in the shuffle, so that repeating some leaves the draw as it was.
    # Other members of groups have, so that finding one more group changes the draw only a little.
    distinct = np.setdiff1d(training, _repeated_rows(documents, whole), assume_unique=True)
    sizes = np.bincount(whole.firsts[distinct], minlength=len(splits))
    strata = classes.strata(distinct, random)
    # A class's first document is not offered, but its first group is, since groups mix classes.
    first_groups = np.array([each[0] for each in strata if whole.sizes[each[0]] > 1], np.int64)
    offered = np.concatenate([_interleaved(strata, random), first_groups])
    repeats = (whole.sizes - sizes)[offered]
    offered = offered[(sizes[offered] > 0) & (repeats <= share * len(training) / 2)]

    quota = max(1, int(share * len(distinct)))
    # Those that fit within the quota are taken at once, unless that would empty a class.
    fitting = offered[np.cumsum(sizes[offered]) < quota]
    drawn: list[int] = training[np.isin(whole.firsts[training], fitting)].tolist()
    if not classes.take(drawn):
        fitting, drawn = fitting[:0], []
    counted = int(sizes[fitting].sum())
    for first in offered[len(fitting) :]:
        if counted >= quota:
            break
        if counted + sizes[first] / 2 >= quota:
            continue
        if taken := classes.take(group := whole.members(first)):
            drawn += group
        if taken or len(group) == 1:
            counted += int(sizes[first])
    if drawn:
        return drawn
    of_several = map(whole.members, np.flatnonzero(whole.sizes > 1).tolist())
    return next(filter(classes.take, sorted(of_several, key=len)), [])


class _Groups:
    """The groups among some of a corpus's documents. Each goes by its first member's position."""

    def __init__(self, positions: Indices, groups: Indices | None, documents: int) -> None:
        self.firsts = np.arange(documents)
        if groups is not None:
            self.firsts[positions] = positions[first_of_each(groups[positions])]
        own = self.firsts[positions]
        self.sizes = np.bincount(own, minlength=documents)
        shared = positions[self.sizes[own] > 1]
        self.shared = shared[np.argsort(self.firsts[shared], kind="stable")]  # group by group
        self._starts = self.firsts[self.shared]

    def members(self, first: int) -> list[int]:
        if self.sizes[first] == 1:
            return [int(first)]
        start = self._starts.searchsorted(first)
        return list(self.shared[start : start + self.sizes[first]].tolist())


def _repeated_rows(documents: Sequence[Document], groups: _Groups) -> Indices:
    """The positions of the documents that equal an earlier one of their group but for the id."""
    positions = np.sort(groups.shared)[::-1]  # so that the first of each is the last to be stored
    shared = list(map(documents.__getitem__, positions.tolist()))
    cells = [map(attrgetter("text"), shared), labels_of(shared), groups.firsts[positions].tolist()]
    if column_names(shared):
        cells.append([tuple(each.columns.items()) for each in shared])
    firsts = dict(zip(zip(*cells, strict=True), positions.tolist(), strict=True))
    return np.setdiff1d(positions, list(firsts.values()), assume_unique=True)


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
