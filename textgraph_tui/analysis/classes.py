"""Per-class precision, recall and F1, and the confusion matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import diags_array, find

from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.classification.metrics import ClassCounts


@dataclass(frozen=True)
class ClassScore:
    """One class's scores. `documents` is its support, and `mistakes` its false negatives."""

    label: str
    documents: int
    mistakes: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Confusion:
    """One cell of the confusion matrix."""

    label: str
    predicted: str
    documents: int
    share: float  # of the label's documents


@dataclass(frozen=True)
class ClassReport:
    """The classification report of one split."""

    split: str
    documents: int
    mistakes: int  # documents with any label wrong
    classes: list[ClassScore]  # largest first
    cells: list[Confusion]  # the confusion matrix without its zeros, largest first

    @property
    def confusions(self) -> list[Confusion]:
        return [cell for cell in self.cells if cell.label != cell.predicted]


def class_report(review: Review, split: str | None = None) -> ClassReport:
    """Score each class on a split: by default test, or else validation."""
    members = review.labelled(split)
    names = review.corpus.label_names
    actual = review.membership[review.labels[members]]
    predicted = review.membership[review.predicted[members]]
    counts = ClassCounts.of(actual, predicted)
    # The counts are of documents to look at. The rates are those of the run's score.
    sample = review.sample(split)
    truth, given = review.truth[sample.positions], review.predicted[sample.positions]
    rates = ClassCounts.of(review.membership[truth], review.membership[given], sample.weights)
    columns = counts.actual, counts.actual - counts.right, rates.precision, rates.recall, rates.f1
    classes = [
        ClassScore(names[label], *(column[label].item() for column in columns))
        for label in np.union1d(counts.present, rates.present)
    ]
    # With several labels, each false negative is confused with each false positive.
    right = actual.multiply(predicted)
    matrix = (actual - right).T @ (predicted - right) + diags_array(counts.right, dtype=np.int64)
    entries = sorted(zip(*(each.tolist() for each in find(matrix)), strict=True))
    cells = [
        Confusion(names[label], names[guess], size, size / int(counts.actual[label]))
        for label, guess, size in entries
    ]
    return ClassReport(
        split or review.scored_splits[0],
        len(members),
        len(review.mistakes(split)),
        sorted(classes, key=lambda score: -score.documents),
        sorted(cells, key=lambda cell: (-cell.documents, -cell.share)),
    )
