"""The pairs of classes with the most errors between them."""

from collections.abc import Iterator

from textgraph_tui.analysis.findings import Cost, Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.utils.display import counted, percent

_MOST_FINDINGS = 3


def find(opened: OpenRun) -> Iterator[Finding]:
    report = opened.class_report()
    for pair in report.pairs[:_MOST_FINDINGS]:
        advice = (
            f"{counted(pair.first_as_second, 'error')} one way and {pair.second_as_first:,} the "
            f"other: {percent(pair.errors / report.mistakes, 0)} of the {report.split} errors."
        )
        if len(report.classes) > 2:
            advice += " If the two classes mean the same, merge them."
        errors = opened.search.errors_between(report.split, pair.first, pair.second)
        yield Finding(KIND.name, str(pair), advice, opened.ids(errors), [pair.first, pair.second])


KIND = Kind("confused pair", find, rank=10, cost=Cost.INSTANT)
