"""A disk cache of one value per text. It is keyed by the text's hash, and holds no text."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from textgraph_tui.events import Notice, Progress, Report
from textgraph_tui.utils.paths import cache_folder

_SECONDS_TO_WAIT_FOR_LOCK = 60


def cached_by_text(
    name: str,
    texts: Sequence[str],
    compute: Callable[[list[str]], list[bytes]],
    *,
    batch_size: int,
    task: str,
    report: Report,
) -> list[bytes]:
    """Each text's value, computing only those that the cache lacks.

    Every batch is stored as it ends, so an interrupted job loses little. A cache that cannot be
    read or written costs only time.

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
    values: dict[bytes, bytes] = {}
    with suppress(OSError, sqlite3.Error), closing(_connect(name)) as cache:
        for key in text_of:
            values.update(cache.execute("SELECT key, value FROM entries WHERE key = ?", [key]))
    missing = sorted((key for key in text_of if key not in values), key=lambda k: -len(text_of[k]))
    is_writable = True
    for start in range(0, len(missing), batch_size):
        report(Progress(task, start / len(missing)))
        batch = missing[start : start + batch_size]
        computed = dict(zip(batch, compute([text_of[key] for key in batch]), strict=True))
        values |= computed
        is_writable = is_writable and _store(name, computed, report)
    return [values[key] for key in keys]


def _store(name: str, values: dict[bytes, bytes], report: Report) -> bool:
    try:
        with closing(_connect(name)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)")
            cache.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", values.items())
    except (OSError, sqlite3.Error) as error:
        report(
            Notice(
                f"The cache {name}.sqlite cannot be written ({error}), so this work will be "
                "repeated next time. Delete it, or set TEXTGRAPH_HOME to a folder you can write to."
            )
        )
        return False
    return True


def _connect(name: str) -> sqlite3.Connection:
    return sqlite3.connect(cache_folder() / f"{name}.sqlite", timeout=_SECONDS_TO_WAIT_FOR_LOCK)
