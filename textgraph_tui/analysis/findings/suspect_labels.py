"""Labels that a cross-validated model confidently disputes."""

from collections.abc import Iterator

from textgraph_tui.analysis.findings import Cost, Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.suspects import METHOD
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
        )


KIND = Kind("suspect labels", find, rank=30, cost=Cost.CROSS_VALIDATION)
