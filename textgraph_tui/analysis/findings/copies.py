"""Copies of a text that have different labels, or that are in both training and test."""

from collections.abc import Iterator
from itertools import chain

from textgraph_tui.analysis.findings import Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.suspects import find_copies
from textgraph_tui.analysis.worth import gain_if_right, loss_without
from textgraph_tui.utils.display import counted


def find(opened: OpenRun) -> Iterator[Finding]:
    copies = find_copies(opened)
    if positions := list(chain.from_iterable(copies.conflicting)):
        yield Finding(
            KIND.name,
            f"{counted(len(copies.conflicting), 'text')} with conflicting labels",
            "Relabel or exclude the wrong copies.",
            opened.ids(positions),
            worth=gain_if_right(opened, positions),
        )
    if positions := list(chain.from_iterable(copies.leaked)):
        yield Finding(
            KIND.name,
            f"{counted(len(copies.leaked), 'text')} in both training and test",
            "They inflate the score: exclude one side.",
            opened.ids(positions),
            worth=loss_without(opened, positions),
        )


KIND = Kind("copies", find)
