"""When labels count as few: then none is held out, and the default model leans on the pool."""

import math
from collections.abc import Collection, Sequence
from operator import attrgetter, countOf

from textgraph_tui.config import size_limits
from textgraph_tui.corpus.documents import Document, Split, label_counts, labels_of


def are_few(class_sizes: Collection[int]) -> bool:
    """Whether these counts of each class's labelled documents are few."""
    return labels_per_class(class_sizes) < size_limits.CURRENT.few_labels_per_class


def labels_per_class(class_sizes: Collection[int]) -> float:
    """The mean of these counts of each class's labelled documents.

    Classes are counted by the perplexity of the labels, so that a tail of rare ones adds little.
    """
    total = sum(class_sizes)
    entropy = -sum(size / total * math.log(size / total) for size in class_sizes if size)
    return total / max(math.exp(entropy), 2)


def is_pool(unlabelled: int, labelled: int) -> bool:
    """Whether the unlabelled documents are enough to learn from, beside the labelled ones."""
    return unlabelled >= size_limits.CURRENT.pool_per_label * labelled


def has_pool(documents: Sequence[Document]) -> bool:
    """Whether a corpus's unlabelled documents make a pool, its test documents aside."""
    kept = _outside_test(documents)
    unlabelled = countOf(labels_of(kept), None)
    return is_pool(unlabelled, len(kept) - unlabelled)


def labels_are_scarce(documents: Sequence[Document]) -> bool:
    """Whether a corpus is a pool with a few labels, its test documents aside."""
    return has_pool(documents) and are_few(label_counts(_outside_test(documents)).values())


def _outside_test(documents: Sequence[Document]) -> Sequence[Document]:
    if Split.TEST not in map(attrgetter("split"), documents):
        return documents
    return [each for each in documents if each.split is not Split.TEST]
