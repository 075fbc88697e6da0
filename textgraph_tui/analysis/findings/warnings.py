"""What training warned of: first about the scores, and then about the data."""

from textgraph_tui.analysis.findings import Cost, Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun


def find(opened: OpenRun) -> list[Finding]:
    record = opened.run.record
    warnings = (*record.score_warnings, *record.score_notes, *record.warnings)
    return [Finding(KIND.name, each, "") for each in warnings]


KIND = Kind("warning", find, Cost.INSTANT)
