"""Confusions as ranked pairs of classes, and a class order that puts them side by side."""

from collections import Counter
from dataclasses import dataclass

from textgraph_tui.analysis.classes import ClassReport
from textgraph_tui.analysis.query import Query
from textgraph_tui.analysis.search import DocumentSearch
from textgraph_tui.utils.display import one_line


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


def confused_pairs(report: ClassReport) -> list[ConfusedPair]:
    """Every pair of classes with an error between them, the most errors first."""
    cells = Counter({(cell.label, cell.predicted): cell.documents for cell in report.confusions})
    support = {score.label: score.documents for score in report.classes}
    pairs: dict[frozenset[str], ConfusedPair] = {}
    for (first, second), count in cells.items():
        back = cells[second, first]
        share = (count + back) / (support[first] + support[second])
        pairs.setdefault(
            frozenset((first, second)), ConfusedPair(first, second, count, back, share)
        )
    return sorted(pairs.values(), key=lambda pair: (-pair.errors, -pair.share))


def errors_between(finder: DocumentSearch, split: str, first: str, second: str) -> list[int]:
    """Positions of `first` predicted as `second`, then the reverse, each most confident first."""
    queries = (
        Query(split=split, label=label, predicted=predicted, sort="confidence", descending=True)
        for label, predicted in ((first, second), (second, first))
    )
    return [position for query in queries for position in finder.find(query).tolist()]


def seriated_classes(report: ClassReport) -> list[str]:
    """The classes, ordered so that confused ones are near each other.

    This is Pettis and Hansen's (1990) greedy chain merging: from the most confused pair down,
    the two classes' chains are joined at the ends that bring them closest.
    """
    chains = {score.label: [score.label] for score in report.classes}
    pairs = confused_pairs(report)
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
