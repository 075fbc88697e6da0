"""The command that says where to look in a run."""

from typing import Annotated

import typer

from textgraph_tui.cli.flags import Json, RunName, open_run
from textgraph_tui.cli.output import print_json, reporting, say
from textgraph_tui.utils.display import counted, one_line


def findings(
    run: RunName,
    no_suspects: Annotated[
        bool, typer.Option("--no-suspects", help="Skip suspect labels, and their cross-validation.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the score, and what to look at first."""
    opened = open_run(run)
    from textgraph_tui.analysis.findings import Cost, findings

    costs = (Cost.INSTANT, Cost.SECONDS) if no_suspects else tuple(Cost)
    with reporting() as report:
        found = findings(opened, costs, report)
    if as_json:
        print_json(found)
        return
    say("\n".join(opened.score_lines()))
    for each in found:
        size = f" ({counted(len(each.documents), 'document')})" if each.documents else ""
        if each.worth:
            size += f", worth up to {100 * each.worth:.1f} points of macro-F1"
        say(f"\n{each.kind.capitalize()}: {one_line(each.summary)}{size}")
        if each.advice:
            say(f"  {one_line(each.advice, 1000)}")
