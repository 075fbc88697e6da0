"""The commands that describe a run's classes."""

from dataclasses import asdict
from typing import Annotated

import typer

from textgraph_tui.cli.documents import excerpt
from textgraph_tui.cli.flags import Json, RunName, ScoredSplit, open_run
from textgraph_tui.cli.output import print_json, print_records, print_table, say, warn
from textgraph_tui.utils.display import percent

_CONFUSIONS_SHOWN = 15
_ROWS_SHOWN = 10


def classes(
    run: RunName,
    split: ScoredSplit = None,
    level: Annotated[
        int | None, typer.Option(help="Fold labels that are paths into this many steps.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show each class's scores, and the most frequent confusions."""
    opened = open_run(run)
    report = opened.class_report(split, level)
    if caveat := opened.caveat(split):
        warn(caveat)
    if as_json:
        print_json(asdict(report) | {"confusions": report.confusions})
        return
    print_records(
        report.classes,
        {
            "Label": lambda each: each.label,
            f">In {report.split}": lambda each: f"{each.documents:,}",
            ">Precision": lambda each: percent(each.precision),
            ">Recall": lambda each: percent(each.recall),
            ">F1": lambda each: percent(each.f1),
        },
    )
    if confusions := report.confusions[:_CONFUSIONS_SHOWN]:
        say()
        rows = [(c.label, c.predicted, c.documents, percent(c.share)) for c in confusions]
        print_table(["Label", "Predicted as", ">Documents", ">Of the label"], rows)


def class_profile(
    run: RunName,
    label: Annotated[str, typer.Argument(metavar="CLASS", help="One of the run's classes.")],
    split: ScoredSplit = None,
    as_json: Json = False,
) -> None:
    """Show a class's top words, rivals and typical texts."""
    opened = open_run(run)
    profile = opened.class_profile(label, split)
    if as_json:
        print_json(profile)
        return
    words = [(each.word, percent(each.coverage), percent(each.precision)) for each in profile.words]
    print_table(["Word", ">Coverage", ">Precision"], words[:_ROWS_SHOWN])
    say()
    rivals = [(each.label, each.false_negatives, each.false_positives) for each in profile.rivals]
    print_table(["Rival", ">False negatives", ">False positives"], rivals[:_ROWS_SHOWN])
    say()
    typical = [(each, excerpt(opened, each)) for each in profile.typical[:_ROWS_SHOWN]]
    print_table(["Id", "Typical text"], typical)
