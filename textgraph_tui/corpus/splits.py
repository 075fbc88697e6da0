"""Which documents train, validate and test."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.documents import Document, Split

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


def _draw(
    documents: Sequence[Document],
    splits: NDArray[np.int8],
    share: float,
    random: np.random.Generator,
) -> list[int]:
    """A stratified share of the training documents that leaves every class at least one.

    scikit-learn's splitters refuse a class with one document, which real corpora have.
    """
    training = random.permutation(np.flatnonzero(splits == Split.TRAIN)).tolist()
    members = defaultdict(list)
    for position in training:
        members[documents[position].label].append(position)
    # Spreading each class evenly over [0, 1) and taking the lowest is proportional allocation.
    candidates = sorted(
        ((rank + offset) / len(group), position)
        for group, offset in zip(members.values(), random.random(len(members)), strict=True)
        for rank, position in enumerate(group[1:])
    )
    return [position for _, position in candidates[: max(1, int(share * len(training)))]]
