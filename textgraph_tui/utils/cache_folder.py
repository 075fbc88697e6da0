"""The folder of what can be computed again, and the limit on its size."""

import os
from contextlib import suppress
from pathlib import Path

from textgraph_tui.utils.paths import home
from textgraph_tui.utils.system_memory import bytes_in_variable

CACHE_VARIABLE = "TEXTGRAPH_CACHE_GB"
_DEFAULT_LIMIT = 5e9


def cache_folder() -> Path:
    """The folder. It may not exist, if the home folder is read-only."""
    folder = home() / "cache"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def cache_limit() -> float:
    """The most bytes that the folder may hold."""
    given = bytes_in_variable(CACHE_VARIABLE)
    return _DEFAULT_LIMIT if given is None else given


def mark_used(path: Path) -> None:
    """Put a cached file last in the order of eviction."""
    with suppress(OSError):
        os.utime(path)


def prune_cache() -> None:
    """Keep the most recently used files that fit within the limit, and delete the rest."""
    room, files = cache_limit(), []
    for pattern in ("*.npz", "*.sqlite"):
        for path in cache_folder().glob(pattern):
            with suppress(OSError):  # another process may be pruning too
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        if size <= room:
            room -= size
        else:
            with suppress(OSError):
                path.unlink()
