"""Writing a Matplotlib figure to a file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice
from textgraph_tui.utils.display import one_line
from textgraph_tui.utils.files import atomic_write
from textgraph_tui.utils.optional_imports import optional

SUFFIXES = (".png", ".svg", ".pdf")

_PURPOSE = "Drawing a picture"
# A label such as $5-$10 is no formula, and an SVG's text is left for its viewer's fonts.
_STYLE = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}


def check_figure_path(path: Path) -> None:
    """Raise InputError, before any long work, if no figure could be written there."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} must end in {' or '.join(SUFFIXES)}, to say what to write.")
    optional("matplotlib", _PURPOSE)


@contextmanager
def figure_file(
    path: Path, title: str, size: tuple[float, float], report: Listener
) -> Iterator[Any]:
    """A figure of this size in inches, which is saved to `path` as the block ends."""
    kind = path.suffix.lower()[1:]
    with (
        optional("matplotlib", _PURPOSE).rc_context(_STYLE),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        figure = optional("matplotlib.figure", _PURPOSE).Figure(size, dpi=150, layout="constrained")
        figure.suptitle(one_line(title, 80))
        yield figure
        with atomic_write(path) as file:
            figure.savefig(file, format=kind)
    if kind != "svg" and any("Glyph" in str(each.message) for each in caught):
        report(Notice("The picture's font lacks some of the labels' letters. Write an .svg file."))
