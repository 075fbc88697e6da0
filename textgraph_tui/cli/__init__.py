"""The command line. Commands import what they need when they run, so that help is quick."""

import io
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from textgraph_tui.cli.flags import with_settings
from textgraph_tui.cli.output import discard, on_terminal, warn
from textgraph_tui.errors import InputError, TextgraphError, describe
from textgraph_tui.utils.permissions import forget_inputs


def tui(
    target: Annotated[
        str | None, typer.Argument(metavar="[DATA or RUN]", help="What to open first.")
    ] = None,
) -> None:
    """Open the terminal app."""
    if not on_terminal():
        raise InputError("The app needs a terminal. In a script, use the other commands.")
    from textgraph_tui.tui.app import run_app

    raise typer.Exit(run_app(target))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"textgraph {version('textgraph')}")
        raise typer.Exit


def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Classify text with graphs. With no command, open the terminal app."""
    if context.invoked_subcommand is None:
        if on_terminal():
            tui()
        else:
            print(context.get_help())


# Under each heading of --help: the modules, each with the commands whose functions it has.
_SECTIONS = {
    "Use the app": {"": "tui"},
    "Prepare data": {"corpora": "datasets fetch check build-graph"},
    "Start with few labels, or none": {
        "topics": "topics",
        "labelling": "suggest label answer",
        "llm_label": "llm-label",
    },
    "Train": {"train": "models train stop", "runs": "runs"},
    "Analyse a run": {
        "findings": "findings",
        "documents": "errors documents",
        "classes": "classes class-profile",
        "slices": "slices",
        "map": "map",
        "runs": "curves compare",
        "explain": "inspect explain word",
    },
    "Fix and retrain": {
        "suspects": "suspects",
        "marks": "mark merge-classes ignore",
        "train": "retrain",
        "export": "export-corpus",
    },
    "Put a model to work": {
        "predict": "predict",
        "evaluate": "evaluate coverage",
        "export": "export-model",
        "serve": "serve",
    },
    "Run experiments": {"sweep": "sweep", "reproduce": "reproduce"},
    "Export to other tools": {"export": "export-graph export-run"},
}
_MODULES = {
    name: module
    for section in _SECTIONS.values()
    for module, names in section.items()
    for name in names.split()
}


class _CommandsInSections(TyperGroup):
    """Lists commands under headings. Typer's own way needs Rich, which is slow and reads markup."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(len(name) for name in self.commands)
        for heading, section in _SECTIONS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                for names in section.values()
                for name in names.split()
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


class _FlagsInSections(TyperCommand):
    """Lists a command's flags under the headings of their groups."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if row := parameter.get_help_record(ctx):
                heading = getattr(parameter, "rich_help_panel", None) or usual
                sections.setdefault(heading, []).append(row)
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def build_app(first_argument: str = "") -> typer.Typer:
    """Build the command line. If a command is named, no other is declared, to save time."""
    app = typer.Typer(
        cls=_CommandsInSections, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(invoke_without_command=True)(_root)
    for name in [first_argument] if first_argument in _MODULES else _MODULES:
        module = import_module(f".{_MODULES[name]}", __name__)
        command = getattr(module, name.replace("-", "_"))
        app.command(cls=_FlagsInSections)(with_settings(command))
    return app


def main() -> None:
    _fill_closed_streams()
    forget_inputs()  # a host process may run one command after another
    # Being told to end is then the same as Ctrl-C: a run keeps its best weights.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a letter
    if len(sys.argv) == 2 and _is_data_or_run(sys.argv[1]):
        sys.argv.insert(1, "tui")
    try:
        try:
            build_app(*sys.argv[1:2])(prog_name="textgraph")
        finally:
            _flush_results()
    except BrokenPipeError:
        sys.exit(1)  # the reader has had enough, and wants no message
    except (TextgraphError, OSError, MemoryError, ModuleNotFoundError) as error:
        warn(describe(error), heading="Error")
        sys.exit(getattr(error, "exit_code", 1))


def _is_data_or_run(argument: str) -> bool:
    """Whether an argument is a path for the app to open, and no command's name."""
    is_path = on_terminal() and os.path.exists(argument)  # noqa: PTH110 (never raises)
    return is_path and argument not in _MODULES


def _fill_closed_streams() -> None:
    """Open the null device for closed streams, or one of our files would take their place."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, errors="replace"))


def _flush_results() -> None:
    """Flush standard output, since a failure at the interpreter's exit would be a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        discard(sys.stdout)
        raise
