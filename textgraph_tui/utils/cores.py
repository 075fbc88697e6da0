"""How many cores a process may use, and sharing them with other jobs."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# The files that hold a container's quota and its period, in cgroup v2 and in v1.
_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")


def usable_cores() -> int:
    """As many as `OMP_NUM_THREADS` says, or else all that the system and a container allow."""
    with suppress(ValueError):
        if (asked := int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0])) > 0:
            return asked
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _container_limit() or cores or 1)


def share_cores() -> None:
    """Set the defaults that OpenMP and OpenBLAS read as they load. The user's own values stand.

    Their idle threads would spin for milliseconds, on cores that other jobs and our own kernels
    are waiting for. Neither knows a container's limit.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # 2^16 cycles
    if _container_limit():
        os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))


def _container_limit() -> int | None:
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # with no limit, the quota is "max" or -1
            quota, period = map(int, " ".join((_CGROUP / x).read_text() for x in names).split())
            if quota > 0:
                return math.ceil(quota / period)
    return None
