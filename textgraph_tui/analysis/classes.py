"""Per-class precision, recall and F1, the confusion matrix, and the most confused pairs."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, find

from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.classification.metrics import ClassCounts
from textgraph_tui.errors import InputError
from textgraph_tui.training.scores import are_correct
from textgraph_tui.utils.display import one_line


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
class ConfusedPair:
    """Two classes and the errors between them. `first` is the one more often missed."""

    first: str
    second: str
    first_as_second: int
    second_as_first: int
    share: float  # of the two classes' documents

    @property
    def errors(self) -> int:
        return self.first_as_second + self.second_as_first

    def __str__(self) -> str:
        arrow = "↔" if self.second_as_first else "→"
        return f"{one_line(self.first, 60)} {arrow} {one_line(self.second, 60)}"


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

    @property
    def pairs(self) -> list[ConfusedPair]:
        """Every pair of classes with an error between them, the most errors first."""
        cells = Counter({(cell.label, cell.predicted): cell.documents for cell in self.confusions})
        support = {score.label: score.documents for score in self.classes}
        pairs: dict[frozenset[str], ConfusedPair] = {}
        for (first, second), count in cells.items():
            back = cells[second, first]
            share = (count + back) / (support[first] + support[second])
            pair = ConfusedPair(first, second, count, back, share)
            pairs.setdefault(frozenset((first, second)), pair)
        return sorted(pairs.values(), key=lambda pair: (-pair.errors, -pair.share))


def class_report(
    scored: ScoredRun, split: str | None = None, level: int | None = None
) -> ClassReport:
    """Score each class on a split: by default test, or else validation.

    Args:
        level: Where labels are paths, fold each into its first so many steps.
    """
    names, membership = _folded(scored, level)
    members = scored.labelled(split)
    actual, predicted = membership[scored.labels[members]], membership[scored.predicted[members]]
    counts = ClassCounts.of(actual, predicted)
    # The counts are of documents to look at. The rates are those of the run's score.
    sample = scored.sample(split)
    seen = scored.truth[sample.positions], scored.predicted[sample.positions], sample.weights
    unseen = sample.false_alarms(*seen)
    truth, given = np.append(seen[0], unseen[0]), np.append(seen[1], unseen[1])
    rates = ClassCounts.of(membership[truth], membership[given], np.append(seen[2], unseen[2]))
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
        split or scored.scored_splits[0],
        len(members),
        int(np.count_nonzero(~are_correct(actual, predicted))),
        sorted(classes, key=lambda score: -score.documents),
        sorted(cells, key=lambda cell: (-cell.documents, -cell.share)),
    )


def _folded(scored: ScoredRun, level: int | None) -> tuple[list[str], csr_array]:
    """A level's names, and the indicator matrix of the run's `answers` by those."""
    if level is None:
        return scored.corpus.label_names, scored.membership
    if not (tree := scored.hierarchy):
        raise InputError("The run's labels have no levels. Train it with --hierarchy.")
    if not 1 <= level <= tree.depth:
        raise InputError(f"--level cannot be {level}. Give a level from 1 to {tree.depth}.")
    names, folding = tree.folding(level)
    return names, (scored.membership @ folding).sign()


def seriated_classes(report: ClassReport) -> list[str]:
    """Order the classes so that confused ones are near each other.

    This is Pettis and Hansen's (1990) greedy chain merging: from the most confused pair down,
    the two classes' chains are joined at the ends that bring them closest.
    """
    chains = {score.label: [score.label] for score in report.classes}
    pairs = report.pairs
    for pair in pairs:
        left, right = chains[pair.first], chains[pair.second]
        if left is not right:
            if left.index(pair.first) < len(left) // 2:
                left.reverse()
            if right.index(pair.second) >= (len(right) + 1) // 2:
                right.reverse()
            left += right
            chains.update(dict.fromkeys(right, left))
    leaders = [*(pair.first for pair in pairs), *chains]
    distinct = {id(chains[name]): chains[name] for name in leaders}
    return [name for chain in distinct.values() for name in chain]
