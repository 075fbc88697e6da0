"""Ways to colour the map: a category for each document."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.analysis.query import Slicing
from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.analysis.slices import data_columns, slice_values
from textgraph_tui.classification.labels import shown
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.utils.arrays import Indices

ERROR = "error"
NO_CATEGORY = -1
_OWN = ("label", "prediction", ERROR, "split")


@dataclass(frozen=True)
class Coloring:
    name: str
    categories: list[str]
    codes: Indices  # each document's place in `categories`, or NO_CATEGORY


def coloring_names(review: Review) -> list[str]:
    """The run's own colourings, and then one for each of its table's other columns."""
    return [*_OWN, *(f"column {name}" for name in data_columns(review))]


def coloring(review: Review, name: str) -> Coloring:
    """The colouring with one of `coloring_names`. A label has the same code as its prediction."""
    if name in ("label", "prediction"):
        labels = review.labels
        counts = np.bincount(labels[labels != NO_LABEL], minlength=len(review.answers))
        order = np.argsort(-counts, kind="stable")
        answers = labels if name == "label" else review.predicted
        codes = np.where(answers == NO_LABEL, NO_CATEGORY, np.argsort(order)[answers])
        return Coloring(name, [shown(review.answers[at]) for at in order], codes)
    if name == ERROR:
        # The model has seen its training labels, so only the others say where it fails.
        codes = np.where(review.is_held_out, review.labels != review.predicted, NO_CATEGORY)
        return Coloring(name, ["right, held out", "wrong, held out"], codes)
    if name == "split":
        return Coloring(
            name, [split.title for split in Split], review.corpus.splits.astype(np.int64)
        )
    values = slice_values(
        review, name.removeprefix("column "), Slicing(), list(range(len(review.labels)))
    )
    indices: dict[str, int] = {}
    codes = np.array(
        [indices.setdefault(each, len(indices)) if each else NO_CATEGORY for each in values]
    )
    return Coloring(name, list(indices), codes)
