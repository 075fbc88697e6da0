"""Which documents train, validate and test."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.settings import ProtocolSettings
from textgraph_tui.corpus.documents import Document, Split, label_counts
from textgraph_tui.labels.names import names_in

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1  # of the training documents, as in the TextGCN paper


def assign_splits(documents: Sequence[Document], seed: int) -> NDArray[np.int8]:
    """The source's splits, with the missing ones drawn.

    A test split is drawn only if the source gives no splits at all. Where it gives some, a
    labelled document without one trains.
    """
    splits = np.array(
        [
            Split.UNLABELLED if each.label is None else each.split or Split.TRAIN
            for each in documents
        ],
        dtype=np.int8,
    )
    random = np.random.default_rng(seed)
    if all(each.split is None for each in documents if each.label is not None):
        splits[_draw(documents, splits, TEST_SHARE, random)] = Split.TEST
    if Split.VALIDATION not in splits:
        splits[_draw(documents, splits, VALIDATION_SHARE, random)] = Split.VALIDATION
    return splits


def hide_labels(
    documents: Sequence[Document], splits: NDArray[np.int8], protocol: ProtocolSettings
) -> NDArray[np.int8]:
    """Training documents beyond the protocol's few become unlabelled. Every class keeps one."""
    random, thinned = np.random.default_rng([protocol.seed, 1]), splits.copy()
    if protocol.label_share and protocol.label_share < 1:
        thinned[_draw(documents, splits, 1 - protocol.label_share, random)] = Split.UNLABELLED
    elif protocol.labels_per_class:
        groups = _by_class(documents, splits, random)
        surplus = [at for group in groups for at in group[protocol.labels_per_class :]]
        thinned[_sparing(documents, splits, surplus, protocol.labels_per_class)] = Split.UNLABELLED
    return thinned


def _sparing(
    documents: Sequence[Document], splits: NDArray[np.int8], taken: list[int], least: int
) -> list[int]:
    """Less those that a label needs. One that is never a document's rarest has no group."""
    left = label_counts(documents[at] for at in np.flatnonzero(splits == Split.TRAIN).tolist())
    spare = []
    for position in taken:
        names = names_in(documents[position].label)
        if all(left[name] > least for name in names):
            left.subtract(names)
            spare.append(position)
    return spare


def _by_class(
    documents: Sequence[Document], splits: NDArray[np.int8], random: np.random.Generator
) -> list[list[int]]:
    """Each class's training documents, shuffled. One with several goes by its rarest."""
    training = np.flatnonzero(splits == Split.TRAIN)
    sizes = label_counts(documents[at] for at in training.tolist())
    members = defaultdict(list)
    for position in random.permutation(training).tolist():
        rarest = min(names_in(documents[position].label), key=sizes.__getitem__, default=None)
        members[rarest].append(position)
    return list(members.values())


def _draw(
    documents: Sequence[Document],
    splits: NDArray[np.int8],
    share: float,
    random: np.random.Generator,
) -> list[int]:
    """A stratified share of the training documents that leaves every class at least one.

    scikit-learn's splitters refuse a class with one document, which real corpora have.
    """
    groups = _by_class(documents, splits, random)
    # Spreading each class evenly over [0, 1) and taking the lowest is proportional allocation.
    candidates = sorted(
        ((rank + offset) / len(group), position)
        for group, offset in zip(groups, random.random(len(groups)), strict=True)
        for rank, position in enumerate(group[1:])
    )
    drawn = [position for _, position in candidates[: max(1, int(share * sum(map(len, groups))))]]
    return _sparing(documents, splits, drawn, least=1)
