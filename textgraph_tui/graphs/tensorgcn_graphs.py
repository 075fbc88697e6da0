"""TensorGCN's graphs over words: the semantic one from an LSTM, and the syntactic from a parser."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.resources.spacy_models import Arcs, Parser
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.events import Listener, Progress
from textgraph_tui.graphs.builder import distinct_words
from textgraph_tui.graphs.document_graphs import DocumentGraphs, share_related
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.utils.cache import cached_arrays

_DOCUMENTS_AT_ONCE = 256


def semantic_graph(
    tokens: Tokens,
    read: Callable[[Tokens], NDArray[np.float32]],
    *,
    threshold: float,
    most: int,
    threads: int,
    report: Listener,
) -> csr_array:
    """Words by words: of the documents that hold both, the share in which they are related.

    `read` gives a state for each token, and a word's state in a document is the mean of its
    tokens'. Each word there chooses up to `most` others whose cosine is above the threshold.
    """
    related = csr_array((tokens.vocabulary_size,) * 2, dtype=np.float32)
    for number, chunk in enumerate(tokens.chunks(_DOCUMENTS_AT_ONCE)):
        report(Progress("Relating words by meaning", number * _DOCUMENTS_AT_ONCE / len(tokens)))
        related += _relate(chunk, read(chunk), threshold, most).summed()
    return share_related(related, tokens, threads)


def _relate(
    tokens: Tokens, states: NDArray[np.float32], threshold: float, most: int
) -> DocumentGraphs:
    nodes = distinct_words(tokens)
    count, length = len(nodes.ids), len(tokens.ids)
    node_at = np.unique(tokens.owners * tokens.vocabulary_size + tokens.ids, return_inverse=True)[1]
    pooling = csr_array(
        (np.ones(length, np.float32), (node_at, np.arange(length))), (count, length)
    )
    directions = pooling @ states
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-12)

    pairs = [np.empty((2, 0), np.int64)]
    for first, end in zip(nodes.offsets[:-1], nodes.offsets[1:], strict=True):
        if (choices := min(most, end - first - 1)) > 0:
            cosines = directions[first:end] @ directions[first:end].T
            np.fill_diagonal(cosines, -np.inf)
            least = np.partition(cosines, -choices, axis=1)[:, -choices, None]
            chosen = (cosines >= least) & (cosines > threshold)
            pairs.append(first + np.array(np.nonzero(chosen | chosen.T)))
    rows, columns = np.concatenate(pairs, axis=1)
    ones = np.ones(len(rows), np.float32)
    return DocumentGraphs(nodes, csr_array((ones, (rows, columns)), (count, count)))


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
