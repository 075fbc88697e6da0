"""The commands that list runs, show their curves and compare them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.flags import Json, RunName, open_run
from textgraph_tui.cli.output import print_json, print_records, print_table, reporting, say
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing, percent, percent_range

if TYPE_CHECKING:
    from textgraph_tui.runs.record import RunRecord


def runs(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FOLDER]",
            exists=True,
            file_okay=False,
            help="List only this folder's runs, such as a sweep's.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the saved runs, newest first."""
    from textgraph_tui.runs.folders import list_runs, runs_folder

    with reporting() as report:
        found = list_runs(folder, report)
    parent = folder or runs_folder()
    if as_json:
        print_json([record.summary(path) for path, record in found])
    elif found:
        header = ["Run", "Status", "Measure", ">Validation", ">Test", ">95% interval", ">Majority"]
        rows = [_row(path.name if path.parent == parent else path, each) for path, each in found]
        print_table([*header, "Test protocol", "Model", "Corpus"], rows)
    else:
        say(f"There are no runs in {parent}. Make one with: textgraph train pydoc")


def _row(name: str | Path, record: "RunRecord") -> list[object]:
    validation, test = record.validation, record.test
    return [
        name,
        record.status,
        record.measure if record.scores else "",
        percent(validation.headline if validation else None),
        percent(test.headline if test else None),
        percent_range(test.headline_interval if test else None),
        percent(test.headline_baseline if test else None),
        test.protocol if test else "",
        record.request.model,
        record.corpus,
    ]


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
    elif learners or (history.learners and not history.has_curves):
        rows = [
            (each.learner, percent(each.accuracy_alone), percent(each.accuracy))
            for each in history.learners
        ]
        print_table(["Base learner", ">Accuracy alone", ">Of the blend so far"], rows)
    else:
        best = None if history.best is None else history.epochs[history.best]
        print_records(
            history.epochs,
            {
                "Stage": lambda each: each.stage,
                ">Epoch": lambda each: each.epoch,
                ">Loss": lambda each: _loss(each.train_loss),
                ">Accuracy": lambda each: percent(each.train_accuracy),
                ">Validation loss": lambda each: _loss(each.validation_loss),
                ">Validation accuracy": lambda each: percent(each.validation_accuracy),
                "": lambda each: "best" if each is best else "",
            },
        )


def _loss(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}"


def compare(
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN...", help="Two or more runs on one corpus.")
    ],
    as_json: Json = False,
) -> None:
    """Compare each run with the first, by a paired test."""
    from textgraph_tui.analysis.compare import compare

    if len(runs) < 2:
        raise InputError("One run has nothing to be compared with. Give two or more.")
    first, *others = map(open_run, runs)
    comparisons = [compare(first, other) for other in others]
    if as_json:
        print_json(comparisons)
        return
    for each in comparisons:
        if each is not comparisons[0]:
            say()
        say(f"On {each.documents:,} {each.split} documents, with 95% intervals:")
        alone = {"first": each.first.right_alone, "second": each.second.right_alone}
        counts = ("Only it is right", *map(len, alone.values()))
        print_table(["", "First", "Second"], [*each.rows(), counts])
        say("\n".join([each.conclusion, *each.notes]))
        for name, ids in alone.items():
            if ids:
                say(f"Only the {name} is right on: {listing(ids)}")
