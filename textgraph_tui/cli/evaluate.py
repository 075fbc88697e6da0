"""The commands that score a model on new data, and by how much it answers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.flags import (
    Json,
    ModelName,
    NewData,
    ReadNewLabels,
    RunName,
    ScoredSplit,
    open_run,
)
from textgraph_tui.cli.output import print_json, print_records, print_table, reporting, say, warn
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import ClusterSettings, ComputeSettings
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, listing, percent, percent_range, quoted

if TYPE_CHECKING:
    from textgraph_tui.analysis.drift import Drift
    from textgraph_tui.analysis.evaluation import Evaluation
    from textgraph_tui.analysis.open_run import OpenRun
    from textgraph_tui.training.scores import LevelScore

_CLASSES_SHOWN = 20
_ROWS_SHOWN = 5
_POINTS_SHOWN = 20


def evaluate(
    run: ModelName,
    file: NewData,
    abstention: AbstentionSettings,
    reading: ReadNewLabels,
    compute: ComputeSettings,
    cluster: ClusterSettings,
    split: Annotated[
        str | None,
        typer.Option(metavar="test|validation|train", help="Use only the rows of this split."),
    ] = None,
    min_accuracy: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit with 1 if the accuracy is lower.")
    ] = None,
    min_macro_f1: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit with 1 if the macro-F1 is lower.")
    ] = None,
    fail_on_drift: Annotated[
        bool, typer.Option("--fail-on-drift", help="Exit with 1 on drift, or if it cannot tell.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Save a run with FILE as its test split, to open in the app."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Score a model on new data, and test that data for drift. Drift needs no labels."""
    from textgraph_tui.deployment.evaluate import EvaluateRequest, evaluate
    from textgraph_tui.runs.classifier import load_model

    request = EvaluateRequest(reading, abstention, split, cluster)
    with reporting() as report:
        model = load_model(run, compute, report)
        if fail_on_drift:
            model.require_reference("--fail-on-drift")
        evaluation = evaluate(model, file, request, output, report)
    if rationale := model.abstention(abstention).rationale:
        warn(rationale, heading="Note")
    failures = evaluation.failures(
        min_accuracy=min_accuracy, min_macro_f1=min_macro_f1, fail_on_drift=fail_on_drift
    )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        _print_scores(evaluation)
        if evaluation.drift:
            _print_drift(evaluation.drift)
        if output:
            say(f"\nTo see its mistakes: textgraph tui {output}")
    for failure in failures:
        warn(failure, heading="Failed")
    if failures:
        raise typer.Exit(1)


def _print_scores(evaluation: "Evaluation") -> None:
    say(f"{counted(evaluation.documents, 'document')}, {evaluation.labelled:,} with a label.")
    for sentence in evaluation.omissions:
        say(sentence)
    if evaluation.coverage < 1:
        whole = evaluation.accuracy_without_abstaining
        rest = (
            f" Without abstaining, the accuracy is {percent(whole, 2)}."
            if evaluation.scored
            else ""
        )
        say(f"The model answers {percent(evaluation.coverage)} of the new documents.{rest}")
    if parents := evaluation.parents:
        right = "" if parents.accuracy is None else f", and {percent(parents.accuracy)} are right"
        say(f"It gives a parent for {percent(parents.coverage)} more{right}.")
    for each in evaluation.thresholds:
        say(
            f"From a probability of {each.threshold:.4g}, {quoted(each.label)} has a recall of "
            f"{percent(each.recall)} ({percent_range(each.interval)}) and a precision of "
            f"{percent(each.precision)}."
        )
    if not (evaluation.classes and evaluation.interval):
        return
    rows = [
        (
            "Accuracy" if evaluation.micro_f1 is None else "Subset accuracy",
            evaluation.accuracy,
            evaluation.interval,
        ),
        ("Micro-F1", evaluation.micro_f1, evaluation.micro_f1_interval),
        ("Macro-F1", evaluation.macro_f1, evaluation.macro_f1_interval),
    ]
    if evaluation.is_skewed:
        rows.reverse()
    say()
    print_table(
        ["Measure", ">Score", "95% interval"],
        (
            (name, percent(value, 2), percent_range(span) if span else "")
            for name, value, span in rows
            if value is not None
        ),
    )
    print_levels(evaluation.levels)
    say()
    worst = sorted(
        (each for each in evaluation.classes if each.documents), key=lambda each: each.f1
    )
    print_table(
        ["Class", ">Documents", ">F1", ">Precision", ">Recall", "Recall's interval"],
        (
            (
                each.label,
                f"{each.documents:,}",
                *map(percent, (each.f1, each.precision, each.recall)),
                percent_range(each.interval),
            )
            for each in worst[:_CLASSES_SHOWN]
        ),
    )
    if len(worst) > _CLASSES_SHOWN:
        say(f"These are the worst {_CLASSES_SHOWN} of {len(worst):,} classes. --json has them all.")


