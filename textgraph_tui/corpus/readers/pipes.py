"""Standard input and named pipes, as files."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from textgraph_tui.config.settings import STANDARD_INPUT
from textgraph_tui.errors import InputError
from textgraph_tui.utils.paths import user_path


@contextmanager
def on_disk(name: str) -> Iterator[Path]:
    """Readers go through a file more than once, so a pipe's content is set down first."""
    is_standard, path = name == STANDARD_INPUT, user_path(name)
    if not is_standard and (path.is_file() or path.is_dir()):
        yield path
        return
    if not (is_standard or path.is_fifo()):
        raise InputError(f"There is no file {name}. Give a file's path, or - for standard input.")
    with (
        nullcontext(sys.stdin.buffer) if is_standard else path.open("rb") as pipe,
        # Windows would not let a reader open a NamedTemporaryFile.
        tempfile.TemporaryDirectory(prefix="textgraph-", ignore_cleanup_errors=True) as folder,
    ):
        copy = Path(folder, "pipe" + "".join(path.suffixes))
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield copy


def title_of(name: str) -> str:
    return "Standard input" if name == STANDARD_INPUT else name
