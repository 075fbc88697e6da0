"""Work on a thread pool that an interrupt can stop."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.25


def map_interruptibly(
    work: Callable[[Item, Callable[[float], None]], Result],
    items: Sequence[Item],
    workers: int,
    waiting_for: Callable[[int], None],
) -> Generator[Result, None, None]:
    """Yield `work(item, progress)` for each item, in order.

    Args:
        work: Runs on a worker thread. It should call `progress` often: once this generator is
            closed, that raises, and so ends the work.
        items: The inputs.
        workers: The number of threads.
        waiting_for: Is called on this thread with the position of the next result, a few times a
            second. It may raise to cancel.
    """
    cancelled = threading.Event()

    def progress(fraction: float) -> None:
        if cancelled.is_set():
            raise CancelledError

    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(work, item, progress) for item in items]
        for number, future in enumerate(futures):
            waiting_for(number)
            while wait([future], _POLL_SECONDS).not_done:
                waiting_for(number)
            yield future.result()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
