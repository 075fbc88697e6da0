"""Plain counts of word pairs, for the models that do not count by windows."""

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.document_graphs import DocumentGraphs
from textgraph_tui.ops.matrices import with_values

_DOCUMENTS_AT_ONCE = 2048


def pair_counts(tokens: Tokens, reach: int) -> csr_array:
    """Words by words: how often two positions within `reach` hold the pair, in each direction."""
    shape, positions = (tokens.vocabulary_size,) * 2, tokens.position_ids
    counts = csr_array(shape, dtype=np.int64)
    for distance in range(1, min(reach, positions.max(initial=0)) + 1):
        later = np.flatnonzero(positions >= distance)
        pairs = tokens.ids[later - distance], tokens.ids[later]
        counts += csr_array((np.ones(len(later), np.int64), pairs), shape)
    return (counts + counts.T).astype(np.float32)


def share_related(related: csr_array, tokens: Tokens, threads: int) -> csr_array:
    """For each pair of words, the share of the documents with both in which they are `related`."""
    ones = with_values(related, np.ones(related.nnz, np.float32))
    together = csr_array(related.shape, dtype=np.float32)
    for chunk in tokens.chunks(_DOCUMENTS_AT_ONCE):
        together += DocumentGraphs.cut(chunk, ones, threads).summed()
    return related.multiply(with_values(together, 1 / together.data)).astype(np.float32)
