"""A command's progress, in a file that the process which started it can follow."""

import json
import os
from contextlib import suppress
from pathlib import Path

from textgraph_tui.events import Progress

VARIABLE = "TEXTGRAPH_PROGRESS_FILE"


def write_progress(progress: Progress) -> None:
    """Replace the file's content, if the environment names a file."""
    if path := os.environ.get(VARIABLE):
        fraction = None if progress.fraction is None else float(progress.fraction)
        with suppress(OSError):  # its reader has gone, which is no reason to stop
            Path(path).write_text(json.dumps([progress.task, fraction]), "utf-8")


def read_progress(path: Path) -> Progress | None:
    """The latest progress, or None if there is none yet or it is being written."""
    try:
        return Progress(*json.loads(path.read_text("utf-8")))
    except (OSError, ValueError):
        return None
