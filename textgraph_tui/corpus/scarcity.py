"""When labels count as few: then none is held out, and the default model leans on the pool."""

from collections.abc import Sequence

from textgraph_tui.corpus.documents import Document, Split, is_multi_label

_FEW_PER_CLASS = 50
_MIN_POOL_PER_LABEL = 0.5


def are_few(labelled: int, classes: int) -> bool:
    """Whether this many labelled documents are few for this many classes."""
    return labelled < _FEW_PER_CLASS * classes


def is_pool(unlabelled: int, labelled: int) -> bool:
    """Whether the unlabelled documents are enough to learn from, beside the labelled ones."""
    return unlabelled >= _MIN_POOL_PER_LABEL * labelled


def labels_are_scarce(documents: Sequence[Document]) -> bool:
    """Whether a corpus is a pool with a few single labels, its test documents aside."""
    labels = [each.label for each in documents if each.split is not Split.TEST]
    unlabelled = labels.count(None)
    labelled, classes = len(labels) - unlabelled, len(set(labels) - {None})
    return (
        is_pool(unlabelled, labelled)
        and are_few(labelled, max(classes, 2))
        and not is_multi_label(documents)
    )
