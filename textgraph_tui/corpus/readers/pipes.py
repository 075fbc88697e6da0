"""Standard input, named pipes and archives, as files on disk."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from textgraph_tui.config.settings import STANDARD_INPUT
from textgraph_tui.corpus.readers.archives import is_archive, unpack
from textgraph_tui.corpus.readers.compression import SUFFIXES, inner_name, open_bytes
from textgraph_tui.corpus.readers.formats import needs_seeking
from textgraph_tui.errors import InputError
from textgraph_tui.utils.paths import user_path
from textgraph_tui.utils.permissions import note_input


@contextmanager
def on_disk(name: str) -> Iterator[Path]:
    """Yield a path that can be read more than once, which may be a temporary copy."""
    is_standard, path = name == STANDARD_INPUT, user_path(name)
    note_input(0 if is_standard else path)
    is_packed = is_archive(path) or (path.suffix.lower() in SUFFIXES and needs_seeking(path))
    if not is_standard and (path.is_dir() or (path.is_file() and not is_packed)):
        yield path
        return
    if not (is_standard or path.is_fifo() or path.is_file()):
        raise InputError(f"There is no file {name}. Give a file's path, or - for standard input.")
    # Windows would not let a reader open a NamedTemporaryFile.
    with tempfile.TemporaryDirectory(prefix="textgraph-", ignore_cleanup_errors=True) as folder:
        if is_archive(path):
            # A folder within, since the temporary one would pass for a private input.
            (inside := Path(folder, "unpacked")).mkdir()
            yield unpack(path, inside, name)
            return
        copy = Path(folder, "copy" + "".join(inner_name(path).suffixes))
        with (
            nullcontext(sys.stdin.buffer) if is_standard else open_bytes(path) as content,
            copy.open("wb") as file,
        ):
            shutil.copyfileobj(content, file)
        yield copy


def title_of(name: str) -> str:
    """How messages name an input."""
    return "Standard input" if name == STANDARD_INPUT else name
