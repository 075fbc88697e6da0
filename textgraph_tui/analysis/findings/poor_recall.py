"""Classes that are missed far more often than the others, which a high accuracy hides."""

import shlex
from collections.abc import Iterator

from textgraph_tui.analysis.classes import ClassScore
from textgraph_tui.analysis.findings import Cost, Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.worth import gain_if_right
from textgraph_tui.classification.metrics import proportion_interval
from textgraph_tui.utils.display import counted, one_line, percent, printable

_MOST_FINDINGS = 2
_POOR_BELOW = 0.8  # of the other classes' recall
_LEAST_DOCUMENTS = 5


def find(opened: OpenRun) -> Iterator[Finding]:
    if not opened.run.record.scores:
        return
    report, known = opened.class_report(), opened.corpus.class_names
    documents = sum(score.documents for score in report.classes)
    found = sum(score.documents * score.recall for score in report.classes)

    def recall_of_others(score: ClassScore) -> float:
        return (found - score.documents * score.recall) / max(documents - score.documents, 1)

    def is_poor(score: ClassScore) -> bool:
        highest = proportion_interval(score.recall * score.documents, score.documents)[1]
        others = recall_of_others(score)
        is_known = score.documents >= _LEAST_DOCUMENTS and score.label in known
        return is_known and score.recall < _POOR_BELOW * others and highest < others

    members = opened.labelled()
    for score in sorted(filter(is_poor, report.classes), key=lambda s: s.f1)[:_MOST_FINDINGS]:
        has, is_given = (
            opened.having(score.label, each[members]) for each in (opened.labels, opened.predicted)
        )
        missed, name = members[has & ~is_given], one_line(score.label, 60)
        target = shlex.quote(f"{printable(score.label)}=0.9")
        advice = (
            f"It misses {len(missed):,} of {counted(score.documents, f'{report.split} document')}, "
            f"where the other classes' recall is {percent(recall_of_others(score), 0)}. Label more "
            f"of it, or trade precision for recall with --recall {target}."
        )
        summary = f"{name}: only {percent(score.recall, 0)} is found"
        worth = gain_if_right(opened, missed)
        yield Finding(KIND.name, summary, advice, opened.ids(missed), [score.label], worth=worth)


KIND = Kind("poor recall", find, Cost.INSTANT)
