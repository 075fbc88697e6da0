"""The pairs of classes whose errors cost the most."""

from collections.abc import Iterator

from textgraph_tui.analysis.classes import ConfusedPair
from textgraph_tui.analysis.findings import Cost, Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.worth import gain_if_right
from textgraph_tui.utils.display import counted, one_line, percent

_MOST_FINDINGS = 3
_CANDIDATES = 10  # by their errors, and as many by their share of the class that loses them
_ALIKE_FROM = 0.2  # of each class's documents that are taken for the other


def find(opened: OpenRun) -> Iterator[Finding]:
    report = opened.class_report()
    support = {score.label: score.documents for score in report.classes}
    pairs = report.pairs
    by_share = sorted(pairs, key=lambda pair: -max(_shares_lost(pair, support)))
    errors = {
        pair: opened.search.errors_between(report.split, pair.first, pair.second)
        for pair in pairs[:_CANDIDATES] + by_share[:_CANDIDATES]
    }
    worth = {pair: gain_if_right(opened, positions) for pair, positions in errors.items()}
    # Every pair of three classes would only repeat the confusion matrix.
    count = min(_MOST_FINDINGS, len(report.classes) - 1)
    may_merge = len(report.classes) > 2
    for pair in sorted(errors, key=lambda pair: -worth[pair])[:count]:
        advice = (
            f"{counted(pair.first_as_second, 'error')} one way and {pair.second_as_first:,} the "
            f"other: {percent(pair.errors / report.mistakes, 0)} of the {report.split} errors. "
        )
        first_lost, second_lost = _shares_lost(pair, support)
        if may_merge and min(first_lost, second_lost) >= _ALIKE_FROM:
            advice += "Each is often taken for the other. If they mean the same, merge them."
            may_merge = len(report.classes) > _MOST_FINDINGS + 1
        else:
            loser = one_line(pair.first if first_lost >= second_lost else pair.second, 60)
            lost = percent(max(first_lost, second_lost), 0)
            advice += f"They cost {loser} {lost} of its documents: check their labels, or add more."
        ids, classes = opened.ids(errors[pair]), [pair.first, pair.second]
        yield Finding(KIND.name, str(pair), advice, ids, classes, worth=worth[pair])


def _shares_lost(pair: ConfusedPair, support: dict[str, int]) -> tuple[float, float]:
    """The share of each class's documents that is taken for the other class."""
    return (
        pair.first_as_second / max(1, support[pair.first]),
        pair.second_as_first / max(1, support[pair.second]),
    )


KIND = Kind("confused pair", find, Cost.INSTANT)
