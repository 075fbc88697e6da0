"""The command line. Commands import what they need when they run, so that help is quick."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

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


_GROUPS = (
    corpora,
    labelling,
    training,
    predicting,
    evaluating,
    shipping,
    sweeping,
    reproducing,
    overview,
    finding,
    explaining,
    fixing,
    exporting,
)


def build_app(first_argument: str = "") -> typer.Typer:
    """With only the command that is named, if one is: declaring all their flags takes a while."""
    commands = [tui, *(command for group in _GROUPS for command in group.COMMANDS)]
    named = [each for each in commands if each.__name__.replace("_", "-") == first_argument]
    app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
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
