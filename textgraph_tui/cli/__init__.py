"""The command line. Commands import what they need when they run, so that help is quick."""

import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from textgraph_tui.cli import (
    corpora,
    evaluating,
    explaining,
    exporting,
    finding,
    fixing,
    labelling,
    overview,
    predicting,
    reproducing,
    shipping,
    sweeping,
    training,
)
from textgraph_tui.cli.flags import with_settings
from textgraph_tui.cli.output import discard, on_terminal, warn
from textgraph_tui.errors import InputError, TextgraphError, describe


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


# By the step that they serve, which is their heading in --help.
_STEPS: dict[str, tuple[Callable[..., None], ...]] = {
    "Use the app": (tui,),
    "Prepare data": corpora.COMMANDS,
    "Start with few labels, or none": labelling.COMMANDS,
    "Train": training.COMMANDS,
    "Analyse a run": (*overview.COMMANDS, *finding.COMMANDS, *explaining.COMMANDS),
    "Fix and retrain": fixing.COMMANDS,
    "Put a model to work": (*predicting.COMMANDS, *evaluating.COMMANDS, *shipping.COMMANDS),
    "Run experiments": (*sweeping.COMMANDS, *reproducing.COMMANDS),
    "Export to other tools": exporting.COMMANDS,
}


def _name(command: Callable[..., None]) -> str:
    return command.__name__.replace("_", "-")


class _GroupedHelp(TyperGroup):
    """Typer groups commands only in its Rich help, which is slower and reads text as markup."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, commands in _STEPS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                for name in map(_name, commands)
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


def build_app(first_argument: str = "") -> typer.Typer:
    """With only the command that is named, if one is: declaring all their flags takes a while."""
    commands = [command for step in _STEPS.values() for command in step]
    named = [each for each in commands if _name(each) == first_argument]
    app = typer.Typer(cls=_GroupedHelp, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_root)
    for command in named or commands:
        app.command()(with_settings(command))
    return app


def main() -> None:
    _fill_closed_streams()
    # Being told to end is then the same as Ctrl-C: a run keeps its best weights.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a letter
    try:
        try:
            build_app(*sys.argv[1:2])(prog_name="textgraph")
        finally:
            _flush_results()
    except BrokenPipeError:
        sys.exit(1)  # the reader has had enough, and wants no message
    except (TextgraphError, OSError, MemoryError) as error:
        warn(describe(error), heading="Error")
        sys.exit(getattr(error, "exit_code", 1))


def _fill_closed_streams() -> None:
    """Else a file that we open takes a closed stream's number, and gets what is printed to it."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, errors="replace"))


def _flush_results() -> None:
    """Left to the interpreter's exit, a failure here would end in a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        discard(sys.stdout)
        raise
