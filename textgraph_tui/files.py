"""Where textgraph keeps things, and writing that is whole or not at all."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from textgraph_tui.errors import InputError


def user_path(typed: str | Path) -> Path:
    # Path.expanduser raises for a name such as Excel's ~$book.csv, where this leaves it alone.
    return Path(os.path.expanduser(typed))  # noqa: PTH111


def home() -> Path:
    chosen = os.environ.get("TEXTGRAPH_HOME")
    return user_path(chosen) if chosen else platformdirs.user_data_path("textgraph")


def cache_folder() -> Path:
    """For what can be made again."""
    folder = home() / "cache"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check_output(path: Path, *, source: Path | None = None) -> None:
    """Refuse, before any long work, a place where a file cannot or must not be written."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Give a file's name to write to.")
    if source and source.exists() and path.exists() and path.samefile(source):
        raise InputError(f"{path} is the input file. Write to another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder} is not a folder that you can write to. Choose another place.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is complete and on disk."""
    with stand_in(path) as partial, partial.open("xb") as file:
        yield file


@contextmanager
def stand_in(path: Path) -> Iterator[Path]:
    """The same, for a library that writes to a name."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object, *, indent: int | None = 2) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=indent, allow_nan=False).encode() + b"\n")
