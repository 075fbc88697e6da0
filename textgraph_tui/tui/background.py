"""Work in a thread that ends when the task that waits for it is cancelled."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from textgraph_tui.events import Event, Listener, silent

T = TypeVar("T")


async def in_thread(job: Callable[[Listener], T], listener: Listener = silent) -> T:
    """Run `job`, and hand its events to `listener` on the event loop.

    A thread cannot be killed, and would keep the app from exiting. So once the wait is cancelled,
    the job's next event raises in it.
    """
    loop, cancelled = asyncio.get_running_loop(), threading.Event()

    def deliver(event: Event) -> None:
        if not cancelled.is_set():
            listener(event)

    def report(event: Event) -> None:
        if cancelled.is_set():
            raise KeyboardInterrupt
        loop.call_soon_threadsafe(deliver, event)

    try:
        return await asyncio.to_thread(job, report)
    except asyncio.CancelledError:
        cancelled.set()
        raise
