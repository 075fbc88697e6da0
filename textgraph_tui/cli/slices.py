"""The command that scores each value of a column."""

from typing import Annotated

import typer

from textgraph_tui.analysis.query import Slicing
from textgraph_tui.cli.flags import Json, Limit, RunName, ScoredSplit, open_run
from textgraph_tui.cli.output import print_json, print_records, say, warn
from textgraph_tui.utils.display import listing, percent, percent_range


def slices(
    run: RunName,
    by: Annotated[
        str,
        typer.Option(metavar="COLUMN", help="A column of the data; or label, predicted or length."),
    ],
    slicing: Slicing,
    split: ScoredSplit = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Score each value or period of a column, worst first."""
    from textgraph_tui.analysis.slices import slice_scores

    opened = open_run(run)
    found = slice_scores(opened, by, split, slicing)
    if caveat := opened.caveat(split):
        warn(caveat)
    if as_json:
        print_json(found[:limit])
        return
    accuracy = ">Subset accuracy" if opened.run.record.multi_label else ">Accuracy"
    print_records(
        found[:limit],
        {
            ">Documents": lambda each: f"{each.documents:,}",
            accuracy: lambda each: percent(each.accuracy),
            ">95% interval": lambda each: percent_range(each.interval),
            ">Majority": lambda each: percent(each.baseline),
            "Value": lambda each: each.value or "(empty)",
        },
    )
    total, overall = sum(each.documents for each in found), opened.accuracy(split)
    worse = [each.value or "(empty)" for each in found if each.interval[1] < overall]
    say(
        f"All {total:,} {split or opened.scored_splits[0]} documents: {percent(overall)}. "
        + (f"Clearly below that: {listing(worse, 6)}." if worse else "No slice is clearly below.")
    )
