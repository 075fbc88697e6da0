"""Drawing the train, validation and test splits, at random or by time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.settings import ProtocolSettings
from textgraph_tui.corpus.documents import Document, Split, label_counts
from textgraph_tui.labels.names import Label, names_in
from textgraph_tui.utils.arrays import Indices

Splits = NDArray[np.int8]

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1  # of the training documents, as in the TextGCN paper


def given_splits(documents: Sequence[Document]) -> Splits:
    """The source's splits. A labelled document without one trains."""
    splits = (Split.UNLABELLED if d.label is None else d.split or Split.TRAIN for d in documents)
    return np.fromiter(splits, np.int8, len(documents))


def splits_to_draw(documents: Sequence[Document]) -> dict[Split, float]:
    """The missing splits, with their shares. Test is drawn only if the source gives no split."""
    given = {each.split for each in documents if each.label is not None}
    shares = {Split.TEST: TEST_SHARE} if given <= {None} else {}
    return shares if Split.VALIDATION in given else shares | {Split.VALIDATION: VALIDATION_SHARE}


def assign_splits(
    documents: Sequence[Document], seed: int, groups: Indices | None = None
) -> Splits:
    """The source's splits, with the missing ones drawn at random and stratified by class.

    Args:
        documents: The corpus.
        seed: Seeds the draw.
        groups: For each document, the position of its group's first. A group is drawn whole.
    """
    splits, random = given_splits(documents), np.random.default_rng(seed)
    for split, share in splits_to_draw(documents).items():
        splits[_draw(documents, splits, share, random, groups)] = split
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
        remaining = label_counts(documents[at] for at in training.tolist())
        for stratum in _strata(documents, training, remaining, random):
            for at in stratum[kept:]:
                if _take(remaining, [documents[at]], least=kept):
                    thinned[at] = Split.UNLABELLED
    return thinned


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
    remaining = label_counts(documents[at] for at in training.tolist())
    members = _groups_of_several(training, groups)
    # Repeated rows have no part in the shuffle, so that repeating some leaves the draw as it was.
    # Other members of groups have, so that finding one more group changes the draw only a little.
    repeats = {at for group in members.values() for at in _repeated_rows(documents, group)}
    distinct = np.setdiff1d(training, list(repeats), assume_unique=True)
    followers = {at for group in members.values() for at in group[1:]}
    strata = _strata(documents, distinct, remaining, random)
    # A class's first document is not offered, but its first group is, since groups mix classes.
    candidates = _interleaved(strata, random) + [each[0] for each in strata if each[0] in members]

    quota, counted, drawn = max(1, int(share * len(distinct))), 0, []
    for first in candidates:
        if counted >= quota:
            break
        group = members.get(first, [first])
        size = len(set(group) - repeats)
        overshoots = counted + size / 2 >= quota or len(group) - size > share * len(training) / 2
        if first in followers or overshoots:
            continue
        if taken := _take(remaining, map(documents.__getitem__, group)):
            drawn += group
        if taken or len(group) == 1:
            counted += size
    if drawn:
        return drawn
    by_size = sorted(members.values(), key=len)
    return next((each for each in by_size if _take(remaining, (documents[at] for at in each))), [])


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
    """Those that equal an earlier one in every column but the id."""
    firsts: dict[object, int] = {}
    for at in positions:
        each = documents[at]
        if firsts.setdefault((each.text, each.label, *each.columns.items()), at) != at:
            yield at


def _strata(
    documents: Sequence[Document],
    positions: Indices,
    sizes: Counter[str],
    random: np.random.Generator,
) -> list[list[int]]:
    """These documents by class, shuffled. One with several labels goes by its rarest."""
    labels: list[Label | None] = [each.label for each in documents]
    rarest = {
        label: min(names_in(label), key=sizes.__getitem__, default=None) for label in set(labels)
    }
    strata = defaultdict(list)
    for position in random.permutation(positions).tolist():
        strata[rarest[labels[position]]].append(position)
    return list(strata.values())


def _interleaved(strata: list[list[int]], random: np.random.Generator) -> list[int]:
    """All but the first of each stratum, in an order of which any prefix is proportional."""
    if not strata:
        return []
    keys = [
        (np.arange(len(stratum) - 1) + offset) / len(stratum)
        for stratum, offset in zip(strata, random.random(len(strata)), strict=True)
    ]
    positions = np.array([at for stratum in strata for at in stratum[1:]], np.int64)
    return list(positions[np.argsort(np.concatenate(keys), kind="stable")].tolist())


def _take(remaining: Counter[str], documents: Iterable[Document], least: int = 1) -> bool:
    """Subtract the documents' labels, unless that leaves a class with fewer than `least`."""
    names = [name for each in documents for name in names_in(each.label)]
    for name in names:
        remaining[name] -= 1
    if not (is_spared := all(remaining[name] >= least for name in names)):
        remaining.update(names)
    return is_spared