def print_levels(levels: "list[LevelScore]") -> None:
    """Print the accuracy at each level, if labels are paths."""
    if levels:
        say()
        rows = ((e.level, percent(e.accuracy, 2), percent_range(e.interval)) for e in levels)
        print_table(["Level", ">Accuracy", "95% interval"], rows)


def _print_drift(drift: "Drift") -> None:
    from textgraph_tui.analysis.drift_tables import TEST_HEADER, class_rows, drift_rows

    if drift.detected is None:  # a warning has said why
        say(f"\n{drift.verdict}")
        return
    size = counted(drift.reference_documents, "held-out document")
    say(f"\n{drift.verdict} The reference is {size}.\n")
    print_table(TEST_HEADER, drift_rows(drift))
    if not drift.detected:
        return
    for title, shares in ("Predicted class", drift.class_shares), ("Label", drift.label_shares):
        if shares and shares.detected:
            say()
            print_table([title, ">Reference", ">Now"], class_rows(shares)[:_ROWS_SHOWN])
    if drift.words:
        say(f"\nWords that have become common: {listing(each.word for each in drift.words)}.")
    say()
    print_table(
        ["Id", ">Novelty", "Predicted", "Most novel texts"],
        (
            (each.id, f"{each.novelty:.4f}", each.predicted, each.text[:120])
            for each in drift.texts[:_ROWS_SHOWN]
        ),
    )


def coverage(
    run: RunName,
    split: ScoredSplit = None,
    label: Annotated[
        str | None,
        typer.Option("--class", metavar="CLASS", help="Show this class's precision and recall."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show accuracy against coverage: what abstaining below each threshold would give."""
    from textgraph_tui.analysis.coverage import coverage_curve

    opened = open_run(run)
    if label is not None:
        _print_class_curve(opened, label, split, as_json)
        return
    curve = coverage_curve(opened, split)
    if not curve.documents:
        raise InputError(
            f"The run {run} has no labelled documents to measure coverage on. Score it on some "
            "with `textgraph evaluate --min-probability`."
        )
    if caveat := opened.caveat(split):
        warn(caveat)
    if as_json:
        print_json(curve.points())
        return
    print_records(
        curve.points(_POINTS_SHOWN),
        {
            ">Threshold": lambda each: f"{each.threshold:.6f}",
            ">Answered": lambda each: f"{each.answered:,}",
            ">Coverage": lambda each: percent(each.coverage),
            ">Accuracy": lambda each: percent(each.accuracy, 2),
        },
    )


def _print_class_curve(opened: "OpenRun", label: str, split: str | None, as_json: bool) -> None:
    from textgraph_tui.analysis.class_coverage import class_curve

    points, caveat = class_curve(opened, label, split)
    if caveat:
        warn(caveat)
    if as_json:
        print_json(points)
        return
    step = -(-len(points) // _POINTS_SHOWN)
    print_records(
        points[::-step][::-1],
        {
            ">Threshold": lambda each: f"{each.threshold:.6g}",
            ">Given": lambda each: f"{each.given:,}",
            ">Of all": lambda each: percent(each.coverage),
            ">Precision": lambda each: percent(each.precision),
            ">Recall": lambda each: percent(each.recall),
        },
    )
