"""Runs a command with Windows's restrictions on this package's own code. Libraries are spared.

It must be a process of its own: `python -m tests.without_posix train ...`.
"""

import builtins
import errno
import fcntl
import importlib
import os
from types import SimpleNamespace

import psutil

PEAK_BYTES = 123_456_789
MISSING_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios"}
MISSING_NAMES = {
    "os": {"fork", "geteuid", "getuid", "killpg", "nice", "sched_getaffinity", "setsid", "wait4"},
    "signal": {"SIGALRM", "SIGHUP", "SIGKILL", "SIGPIPE", "SIGQUIT", "SIGUSR1"},
}


def open_no_folder(path, *arguments):
    if os.path.isdir(path):  # noqa: PTH112
        raise PermissionError(errno.EACCES, "Windows cannot open a folder", path)
    return os.open(path, *arguments)


def fsync_if_writable(descriptor):
    if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        raise OSError(errno.EBADF, "Windows cannot flush a read-only descriptor")
    os.fsync(descriptor)


class Process(psutil.Process):
    def memory_info(self):
        return SimpleNamespace(rss=super().memory_info().rss, peak_wset=PEAK_BYTES)


REPLACED_NAMES = {
    "os": {"open": open_no_folder, "fsync": fsync_if_writable},
    "psutil": {"Process": Process, "BELOW_NORMAL_PRIORITY_CLASS": 0x4000},
    "subprocess": {"CREATE_NEW_PROCESS_GROUP": 0x200, "CREATE_NO_WINDOW": 0x8000000},
    "sys": {"platform": "win32"},
}


class Restricted:
    def __init__(self, module):
        self._module = module
        vars(self).update(REPLACED_NAMES.get(module.__name__, {}))

    def __getattr__(self, name):
        if name in MISSING_NAMES.get(self._module.__name__, ()):
            raise AttributeError(f"Windows has no {self._module.__name__}.{name}")
        return getattr(self._module, name)


def restricted_import(name, globals=None, *rest, _import=builtins.__import__, **keywords):
    module = _import(name, globals, *rest, **keywords)
    if not (globals or {}).get("__name__", "").startswith("textgraph_tui"):
        return module
    if name in MISSING_MODULES:
        raise ModuleNotFoundError(f"Windows has no {name}")
    return Restricted(module) if name in MISSING_NAMES | REPLACED_NAMES else module


if __name__ == "__main__":
    builtins.__import__ = restricted_import
    importlib.import_module("textgraph_tui.tui.jobs")  # it chooses its flags on import
    importlib.import_module("textgraph_tui.cli").main()
