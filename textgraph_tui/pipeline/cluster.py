"""Reaching a Dask cluster, and sharing a folder's shards out on it."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from textgraph_tui.config.settings import ClusterSettings
from textgraph_tui.errors import InputError, TextgraphError
from textgraph_tui.events import Event, Listener
from textgraph_tui.utils.optional_imports import optional

if TYPE_CHECKING:
    from distributed import Client

_SECONDS_TO_CONNECT = 15
# Results are given in order, so those that finish early wait in the workers' memory.
_SHARDS_AHEAD_PER_THREAD = 2


class Named(Protocol):
    @property
    def name(self) -> str: ...


NamedT = TypeVar("NamedT", bound=Named)
T = TypeVar("T")


@contextmanager
def connect(settings: ClusterSettings) -> Iterator["Client"]:
    """A client of the scheduler, or of a local cluster that lasts as long as the context."""
    with ExitStack() as stack:
        yield stack.enter_context(_client(settings, stack))


def _client(settings: ClusterSettings, stack: ExitStack) -> "Client":
    distributed = optional("distributed", "A cluster")
    if settings.scheduler:
        try:
            return distributed.Client(
                settings.scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {settings.scheduler} ({error}). "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from error
    import dask.config

    # Dask would set it to 1, in this process too, and it is our default number of threads.
    stack.enter_context(
        dask.config.set({"distributed.nanny.pre-spawn-environ.OMP_NUM_THREADS": None})
    )
    cluster = distributed.LocalCluster(
        n_workers=settings.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # With no dashboard it still serves its health, and a second cluster would find 8787 taken.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=0,  # Dask would not see a trial, which is a worker's child
        silence_logs=logging.CRITICAL,
    )
    return distributed.Client(stack.enter_context(cluster), set_as_default=False)


def map_in_order(
    client: "Client",
    task: Callable[..., T],
    shards: Iterable[NamedT],
    report: Listener,
    *shared: object,
) -> Iterator[T]:
    """Yield `task(shard, report, *shared)` for each shard. A lost worker's go to the others."""
    from distributed import KilledWorker

    # As a task's result it travels once, and Dask can make it again if a worker is lost.
    arguments = client.submit(_Shared(shared).itself, pure=False)
    waiting, running = deque(shards), deque[tuple[NamedT, Any]]()
    while waiting or running:
        ahead = _SHARDS_AHEAD_PER_THREAD * max(1, sum(client.nthreads().values()))
        while waiting and len(running) < ahead:
            shard = waiting.popleft()
            running.append((shard, client.submit(_on_worker, task, shard, arguments, pure=False)))
        shard, future = running.popleft()
        try:
            result, events = future.result()
        except KilledWorker as error:
            raise TextgraphError(
                f"Several workers died while they had {shard.name}. Give them more memory, "
                "or make the shards smaller."
            ) from error
        del future
        for event in events:
            report(event)
        yield result


class _Shared:
    """Keeps Dask from searching a large value for tasks."""

    def __init__(self, values: tuple[object, ...]) -> None:
        self.values = values

    def itself(self) -> "_Shared":
        return self


def _on_worker(task: Callable[..., T], shard: Named, shared: _Shared) -> tuple[T, list[Event]]:
    events: list[Event] = []
    return task(shard, events.append, *shared.values), events
