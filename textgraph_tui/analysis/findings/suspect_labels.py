"""Labels that a cross-validated model confidently disputes."""

from collections.abc import Iterator

from textgraph_tui.analysis.findings import Cost, Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.suspects import METHOD
from textgraph_tui.analysis.worth import gain_if_right
from textgraph_tui.utils.display import quoted


def find(opened: OpenRun) -> Iterator[Finding]:
    suspects = opened.suspects()
    if suspects.confident:
        first = suspects.at(suspects.confident[0])
        yield Finding(
            KIND.name,
            f"such as {quoted(first.label)}, which may be {quoted(first.suggested)}",
            f"In {METHOD}, these documents confidently got another label. Read each before you "
            "relabel it.",
            opened.ids(suspects.confident),
            worth=gain_if_right(opened, suspects.confident),
        )


KIND = Kind("suspect labels", find, Cost.CROSS_VALIDATION)
