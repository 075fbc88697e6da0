"""The command that lists doubtful labels."""

from typing import Annotated

import typer

from textgraph_tui.cli.documents import excerpt
from textgraph_tui.cli.flags import Json, Limit, RunName, open_run
from textgraph_tui.cli.output import print_json, print_records, reporting, say
from textgraph_tui.utils.display import counted, one_line, percent


def suspects(
    run: RunName,
    limit: Limit = None,
    weak: Annotated[bool, typer.Option("--all", help="List the weak disagreements too.")] = False,
    as_json: Json = False,
) -> None:
    """List doubtful labels, and copies that conflict or leak."""
    from textgraph_tui.analysis.suspects import METHOD, find_copies

    opened = open_run(run)
    with reporting() as report:
        found = opened.suspects(report).listed(weak=weak)
    copies = find_copies(opened)
    conflicting = [[opened.document(at) for at in group] for group in copies.conflicting]
    leaked = [[opened.document(at) for at in group] for group in copies.leaked]
    if as_json:
        lists = {"conflicting": conflicting[:limit], "leaked": leaked[:limit]}
        print_json({"method": METHOD, "suspects": found[:limit], **lists})
        return
    say(f"{counted(len(found), 'suspect label')}, by {METHOD}.")
    if found:
        print_records(
            found[:limit],
            {
                "Id": lambda each: each.id,
                "Split": lambda each: each.split,
                "Label": lambda each: each.label,
                "Suggested": lambda each: each.suggested,
                ">Probability": lambda each: percent(each.probability),
                "Text": lambda each: excerpt(opened, each.id),
            },
        )
    troubles = {"with conflicting labels": conflicting, "in both training and test": leaked}
    for trouble, groups in troubles.items():
        say(f"\n{counted(len(groups), 'text')} {trouble}.")
        for group in groups[:limit]:
            members = (f"{each.id} ({each.split}, {each.label or '–'})" for each in group)
            say(f"  {one_line(' = '.join(members))}")
