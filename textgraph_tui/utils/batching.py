"""Grouping a stream's items into batches, without waiting for those that have not arrived."""

import io
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_BYTES_AT_ONCE = 1 << 20


def batched(
    items: Iterable[T], size: int, ends_early: Callable[[], bool] | None = None
) -> Iterator[list[T]]:
    """Lists of `size` items, or of fewer where `ends_early` is true after an item."""
    if ends_early is None:
        rest = iter(items)
        yield from iter(lambda: list(islice(rest, max(size, 1))), [])
        return
    batch = []
    for item in items:
        batch.append(item)
        if len(batch) >= size or ends_early():
            yield batch
            batch = []
    if batch:
        yield batch


def prefetched(batches: Iterator[list[T]]) -> Iterator[list[T]]:
    """The same batches, each made on another thread while the one before it is used.

    Leaving early waits for that batch, so they must not come from a pipe.
    """
    batch = next(batches, None)
    with ThreadPoolExecutor(1) as pool:
        while batch is not None:
            following = pool.submit(lambda: next(batches, None))
            yield batch
            batch = following.result()


class LineStream(io.BufferedIOBase):
    """A pipe that is handed on a line at a time, so that it is known when a read would wait."""

    def __init__(self, pipe: io.BufferedIOBase) -> None:
        self._pipe, self._arrived = pipe, io.BytesIO()
        self._end_of_lines: int | None = None

    def readable(self) -> bool:
        return True

    def read1(self, size: int | None = -1, /) -> bytes:
        if line := self._arrived.readline(size):
            return line
        chunk = self._pipe.read1(_BYTES_AT_ONCE)
        # Blank lines at the end do not count, since a JSON reader would skip them and wait.
        self._end_of_lines = chunk.find(b"\n", len(chunk[: chunk.rfind(b"\n") + 1].rstrip()))
        self._arrived = io.BytesIO(chunk)
        return self._arrived.readline(size)

    def is_drained(self) -> bool:
        """Whether reading has begun, and no further whole line has arrived."""
        return self._end_of_lines is not None and self._arrived.tell() > self._end_of_lines
