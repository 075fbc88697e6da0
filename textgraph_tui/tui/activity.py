"""The long work that is under way, whose progress every page's heading shows."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from textgraph_tui.events import Event, Listener, Progress
from textgraph_tui.tui.text import bar
from textgraph_tui.utils.display import duration, one_line, percent

_SECONDS_UNSHOWN = 0.5  # so that quick work does not flicker
_BAR_WIDTH = 10


@dataclass(eq=False)
class _Work:
    progress: Progress
    started: float = field(default_factory=time.monotonic)

    def update(self, event: Event) -> None:
        if isinstance(event, Progress):
            self.progress = event


class Activity:
    """Keeps each piece of work's latest progress.

    Args:
        on_end: Called when one ends, so that it need not stay on the screen until the next poll.
    """

    def __init__(self, on_end: Callable[[], None] = lambda: None) -> None:
        self._on_end = on_end
        self._works: list[_Work] = []

    @contextmanager
    def showing(self, task: str) -> Iterator[Listener]:
        """Show a task until the block ends. Yields the listener for its progress."""
        self._works.append(work := _Work(Progress(task)))
        try:
            yield work.update
        finally:
            self._works.remove(work)
            self._on_end()

    def __str__(self) -> str:
        """The newest work, with its share done or else its time so far."""
        for work in reversed(self._works):
            if (seconds := time.monotonic() - work.started) >= _SECONDS_UNSHOWN:
                task, done = one_line(work.progress.task, 32), work.progress.fraction
                if done is None:
                    return f"{task}… {duration(seconds)}"
                return f"{task} {bar(done, _BAR_WIDTH).replace(' ', '·')} {percent(done, 0):>4}"
        return ""
