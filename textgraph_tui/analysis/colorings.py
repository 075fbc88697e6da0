"""Ways to colour the map: a category for each document."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.analysis.query import Slicing
from textgraph_tui.analysis.scored_run import ScoredRun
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


def coloring_names(scored: ScoredRun) -> list[str]:
    """List the run's own colourings, and then one for each of its table's other columns."""
    return [*_OWN, *(f"column {name}" for name in data_columns(scored))]


def coloring(scored: ScoredRun, name: str) -> Coloring:
    """Colour by one of `coloring_names`. A class has one code, as a label or as a prediction."""
    if name in ("label", "prediction"):
        labels = scored.labels
        counts = np.bincount(labels[labels != NO_LABEL], minlength=len(scored.answers))
        order = np.argsort(-counts, kind="stable")
        answers = labels if name == "label" else scored.predicted
        codes = np.where(answers == NO_LABEL, NO_CATEGORY, np.argsort(order)[answers])
        return Coloring(name, [shown(scored.answers[at]) for at in order], codes)
    if name == ERROR:
        # The model has seen its training labels, so only the others say where it fails.
        codes = np.where(scored.is_held_out, scored.labels != scored.predicted, NO_CATEGORY)
        return Coloring(name, ["right, held out", "wrong, held out"], codes)
    if name == "split":
        return Coloring(
            name, [split.title for split in Split], scored.corpus.splits.astype(np.int64)
        )
    values = slice_values(
        scored, name.removeprefix("column "), Slicing(), list(range(len(scored.labels)))
    )
    indices: dict[str, int] = {}
    codes = np.array(
        [indices.setdefault(each, len(indices)) if each else NO_CATEGORY for each in values]
    )
    return Coloring(name, list(indices), codes)
