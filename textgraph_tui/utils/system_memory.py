"""How much memory there is, and how much a process took."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import psutil

from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

MEMORY_VARIABLE = "TEXTGRAPH_MEMORY_GB"
_UNCHECKED_BYTES = 32e6
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class ResourceUsage(Protocol):
    """A process's use of resources, as `resource.getrusage` and `os.wait4` give it."""

    @property
    def ru_maxrss(self) -> int: ...


def peak_bytes(usage: ResourceUsage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def own_peak_bytes() -> int:
    """The most that this process has had resident. psutil knows that only on Windows."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource  # noqa: TID251

    return peak_bytes(resource.getrusage(resource.RUSAGE_SELF))


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def bytes_in_variable(name: str) -> float | None:
    """The size that an environment variable gives in gigabytes, if it is set."""
    if not (given := os.environ.get(name)):
        return None
    with suppress(ValueError):
        if float(given) >= 0:
            return float(given) * 1e9
    raise InputError(f"{name} cannot be {quoted(given)}. Give a number of gigabytes.")


def free_bytes() -> float:
    """How many more bytes this process can take."""
    held = resident_bytes()
    if (given := bytes_in_variable(MEMORY_VARIABLE)) is not None:
        return given - held
    free = psutil.virtual_memory().available
    # psutil reports the host's memory. A container with no limit has "max" here.
    with suppress(OSError, ValueError):
        free = min(free, int(_CONTAINER_LIMIT.read_text()) - held)
    return free


def require_memory(needed: float, remedy: str = "Use fewer documents or classes.") -> None:
    """Raise an InputError if so many more bytes would not fit. A few are taken for granted."""
    if needed > _UNCHECKED_BYTES and needed > (free := free_bytes()):
        raise lack_of_memory(needed, free, remedy)


def workers_that_fit(needed_by_each: float, most: int) -> int:
    """How many workers there is memory for, up to `most`. Raises an InputError if none."""
    require_memory(needed_by_each)
    return max(1, min(most, int(free_bytes() / needed_by_each)))


def lack_of_memory(needed: float, free: float, remedy: str) -> InputError:
    """The error for a job that needs more memory than is free."""
    return InputError(
        f"This needs about {gigabytes(needed)} more memory "
        f"({gigabytes(needed + resident_bytes())} in all), and {gigabytes(free)} is free. "
        f"{remedy} To try anyway, set {MEMORY_VARIABLE} to a larger number."
    )


def gigabytes(count: float) -> str:
    """So many bytes, for a message."""
    return f"{max(count, 0) / 1e9:,.{1 if count > 1e9 else 2}f} GB"
