"""Copies of a text that have different labels, or that are in both training and test."""

from collections.abc import Iterator
from itertools import chain

from textgraph_tui.analysis.findings import Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.suspects import find_copies
from textgraph_tui.utils.display import counted


def find(opened: OpenRun) -> Iterator[Finding]:
    copies = find_copies(opened)
    troubles = (
        (copies.conflicting, "with conflicting labels", "Relabel or exclude the wrong copies."),
        (copies.leaked, "in both training and test", "They inflate the score: exclude one side."),
    )
    for groups, trouble, advice in troubles:
        if groups:
            summary = f"{counted(len(groups), 'text')} {trouble}"
            yield Finding(KIND.name, summary, advice, opened.ids(chain.from_iterable(groups)))


KIND = Kind("copies", find, rank=60)
