"""An estimate of the memory that training takes.

Each term is the size of some arrays, times how many copies are alive at the peak. The multiples
were set from the measurements of `python -m benchmarks memory`.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from textgraph_tui.config import size_limits
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.text.native_tokenizer import count_words
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.features.characters import CHARACTER_LENGTHS, subword_lengths, wants_characters
from textgraph_tui.features.extractor import max_ngrams
from textgraph_tui.graphs.sizes import ENTRY_BYTES, GraphSize
from textgraph_tui.models.graph_linear.sharding import MAX_CONCURRENT_SHARDS
from textgraph_tui.models.graph_linear.tables import should_be_sparse
from textgraph_tui.ops.svm import LANES
from textgraph_tui.stages import Context

_FLOAT = 4
_FIXED_BYTES = 70e6  # libraries, threads, and what the allocator keeps
_SOLVER_BYTES = 12  # for each document and class
_KERNEL_BYTES = 20  # for each pair of landmarks
_PAIRS_PER_TOKEN = 0.09  # bigrams that occur twice, in English
_NGRAMS_PER_CHARACTER = 0.3
_PMI_ENTRIES_PER_PAIR = 0.25


class TextStatistics(NamedTuple):
    """What the estimate needs beyond a `GraphSize`."""

    repeated_words: int
    characters: int  # 0 if character n-grams will not be used

    @classmethod
    def of(
        cls, tokens: Tokens, texts: Callable[[], list[str]], settings: GraphLinearSettings
    ) -> Self:
        characters = sum(map(len, texts())) if wants_characters(settings, tokens, texts) else 0
        return cls(int(np.count_nonzero(count_words(tokens) > 1)), characters)


def training_bytes(
    size: GraphSize, text: TextStatistics, settings: GraphLinearSettings, context: Context
) -> float:
    """The peak memory of training, beyond what holds the corpus already."""
    limits, classes = size_limits.CURRENT, context.classes
    width = settings.width if settings.graph else 0
    with_vectors = min(text.repeated_words, size.words, limits.words_with_vectors)
    word_vectors = 3.5 * _FLOAT * width * with_vectors
    counted = min(size.tokens, limits.counted_tokens)
    entries = min(size.word_entries, _PMI_ENTRIES_PER_PAIR * context.graph.window * counted)
    pmi = 2 * ENTRY_BYTES * min(entries, with_vectors**2) if width else 0

    limit = max_ngrams(classes)
    pairs = min(_PAIRS_PER_TOKEN * counted, limit) if settings.pairs else 0
    features = size.words + pairs + min(_NGRAMS_PER_CHARACTER * text.characters, limit)
    weights = features * classes
    if should_be_sparse(size.words, classes):
        weights = 2 * limits.dense_weights + 0.05 * weights
    solver = 2 * _FLOAT * features * min(classes, LANES * context.threads)
    tables = 5.5 * _FLOAT * weights + solver
    scores = _FLOAT * size.documents * classes * 3

    sparse = ENTRY_BYTES * size.document_edges
    dense = 3 * _FLOAT * width * size.documents
    characters = 3 * ENTRY_BYTES * max(CHARACTER_LENGTHS) * text.characters
    views = sparse * 12 * len(subword_lengths(size.tokens)) + dense + characters
    if (count := limits.all_views.count(size.documents, size.tokens)) > 1:
        solver_state = _SOLVER_BYTES * min(classes + LANES // 4, 2 * LANES) * size.documents
        shard = max(
            (3 * sparse + dense + characters) / count,
            (5 * sparse + solver_state) / limits.sparse_views.count(size.documents, size.tokens),
        )
        workers = min(context.threads, MAX_CONCURRENT_SHARDS)
        # The training documents' tokens are copied, and again with the validation documents'.
        views = workers * shard + 1.7 * _FLOAT * size.tokens
    landmarks = min(size.documents // 3, limits.landmarks) if context.encoder else 0
    kernel = _KERNEL_BYTES * landmarks**2
    return _FIXED_BYTES + word_vectors + max(pmi, views + tables + scores + kernel)
