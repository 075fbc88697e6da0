"""Disk caches of what is slow to compute: named arrays, and one value for each text.

Both are keyed by hashes, so they hold no text. They share a folder, and a limit on its size.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.events import Listener, Notice, Progress
from textgraph_tui.utils.arrays import checksum_of
from textgraph_tui.utils.files import atomic_write, prepare_to_extend
from textgraph_tui.utils.paths import home
from textgraph_tui.utils.system_memory import bytes_in_variable

CACHE_VARIABLE = "TEXTGRAPH_CACHE_GB"
_DEFAULT_LIMIT = 5e9

# Raise it when anything that is cached would be made differently.
_VERSION = 1
_CHECKSUM = "cache-checksum"
# The variable by which a sweep tells its runs where to keep their graphs.
SHARED_GRAPHS = "TEXTGRAPH_SHARED_GRAPHS"

_SECONDS_TO_WAIT_FOR_LOCK = 60
_CHECKSUM_BYTES = 4
_ERRORS = (OSError, sqlite3.Error, UnicodeDecodeError)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def cache_folder() -> Path:
    """The cache's folder, which is created unless the home folder is read-only."""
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


def cached_arrays(
    kind: str,
    inputs: Iterable[bytes | str],
    make: Callable[[], dict[str, NDArray[Any]]],
    folder: Path | None = None,
) -> dict[str, NDArray[Any]]:
    """The arrays that `make` returns, from the cache if it has them intact for these inputs."""
    digest = hashlib.sha256()
    for part in inputs:
        encoded = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(hashlib.sha256(encoded).digest())
    path = (folder or cache_folder()) / f"{kind}-{_VERSION}-{digest.hexdigest()[:32]}.npz"
    # NumPy and zipfile raise a dozen kinds of error for a damaged file, and none for some damage.
    with suppress(Exception), path.open("rb") as file:
        arrays = dict(np.load(file))
        if arrays.pop(_CHECKSUM) == _checksum(path.name, arrays):
            mark_used(path)
            return arrays
    arrays = make()
    with suppress(OSError), atomic_write(path) as written:
        checksum = {_CHECKSUM: np.array(_checksum(path.name, arrays))}
        np.savez(written, allow_pickle=False, **arrays, **checksum)
    if folder is None:
        prune_cache()
    return arrays


def _checksum(file_name: str, arrays: dict[str, NDArray[Any]]) -> str:
    return f"{file_name} {checksum_of(arrays)}"


def cached_by_text(
    name: str,
    texts: Sequence[str],
    compute: Callable[[list[str]], list[bytes]],
    *,
    batch_size: int,
    task: str,
    report: Listener,
) -> list[bytes]:
    """Each text's value, computing only those that the cache lacks.

    Every batch is stored as it ends, so an interrupted job loses little. A cache that is damaged,
    or cannot be read or written, costs only time.

    Args:
        name: The cache's file name. It must identify everything that `compute` depends on.
        texts: They may repeat.
        compute: Gives the values of a batch of distinct texts, which are of similar length.
        batch_size: The most texts in a batch.
        task: What progress events call the work.
        report: Receives progress, and a notice if the values cannot be stored.
    """
    keys = [hashlib.sha256(text.encode(errors="surrogatepass")).digest() for text in texts]
    text_of = dict(zip(keys, texts, strict=True))
    path = cache_folder() / f"{name}.sqlite"
    values = _load(path, text_of)
    missing = sorted((key for key in text_of if key not in values), key=lambda k: -len(text_of[k]))
    is_writable = True
    for start in range(0, len(missing), batch_size):
        report(Progress(task, start / len(missing)))
        batch = missing[start : start + batch_size]
        computed = dict(zip(batch, compute([text_of[key] for key in batch]), strict=True))
        values |= computed
        is_writable = is_writable and _store(path, computed, report)
    if missing:
        prune_cache()
    return [values[key] for key in keys]


def _load(path: Path, keys: Iterable[bytes]) -> dict[bytes, bytes]:
    """The values that are there and intact. SQLite itself does not check them."""
    values: dict[bytes, bytes] = {}
    with suppress(*_ERRORS), _opened(path) as cache:
        for key in keys:
            query = "SELECT CAST(value AS BLOB) FROM entries WHERE key = ? AND value NOT NULL"
            for (entry,) in cache.execute(query, [key]):
                if entry == _entry(key, value := entry[_CHECKSUM_BYTES:]):
                    values[key] = value
        mark_used(path)
    return values


def _store(path: Path, values: dict[bytes, bytes], report: Listener) -> bool:
    """Add the values, and return whether more can be added."""
    entries = ((key, _entry(key, value)) for key, value in values.items())
    try:
        with _opened(path) as cache, cache:
            cache.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries)
        return path.stat().st_size <= cache_limit()
    except _ERRORS as error:
        if _is_damage(error) and not path.exists():
            return True  # the next batch begins a new one
        report(
            Notice(
                f"The cache {path.name} cannot be written ({error}), so this work will be "
                "repeated next time. Delete it, or set TEXTGRAPH_HOME to a folder you can write to."
            )
        )
        return False


def _entry(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(_CHECKSUM_BYTES) + value


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to the cache. The file is deleted if it proves to be damaged."""
    prepare_to_extend(path)  # SQLite gives its journal the same mode
    try:
        with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_LOCK)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)")
            yield cache
    except _ERRORS as error:
        if _is_damage(error):
            path.unlink(missing_ok=True)
        raise


def _is_damage(error: Exception) -> bool:
    # SQLite's message about a damaged schema quotes it, and then may not be UTF-8.
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, UnicodeDecodeError) or primary_code in _DAMAGED
