"""Slices whose whole interval is below the split's, those that cost the most errors first."""

from collections.abc import Iterator

from textgraph_tui.analysis.findings import Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.query import Slicing
from textgraph_tui.analysis.slices import slice_columns, slice_members, slice_scores, slice_values
from textgraph_tui.analysis.worth import gain_if_right
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import percent, percent_range

_MOST_FINDINGS = 2
_MAX_SLICES, _MIN_SLICE_SIZE = 200, 20


def find(opened: OpenRun) -> Iterator[Finding]:
    if (score := opened.run.record.scores.get(opened.scored_splits[0])) is None:
        return
    weak = [
        (column, each)
        for column in slice_columns(opened)
        if column not in ("label", "predicted") and _has_few_slices(opened, column)
        for each in slice_scores(opened, column)
        if each.documents >= _MIN_SLICE_SIZE and each.interval[1] < score.interval[0]
    ]
    weak.sort(key=lambda pair: (pair[1].accuracy - score.accuracy) * pair[1].documents)
    for column, each in weak[:_MOST_FINDINGS]:
        members = slice_members(opened, column, each.value)
        excess = (score.accuracy - each.accuracy) / (1 - each.accuracy)  # of the slice's errors
        yield Finding(
            KIND.name,
            f"{column} {each.value or '(empty)'}: {percent(each.accuracy)} right",
            f"These documents score {percent(each.accuracy)} (95% CI "
            f"{percent_range(each.interval)}), against {percent(score.accuracy)} overall. More "
            "training documents like them may help.",
            opened.ids(members),
            worth=excess * gain_if_right(opened, members),
        )


def _has_few_slices(opened: OpenRun, column: str) -> bool:
    try:
        values = slice_values(opened, column, Slicing(), opened.labelled().tolist())
    except InputError:  # its dates are ambiguous, which `slices` explains to whoever asks for them
        return False
    return len(set(values)) <= _MAX_SLICES


KIND = Kind("weak slice", find)
