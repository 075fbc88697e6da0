"""Sample weights, from a column of the documents."""

from collections.abc import Sequence

import numpy as np

from textgraph_tui.corpus.documents import Document, Split, column_names, find_column
from textgraph_tui.corpus.splits import Splits
from textgraph_tui.errors import InputError
from textgraph_tui.utils.arrays import Floats
from textgraph_tui.utils.display import quoted


def apply_sample_weights(
    documents: Sequence[Document], column: str, splits: Splits
) -> tuple[Splits, Floats | None]:
    """Read the weights. An empty cell is 1, and test documents are not weighted.

    Returns:
        The splits, in which a document of weight 0 is unlabelled; and each document's weight,
        scaled to a mean of 1 over those that are learnt from, or None if these are all equal.
    """
    name = find_column(column, column_names(documents), "The corpus")
    weights = np.array([_weight(each, name) for each in documents])
    is_learnt = splits < Split.TEST
    splits = np.where(is_learnt & (weights == 0), Split.UNLABELLED, splits).astype(splits.dtype)
    kept = weights[splits < Split.TEST]
    if is_learnt.any() and not len(kept):
        raise InputError("Every sample weight is zero. Give some documents a positive weight.")
    if len(np.unique(kept)) < 2:
        return splits, None
    return splits, (weights / kept.max() / (kept / kept.max()).mean()).astype(np.float32)


def _weight(document: Document, column: str) -> float:
    cell = document.columns.get(column, "").strip()
    try:
        weight = float(cell or 1)
    except ValueError:
        weight = np.nan
    if not 0 <= weight < np.inf:
        raise InputError(
            f"Document {quoted(document.id)} has the sample weight {quoted(cell)}. "
            "Give a number that is 0 or more, written as in 1.5."
        )
    return weight
