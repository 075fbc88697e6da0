"""The command line. Commands import what they need when they run, so that help is quick."""

import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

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


COMMANDS = (tui,)

# The modules whose COMMANDS serve each step, by the step's heading in --help.
_STEPS = {
    "Use the app": ["."],
    "Prepare data": [".corpora"],
    "Start with few labels, or none": [".labelling"],
    "Train": [".train"],
    "Analyse a run": [".findings", ".documents", ".explain"],
    "Fix and retrain": [".marks"],
    "Put a model to work": [".predict", ".evaluate", ".serve"],
    "Run experiments": [".sweep", ".reproduce"],
    "Export to other tools": [".export"],
}


def _commands(*steps: str) -> Iterator[Callable[..., None]]:
    """Each module is imported only when its turn comes."""
    for step in steps:
        for module in _STEPS[step]:
            yield from import_module(module, __name__).COMMANDS


def _name(command: Callable[..., None]) -> str:
    return command.__name__.replace("_", "-")


class _GroupedHelp(TyperGroup):
    """Typer groups commands only in its Rich help, which is slower and reads text as markup."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for step in _STEPS:
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                for name in map(_name, _commands(step))
            ]
            with formatter.section(step):
                formatter.write_dl(rows)


def build_app(first_argument: str = "") -> typer.Typer:
    """With only the command that is named, if one is: declaring all their flags takes a while."""
    named = next((each for each in _commands(*_STEPS) if _name(each) == first_argument), None)
    app = typer.Typer(cls=_GroupedHelp, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_root)
    for command in [named] if named else _commands(*_STEPS):
        app.command()(with_settings(command))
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
    except (TextgraphError, OSError, MemoryError) as error:
        warn(describe(error), heading="Error")
        sys.exit(getattr(error, "exit_code", 1))


def _is_data_or_run(argument: str) -> bool:
    """A path in place of a command opens the app, unless a command has that name."""
    is_path = on_terminal() and os.path.exists(argument)  # noqa: PTH110 (never raises)
    return is_path and argument not in map(_name, _commands(*_STEPS))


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
