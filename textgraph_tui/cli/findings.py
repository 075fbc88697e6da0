"""Commands that say where to look in a run."""

from dataclasses import asdict
from typing import Annotated

import typer

from textgraph_tui.cli.flags import Json, RunName, ScoredSplit
from textgraph_tui.cli.output import print_json, print_table, reporting, say
from textgraph_tui.config.settings import ThreadSettings
from textgraph_tui.utils.display import counted, one_line, percent

_ROWS_SHOWN = 10


def findings(
    run: RunName,
    no_suspects: Annotated[
        bool, typer.Option("--no-suspects", help="Skip suspect labels, and their cross-validation.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the score, and what to look at first."""
    from textgraph_tui.analysis.findings import findings, score_lines
    from textgraph_tui.analysis.scored_run import Review

    review = Review(run)
    with reporting() as report:
        found = findings(review, report, suspects=not no_suspects)
    if as_json:
        print_json(found)
        return
    say("\n".join(score_lines(review.run.record)))
    for each in found:
        size = f" ({counted(len(each.documents), 'document')})" * bool(each.documents)
        say(f"\n{each.kind.capitalize()}: {one_line(each.summary)}{size}")
        if each.advice:
            say(f"  {one_line(each.advice, 1000)}")


def class_profile(
    run: RunName,
    label: Annotated[str, typer.Argument(metavar="CLASS", help="One of the run's classes.")],
    split: ScoredSplit = None,
    as_json: Json = False,
) -> None:
    """Show a class's top words, rivals and typical texts."""
    from textgraph_tui.analysis.class_profile import class_profile
    from textgraph_tui.analysis.classes import class_report
    from textgraph_tui.analysis.scored_run import Review
    from textgraph_tui.analysis.terms import TermIndex

    review = Review(run)
    profile = class_profile(review, TermIndex(review.corpus), class_report(review, split), label)
    if as_json:
        print_json(profile)
        return
    words, rivals = profile.words[:_ROWS_SHOWN], profile.rivals[:_ROWS_SHOWN]
    print_table(
        ["Word", ">Coverage", ">Precision"],
        ((each.word, percent(each.coverage), percent(each.precision)) for each in words),
    )
    say()
    print_table(
        ["ConfusedClass", ">False negatives", ">False positives"],
        ((each.label, each.false_negatives, each.false_positives) for each in rivals),
    )
    say()
    print_table(
        ["Id", "Typical text"],
        (
            (each, one_line(review.text(review.run.positions[each]), 120))
            for each in profile.typical[:_ROWS_SHOWN]
        ),
    )


def map(run: RunName, compute: ThreadSettings, as_json: Json = False) -> None:
    """Lay out the documents in two dimensions, and name the regions.

    The map is kept in the run, for the app and the HTML report.
    """
    from textgraph_tui.analysis.corpus_map import corpus_map
    from textgraph_tui.runs.run import Run

    opened = Run(run)
    with reporting() as report:
        found = corpus_map(opened, compute.thread_count, report)
    if as_json:
        points = zip(opened.corpus.ids, found.points.astype(float).round(6).tolist(), strict=True)
        documents = [{"id": identifier, "x": x, "y": y} for identifier, (x, y) in points]
        print_json({"documents": documents, "regions": [asdict(each) for each in found.regions]})
        return
    print_table(
        [">Documents", ">x", ">y", "Region"],
        (
            (f"{each.documents:,}", f"{each.x:.2f}", f"{each.y:.2f}", ", ".join(each.words))
            for each in found.regions
            if each.level == 0
        ),
    )


COMMANDS = (findings, class_profile, map)
