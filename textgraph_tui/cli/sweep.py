"""The command that searches over models and settings."""

import shlex
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textgraph_tui.cli.flags import Data, Json, Only, ReportOnly, Seeds, items, key_and_value
from textgraph_tui.cli.output import print_json, print_records, print_table, reporting, say, warn
from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    FILE_SETTINGS,
    ClusterSettings,
    ComputeSettings,
    EncoderSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
    SupervisionSettings,
    VectorSettings,
)
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import duration, percent, percent_range, quoted

if TYPE_CHECKING:
    from textgraph_tui.experiments.sweep import Standing, ValidationCurves

_NAMES_IN_A_FILE = {"model": "models", "set": "assignments", "json": "as_json"}
_PATHS = {"data", "output", "plot_file", "classes", "links", *FILE_SETTINGS}


def _read_defaults(context: typer.Context, path: Path | None) -> Path | None:
    """Take defaults from a TOML file whose keys are flags' names. A flag that is given wins."""
    import tomllib

    from textgraph_tui.corpus.known.manifests import known_corpora
    from textgraph_tui.utils.paths import user_path

    if path is None:
        return None
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error
    parameters = {str(each.name): each for each in context.command.params}
    defaults: dict[str, Any] = {}
    for key, value in table.items():
        name = _NAMES_IN_A_FILE.get(key, key.replace("-", "_"))
        if name not in parameters:
            known = "data, model, set, seeds and window"
            raise InputError(
                f"{path} has the key {quoted(key)}. Use flags' names, such as {known}."
            )
        if isinstance(value, dict):
            value = [f"{setting}={each}" for setting in value for each in _listed(value[setting])]
        if isinstance(value, list) and not parameters[name].multiple:
            raise InputError(f"{path} gives {key} several values, and a sweep can take only one.")
        defaults[name] = _listed(value) if parameters[name].multiple else str(value)
    for name in _PATHS & defaults.keys():
        if name != "data" or defaults[name].lower() not in known_corpora():
            defaults[name] = str(path.parent / user_path(defaults[name]))
    context.default_map = defaults
    return path


def _listed(value: object) -> list[str]:
    return list(map(str, value if isinstance(value, list) else [value]))


def _axes(assignments: list[str] | None) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = defaultdict(list)
    for key, values in map(key_and_value, assignments or []):
        axes[key] += items([values]) or [""]
    return axes


def sweep(
    context: typer.Context,
    data: Data,
    *,
    file: Annotated[
        Path | None,
        typer.Option(
            "--file",
            exists=True,
            dir_okay=False,
            is_eager=True,
            callback=_read_defaults,
            help="A TOML file that gives DATA and flags.",
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", help=f"Default: {DEFAULT_MODEL}."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUES", help="For the models that have this setting."),
    ] = None,
    random: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Try this many at random, not the grid.")
    ] = None,
    seeds: Seeds = 1,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="Default: among your other runs."),
    ] = None,
    report_only: ReportOnly = False,
    plot: Annotated[
        str | None, typer.Option(metavar="SETTING", help="Plot validation against this setting.")
    ] = None,
    plot_file: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also draw that as .svg, .png or .pdf.")
    ] = None,
    graph: Annotated[dict[str, list[str]], GraphSettings],
    labels: Annotated[
        dict[str, list[str]], ProtocolSettings, Only({"label_share", "labels_per_class"})
    ],
    words: VectorSettings,
    encoder: EncoderSettings,
    supervision: SupervisionSettings,
    protocol: ProtocolSettings,
    reading: ReadSettings,
    compute: ComputeSettings,
    cluster: ClusterSettings,
    as_json: Json = False,
) -> None:
    """Try models and settings, and rank them by validation.

    --model, --set, --label-share, --labels-per-class and the graph's flags take several values:
    --window 5,20. With --random they also take ranges: --set dropout=0.2..0.7. The same command
    resumes from where it was stopped.
    """
    from textgraph_tui.experiments.sweep import Space, Sweep, validation_curves

    settings = _axes((context.default_map or {}).get("assignments")) | _axes(assignments)
    common = TrainRequest.of(data, reading, protocol, compute, words, encoder, supervision)
    space = Space.of(common, items(models), graph, settings, labels)
    plot = _plotted_setting(plot, plot_file, space.varied)
    search = Sweep(space, random, seeds, output)
    if not report_only:
        with reporting() as report:
            search.run(cluster, report)
    standings = search.standings()
    if as_json:
        print_json(standings)
    else:
        _print_standings(standings, search.folder)
    if plot and (curves := validation_curves(search.by_candidate(), plot, is_grid=not random)):
        if not as_json:
            _print_curves(curves)
        if plot_file:
            with reporting() as report:
                curves.save(plot_file, Path(space.common.data).name, report)
    elif plot:
        warn("No trial has a validation score, so there is nothing to plot.")
    if not (report_only or standings[0].runs):
        raise typer.Exit(1)


def _plotted_setting(typed: str | None, path: Path | None, varied: list[str]) -> str | None:
    from textgraph_tui.experiments.sweep import check_varied
    from textgraph_tui.utils.figures import check_figure_path

    if typed is None:
        if path:
            raise InputError("--plot-file needs --plot, with the setting for the x axis.")
        return None
    check_varied(setting := typed.replace("-", "_"), varied)
    if path:
        check_figure_path(path)
    return setting


def _print_curves(curves: "ValidationCurves") -> None:
    say()
    print_table(
        ["Model", f">{curves.setting}", ">Validation", "Mean ± spread"],
        ((name, point.value, percent(point.mean, 2), line) for name, point, line in curves.rows()),
    )


def _outcome(standing: "Standing") -> str:
    if standing.runs:
        return percent(standing.validation, 2)
    return "failed" if standing.failure else "not run"


def _print_standings(standings: "list[Standing]", folder: Path) -> None:
    print_records(
        standings,
        {
            ">Validation": _outcome,
            ">Spread": lambda each: "" if each.spread is None else f"±{100 * each.spread:.2f}",
            ">Seeds": lambda each: len(each.seeds),
            ">Time": lambda each: "" if each.seconds is None else duration(each.seconds),
            "Model": lambda each: each.model,
            "Settings": lambda each: each.settings,
        },
    )
    best = standings[0]
    if best.validation is not None:
        tested = "" if best.test is None else f" has {percent(best.test, 2)} on test"
        if best.test_interval:
            tested += f" (95% interval {percent_range(best.test_interval)})"
        say(f"\nBy {best.measure}, the best{tested}:\n  {best.command}")
        say(f"Look into them with: textgraph tui {shlex.quote(str(folder))}")
    elif best.runs:
        warn("The corpus has no validation documents, so these are not ranked.")
