"""The commands that list a run's documents."""

from typing import TYPE_CHECKING

from textgraph_tui.analysis.query import Query
from textgraph_tui.cli.flags import Json, Limit, RunName, ScoredSplit, open_run
from textgraph_tui.cli.output import print_json, print_records, say
from textgraph_tui.utils.display import counted, one_line, percent

if TYPE_CHECKING:
    from textgraph_tui.analysis.open_run import OpenRun


def documents(run: RunName, query: Query, limit: Limit = None, as_json: Json = False) -> None:
    """Search, filter and sort a run's documents."""
    opened = open_run(run)
    print_documents(opened, opened.search.find(query)[:limit].tolist(), as_json)


def errors(
    run: RunName, split: ScoredSplit = None, limit: Limit = None, as_json: Json = False
) -> None:
    """List the mistakes, the most confident first."""
    opened = open_run(run)
    mistakes = opened.mistakes(split)
    print_documents(opened, mistakes[:limit].tolist(), as_json)
    if not as_json:
        scored = f"{len(opened.labelled(split)):,} {split or opened.scored_splits[0]} documents"
        say(f"{counted(len(mistakes), 'mistake')} in {scored}.")


def print_documents(opened: "OpenRun", positions: list[int], as_json: bool) -> None:
    listed = [opened.document(at) for at in positions]
    if as_json:
        print_json(listed)
    elif listed:
        print_records(
            listed,
            {
                "Id": lambda each: each.id,
                "Split": lambda each: each.split,
                "Label": lambda each: each.label or "–",
                "Predicted": lambda each: each.predicted,
                ">Probability": lambda each: percent(each.probability),
                "Text": lambda each: excerpt(opened, each.id),
            },
        )


def excerpt(opened: "OpenRun", identifier: str) -> str:
    """Return the start of a document's text, for a table's last column."""
    return one_line(opened.text(opened.run.positions[identifier]), 120)
