"""events.jsonl, through which any process can follow a run, and ask it to stop."""

import json
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import msgspec

from textgraph_tui.events import EpochEnded, Event, LearnerAdded, Notice, Progress, StageStarted
from textgraph_tui.runs import layout
from textgraph_tui.utils.files import prepare_to_extend
from textgraph_tui.utils.locks import is_locked, locked

_KINDS: dict[str, type[Event]] = {
    "progress": Progress,
    "notice": Notice,
    "stage": StageStarted,
    "epoch": EpochEnded,
    "learner": LearnerAdded,
}
_KIND_OF = {kind: name for name, kind in _KINDS.items()}
_SECONDS_BETWEEN_PROGRESS = 0.25
# A reader holds the lock for an instant, to see whether it is free. A writer keeps it.
_SECONDS_TO_LOCK = 1


@dataclass(frozen=True)
class Entry:
    """An event, with the run's time and memory when it happened."""

    event: Event
    elapsed: float
    memory: int  # resident bytes

    @classmethod
    def now(cls, event: Event, elapsed: float) -> Self:
        import psutil

        return cls(event, round(elapsed, 3), psutil.Process().memory_info().rss)

    def json_line(self) -> bytes:
        kind, stamp = _KIND_OF[type(self.event)], {"elapsed": self.elapsed, "memory": self.memory}
        return json.dumps({"event": kind, **asdict(self.event), **stamp}).encode() + b"\n"


class JournalWriter:
    """Appends events to a run's journal.

    Holds a lock on the file, which the system lets go of however the process ends.
    """

    def __init__(self, folder: Path, started: float, *, resuming: bool = False) -> None:
        """Raises FileExistsError or BlockingIOError if another process has the folder."""
        path = folder / layout.EVENTS
        prepare_to_extend(path)
        with ExitStack() as stack:
            self._file = stack.enter_context(path.open("a+b", buffering=0))
            stack.enter_context(locked(path, _SECONDS_TO_LOCK))
            if not resuming and (folder / layout.RECORD).exists():
                raise FileExistsError
            # A kill may have left half a line.
            self._file.seek(0)
            self._file.truncate(self._file.read().rfind(b"\n") + 1)
            earlier = JournalReader(folder).read_new()
            self._resources = stack.pop_all()
        self._started = started - (earlier[-1].elapsed if earlier else 0)
        self._last_progress = ("", 0.0)

    @property
    def elapsed(self) -> float:
        """The seconds that all processes so far have worked on the run."""
        return time.monotonic() - self._started

    def write(self, event: Event) -> None:
        elapsed = self.elapsed
        if isinstance(event, Progress):
            task, written = self._last_progress
            if task == event.task and elapsed - written < _SECONDS_BETWEEN_PROGRESS:
                return
            self._last_progress = (event.task, elapsed)
        unwritten = Entry.now(event, elapsed).json_line()
        while unwritten:  # a disk that is nearly full takes only a part
            unwritten = unwritten[self._file.write(unwritten) :]

    def close(self) -> None:
        self._resources.close()


class JournalReader:
    """Follows a run's journal as it grows."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / layout.EVENTS
        self._position = 0

    def read_new(self) -> list[Entry]:
        """The entries since the last call. A line still being written waits for the next."""
        with layout.reading(self._path), self._path.open("rb") as file:
            file.seek(self._position)
            *lines, unfinished = file.read().split(b"\n")
            self._position = file.tell() - len(unfinished)
            return [_entry(line) for line in lines]


def _entry(line: bytes) -> Entry:
    stored = json.loads(line)
    event = msgspec.convert(stored, _KINDS[stored["event"]])
    return Entry(event, stored["elapsed"], stored["memory"])


def curves_in(journal: bytes) -> bytes:
    """A journal's lines about stages and epochs. Its notices may quote a document."""
    lines = journal.splitlines(keepends=True)
    return b"".join(e for e in lines if isinstance(_entry(e).event, StageStarted | EpochEnded))


def is_being_written(folder: Path) -> bool:
    return is_locked(folder / layout.EVENTS)


def request_stop(folder: Path) -> None:
    (folder / layout.STOP).touch()


def take_stop_request(folder: Path) -> bool:
    try:
        (folder / layout.STOP).unlink()
    except FileNotFoundError:
        return False
    return True
