"""The peer for word-word edges: SciPy's BᵀB. It uses nothing of textgraph's."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def scipy_word_edges(
    ids: NDArray[np.int32], offsets: NDArray[np.int64], words: int, window: int
) -> csr_array:
    """B has a row for each window and a one for each word in it, so BᵀB counts shared windows."""
    lengths = np.diff(offsets)
    per_document = np.maximum(lengths - window + 1, 1)
    windows = int(per_document.sum())
    first_window = np.cumsum(per_document) - per_document
    starts = np.arange(windows) + np.repeat(offsets[:-1] - first_window, per_document)
    sizes = np.repeat(np.minimum(lengths, window), per_document)
    padded = np.concatenate([ids, np.zeros(window, np.int32)])
    members = np.lib.stride_tricks.sliding_window_view(padded, window)[starts]
    members = members[np.arange(window) < sizes[:, None]]
    bounds = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    b = csr_array((np.ones(len(members), np.int32), members, bounds), (windows, words))
    b.sum_duplicates()
    b.data[:] = 1

    together = (b.T.tocsr() @ b).tocoo()
    alone = together.diagonal().astype(np.int64)
    observed = together.data.astype(np.int64) * windows
    by_chance = alone[together.row] * alone[together.col]
    kept = (observed > by_chance) & (together.row != together.col)
    pmi = np.log(observed[kept] / by_chance[kept]).astype(np.float32)
    return csr_array((pmi, (together.row[kept], together.col[kept])), together.shape)
