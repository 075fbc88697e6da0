"""The graph of words that a dependency parser links."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.resources.parsing import Arcs, Parser
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.events import Listener
from textgraph_tui.graphs.cooccurrence import share_related
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.utils.cache import cached_arrays


def syntactic_graph(
    texts: Sequence[str], vocabulary: Vocabulary, parser: Parser, threads: int, report: Listener
) -> csr_array:
    """Words by words: of the texts that hold both, the share in which an arc joins them."""

    def build() -> dict[str, NDArray[Any]]:
        joined = count_joined(texts, parser.arcs(texts, report), vocabulary)
        return matrix_arrays(share_related(joined, vocabulary.encode(texts).tokens, threads))

    inputs = (parser.fingerprint, vocabulary.preset.tokenizer, "\n".join(vocabulary.words), *texts)
    return matrix_from(cached_arrays("syntactic", inputs, build))


def count_joined(texts: Sequence[str], parses: Sequence[Arcs], vocabulary: Vocabulary) -> csr_array:
    """In how many texts an arc joins two words, whichever is the head.

    The parser cuts text its own way, so each end of an arc is the word at its first character.
    """
    size, keys = len(vocabulary), []
    for text, arcs in zip(texts, parses, strict=True):
        word_at = np.full(len(text), -1, np.int64)
        for token, start, end in vocabulary.tokenizer.spans(text):
            word_at[start:end] = vocabulary.ids.get(token, -1)
        low, high = np.sort(word_at[arcs], axis=1).T
        keys.append(np.unique((low * size + high)[(low >= 0) & (low != high)]))
    pairs = tuple(side.astype(np.int32) for side in np.divmod(np.concatenate(keys), size))
    counts = csr_array((np.ones(len(pairs[0]), np.float32), pairs), (size, size))
    return counts + counts.T
