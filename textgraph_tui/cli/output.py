"""Results on standard output; progress and warnings on standard error.

Users' text never goes through Rich as a string, which would read it as markup.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TextIO, TypeVar

from textgraph_tui.events import EpochEnded, Event, Listener, Notice, Progress, StageStarted
from textgraph_tui.utils.display import one_line, percent, printable
from textgraph_tui.utils.progress_file import write_progress

T = TypeVar("T")

# An underscore inside a word is not markup.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")


def on_terminal() -> bool:
    """Whether the app can be shown."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def print_json(value: object) -> None:
    print(json.dumps(value, default=asdict, allow_nan=False))


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str, heading: str = "Warning") -> None:
    """Print to standard error. If nobody reads that any more, the job still goes on."""
    try:
        print(f"{heading}: {printable(text)}", file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Point a broken stream at the null device, so that later writes and the exit succeed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. A title that starts with > aligns right. Only the last is cut."""
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console

    table = [[title.removeprefix(">") for title in header]]
    table += ([one_line(str(cell), 1000) for cell in row] for row in rows)
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    if sys.stdout.isatty():
        widths[-1] = min(widths[-1], max(24, Console().width - sum(widths[:-1]) - 2 * len(widths)))

    def fitted(cell: str, title: str, width: int) -> str:
        if cell_len(cell) > width:
            return set_cell_size(cell, width - 1) + "…"
        padding = " " * (width - cell_len(cell))
        return padding + cell if title.startswith(">") else cell + padding

    for row in table:
        print("  ".join(map(fitted, row, header, widths)).rstrip())


def print_records(records: Iterable[T], columns: Mapping[str, Callable[[T], object]]) -> None:
    """Print a table with a row for each record, from each column's title and its cell."""
    print_table(list(columns), ([cell(each) for cell in columns.values()] for each in records))


def print_markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print what `print_table` takes as a Markdown table."""

    def line(cells: Iterable[object]) -> None:
        escaped = (_MARKDOWN.sub(r"\\\g<0>", one_line(str(cell), 1000)) for cell in cells)
        print("| " + " | ".join(escaped) + " |")

    line(title.removeprefix(">") for title in header)
    print("|" + "".join("---:|" if title.startswith(">") else "---|" for title in header))
    for row in rows:
        line(row)


@contextmanager
def reporting() -> Iterator[Listener]:
    """Yield a listener that prints warnings and, on a terminal, a progress bar."""
    if not sys.stderr.isatty():
        yield _report_off_terminal
        return

    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bars

    columns = (BarColumn(14), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Bars(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:
        bar = bars.add_task("Starting", total=None)

        def show(event: Event) -> None:
            match event:
                case Notice(text):
                    bars.console.out(f"Warning: {printable(text)}", highlight=False)
                case Progress(task, fraction):
                    bars.update(bar, description=one_line(task), completed=fraction or 0)
                    bars.tasks[0].total = None if fraction is None else 1
                case StageStarted(stage, max_epochs):
                    bars.update(bar, description=stage.capitalize(), completed=0, total=max_epochs)
                case EpochEnded():
                    description = (
                        f"Epoch {event.epoch} (best {event.best_epoch}): "
                        f"loss {event.train_loss:.3f}, "
                        f"validation {percent(event.validation_accuracy)}"
                    )
                    bars.update(bar, description=description, completed=event.epoch)

        yield show


def _report_off_terminal(event: Event) -> None:
    warn_of_notice(event)
    if isinstance(event, Progress):
        write_progress(event)


def warn_of_notice(event: Event) -> None:
    if isinstance(event, Notice):
        warn(event.text)
