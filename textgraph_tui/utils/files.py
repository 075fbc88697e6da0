"""Atomic writes, and checks of where output may go."""

import json
import os
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from textgraph_tui.errors import InputError
from textgraph_tui.utils.permissions import restricted

_PARTIAL = ".textgraph-*.partial"
_SECONDS_UNTIL_ABANDONED = 24 * 3600


def check_writable(path: Path) -> None:
    """Refuse, before any long work, a place where a file cannot be written."""
    if path.exists():
        if not path.is_file():
            raise InputError(f"{path} is not an ordinary file. Give a file's name to write to.")
        if not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Write to another name.")
    _check_parent(path)


def check_new_folder(path: Path, *, leftovers: Collection[str] = ()) -> None:
    """Refuse, before any long work, a folder that is not empty or cannot be written."""
    if path.exists() and not (
        path.is_dir()
        and all(each.name in leftovers or each.match(_PARTIAL) for each in path.iterdir())
    ):
        raise InputError(
            f"{path} already exists, and a folder is never replaced. "
            "Give -o a new name, or delete that first."
        )
    _check_parent(path / "file")


def _check_parent(path: Path) -> None:
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder} is not a folder that you can write to. Choose another place.")


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is complete and on disk.

    It is private until then, and afterwards no more readable than any input, or than `path` was.
    """
    with atomic_path(path) as partial, open(partial, "xb", opener=_open_private) as file:
        yield file


def prepare_to_extend(path: Path) -> None:
    """Make a file that is written in place exist, and be no more readable than any input."""
    with suppress(PermissionError):  # it is another user's
        path.touch(restricted(0o666, path.parent.stat().st_gid))
        status = path.stat()
        if (mode := restricted(status.st_mode, status.st_gid)) != stat.S_IMODE(status.st_mode):
            path.chmod(mode)


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def start_writeback(file: BinaryIO, count: int) -> None:
    """Start writing the last `count` bytes to the disk, so that `fsync` waits less."""
    # Linux takes this advice so, and leaves in its cache the pages that are not yet written.
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(file.fileno(), file.tell() - count, count, os.POSIX_FADV_DONTNEED)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Make a folder that appears at `path` only once it is complete.

    It replaces only an empty one.
    """
    check_new_folder(path)
    if path.exists() and path.samefile("."):
        raise InputError("The working folder cannot be replaced. Give -o a new name.")
    with atomic_path(path) as partial:
        partial.mkdir()
        yield partial


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` if all goes well."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(target.parent)
    partial = target.with_name(_PARTIAL.replace("*", secrets.token_hex(6)))
    try:
        mode = _usual_mode(target, partial)
        yield partial
        if partial.is_file():  # only now, since a stream's inputs are opened as it is written
            with suppress(PermissionError):  # FAT has no modes
                partial.chmod(restricted(mode, partial.stat().st_gid))
        _flush_to_disk(partial)
        if sys.platform == "win32" and partial.is_dir() and target.is_dir():
            target.rmdir()  # Windows renames nothing over a folder, even an empty one
        partial.replace(target)
    except OSError as error:
        if error.filename is None or partial.name in str(error.filename):
            error.filename = str(path)  # the name that the user knows
        raise
    finally:
        _remove(partial)


def _usual_mode(path: Path, unused: Path) -> int:
    """The mode that the file has, or else the one that a new file gets in its folder."""
    if path.exists():
        return path.stat().st_mode
    unused.touch()
    mode = unused.stat().st_mode
    unused.unlink()
    return mode


def _flush_to_disk(path: Path) -> None:
    # Windows cannot open a folder, and flushes only what is open for writing.
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _clear_abandoned(folder: Path) -> None:
    """Delete the partial files of killed processes. A recent one may still be being written."""
    for partial in folder.glob(_PARTIAL):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
                _remove(partial)


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def json_bytes(value: object, *, indent: int | None = 2) -> bytes:
    return json.dumps(value, indent=indent, allow_nan=False).encode() + b"\n"


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def write_json(path: Path, value: object, *, indent: int | None = 2) -> None:
    write_bytes(path, json_bytes(value, indent=indent))
