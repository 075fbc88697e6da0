"""Locks between processes, which the system releases however their holder ends.

The library is portalocker because probing needs a shared lock, which filelock's native locks lack.
"""

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SECONDS_BETWEEN_TRIES = 0.02


def lock_path(path: Path) -> Path:
    """What is locked for `path`: itself, but Windows opens no folder and reads no locked file."""
    if sys.platform == "win32":
        return path / ".lock" if path.is_dir() else path.with_name(f"{path.name}.lock")
    return path


@contextmanager
def locked(path: Path, timeout: float = math.inf) -> Iterator[None]:
    """Hold an exclusive lock on a folder, or on a file, which is created if it is missing.

    Raises BlockingIOError if another holder still has it after `timeout` seconds.
    """
    target, deadline = lock_path(path), time.monotonic() + timeout
    # NFS grants an exclusive lock only on a file that is open for writing.
    with _opened(target, os.O_RDONLY if target.is_dir() else os.O_RDWR | os.O_CREAT) as descriptor:
        while not _try_lock(descriptor, path, shared=False):
            if time.monotonic() > deadline:
                raise BlockingIOError
            time.sleep(_SECONDS_BETWEEN_TRIES)
        yield


def is_locked(path: Path) -> bool:
    """Whether `path` has a holder. The probe is shared, so that no other probe passes for one."""
    try:
        with _opened(lock_path(path), os.O_RDONLY) as descriptor:
            return not _try_lock(descriptor, path, shared=True)
    except OSError:
        return False


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, path: Path, *, shared: bool) -> bool:
    import portalocker

    kind = portalocker.LOCK_SH if shared else portalocker.LOCK_EX
    try:
        portalocker.lock(descriptor, kind | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return False
    except portalocker.LockException as error:
        raise OSError(None, f"It cannot be locked ({error.strerror})", str(path)) from error
    return True
