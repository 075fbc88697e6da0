"""Commands that show where a run is wrong."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.analysis.query import Query, Slicing
from textgraph_tui.cli.flags import Json, Limit, RunName, ScoredSplit
from textgraph_tui.cli.output import print_json, print_table, say, warn
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, listing, one_line, percent, percent_range

if TYPE_CHECKING:
    from textgraph_tui.analysis.scored_run import Review

_CONFUSIONS_SHOWN = 15


def errors(
    run: RunName, split: ScoredSplit = None, limit: Limit = None, as_json: Json = False
) -> None:
    """List the mistakes, the most confident first."""
    from textgraph_tui.analysis.scored_run import Review

    review = Review(run)
    mistakes = review.mistakes(split)
    print_documents(review, mistakes[:limit].tolist(), as_json)
    if not as_json:
        scored = f"{len(review.labelled(split)):,} {split or review.scored_splits[0]} documents"
        say(f"{counted(len(mistakes), 'mistake')} in {scored}.")


def documents(run: RunName, query: Query, limit: Limit = None, as_json: Json = False) -> None:
    """Search, filter and sort a run's documents."""
    from textgraph_tui.analysis.scored_run import Review
    from textgraph_tui.analysis.search import DocumentSearch

    review = Review(run)
    print_documents(review, DocumentSearch(review).find(query)[:limit].tolist(), as_json)


def print_documents(review: "Review", positions: list[int], as_json: bool) -> None:
    verdicts = {position: review.verdict(position) for position in positions}
    if as_json:
        print_json(
            [
                asdict(verdict)
                | {"length": int(review.lengths[at]), "unknown": int(review.corpus.unknown[at])}
                for at, verdict in verdicts.items()
            ]
        )
    elif verdicts:
        print_table(
            ["Id", "Split", "Label", "Predicted", ">Probability", "Text"],
            (
                (
                    each.id,
                    each.split,
                    each.label or "–",
                    each.predicted,
                    percent(each.probability),
                    one_line(review.text(at), 120),
                )
                for at, each in verdicts.items()
            ),
        )


def classes(run: RunName, split: ScoredSplit = None, as_json: Json = False) -> None:
    """Show each class's scores, and the most frequent confusions."""
    from textgraph_tui.analysis.classes import class_report
    from textgraph_tui.analysis.scored_run import Review

    review = Review(run)
    report = class_report(review, split)
    if caveat := review.caveat(split):
        warn(caveat)
    if as_json:
        print_json(asdict(report) | {"confusions": report.confusions})
        return
    print_table(
        ["Label", f">In {report.split}", ">Precision", ">Recall", ">F1"],
        (
            (
                each.label,
                f"{each.documents:,}",
                *map(percent, (each.precision, each.recall, each.f1)),
            )
            for each in report.classes
        ),
    )
    if confusions := report.confusions[:_CONFUSIONS_SHOWN]:
        say()
        print_table(
            ["Label", "Predicted as", ">Documents", ">Of the label"],
            (
                (each.label, each.predicted, each.documents, percent(each.share))
                for each in confusions
            ),
        )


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
    from textgraph_tui.analysis.coverage import coverage_curve
    from textgraph_tui.analysis.scored_run import Review
    from textgraph_tui.analysis.slices import slice_scores

    review = Review(run)
    found = slice_scores(review, by, split, slicing)
    if caveat := review.caveat(split):
        warn(caveat)
    if as_json:
        print_json(found[:limit])
        return
    accuracy = ">Subset accuracy" if review.run.record.multi_label else ">Accuracy"
    print_table(
        [">Documents", accuracy, ">95% interval", ">Majority", "Value"],
        (
            (
                f"{each.documents:,}",
                percent(each.accuracy),
                percent_range(each.interval),
                percent(each.baseline),
                each.value or "(empty)",
            )
            for each in found[:limit]
        ),
    )
    total = sum(each.documents for each in found)
    overall = coverage_curve(review, split).accuracy[-1]
    worse = [each.value or "(empty)" for each in found if each.interval[1] < overall]
    say(
        f"All {total:,} {split or review.scored_splits[0]} documents: {percent(overall)}. "
        + (f"Clearly below that: {listing(worse, 6)}." if worse else "No slice is clearly below.")
    )


def curves(
    run: RunName,
    learners: Annotated[
        bool, typer.Option("--learners", help="List the default model's base learners instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List each epoch's loss and accuracy, so far."""
    from textgraph_tui.analysis.history import History
    from textgraph_tui.runs.folders import find_run

    history = History.of(find_run(run))
    if as_json:
        print_json(history.learners if learners else history.epochs)
        return
    if learners or (history.learners and not history.has_curves):
        print_table(
            ["Base learner", ">Accuracy alone", ">Of the blend so far"],
            (
                (each.learner, percent(each.accuracy_alone), percent(each.accuracy))
                for each in history.learners
            ),
        )
        return
    print_table(
        ["Stage", ">Epoch", ">Loss", ">Accuracy", ">Validation loss", ">Validation accuracy", ""],
        (
            (
                each.stage,
                each.epoch,
                f"{each.train_loss:.4f}",
                percent(each.train_accuracy),
                "–" if each.validation_loss is None else f"{each.validation_loss:.4f}",
                percent(each.validation_accuracy),
                "best" * (at == history.best),
            )
            for at, each in enumerate(history.epochs)
        ),
    )


def compare(
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN...", help="Two or more runs on one corpus.")
    ],
    as_json: Json = False,
) -> None:
    """Compare each run with the first, by a paired test."""
    from textgraph_tui.analysis.compare import compare
    from textgraph_tui.analysis.scored_run import Review

    if len(runs) < 2:
        raise InputError("One run has nothing to be compared with. Give two or more.")
    first, *others = map(Review, runs)
    comparisons = [compare(first, other) for other in others]
    if as_json:
        print_json(comparisons)
        return
    for number, each in enumerate(comparisons):
        sides = (each.first, each.second)
        say(
            "\n" * (number > 0)
            + f"On {each.documents:,} {each.split} documents, with 95% intervals:"
        )
        print_table(
            ["", "First", "Second"],
            [*each.rows(), ("Only it is right", *(len(side.right_alone) for side in sides))],
        )
        say("\n".join([each.conclusion, *each.notes]))
        for name, side in zip(("first", "second"), sides, strict=True):
            if side.right_alone:
                say(f"Only the {name} is right on: {listing(side.right_alone)}")


COMMANDS = (errors, documents, classes, slices, curves, compare)
