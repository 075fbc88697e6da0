"""Stratified cross-validation folds that keep each group of documents together."""

import numpy as np

from textgraph_tui.utils.arrays import Indices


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
