"""Keeping what is written no more readable than what was read.

Readers call `note_input`, and `utils.files` asks `restricted` for each file's mode. The notes last
for the process, since a model or a list in memory may hold the texts for as long.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

# The mode and the group of each input that not everyone may read.
_private_inputs: set[tuple[int, int]] = set()


def note_input(source: Path | int) -> None:
    """Note who may read a file, a folder or an open file descriptor. A pipe says nothing."""
    with suppress(OSError):
        status = os.stat(source)  # noqa: PTH116 (it may be a descriptor)
        is_stored = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
        if is_stored and ~status.st_mode & (stat.S_IRGRP | stat.S_IROTH):
            _private_inputs.add((stat.S_IMODE(status.st_mode), status.st_gid))


def forget_inputs() -> None:
    """Forget the inputs that were noted, as a new process would have."""
    _private_inputs.clear()


def restricted(mode: int, group: int) -> int:
    """The mode for a file of that group, less the rights of those who cannot read some input."""
    for input_mode, input_group in _private_inputs.copy():  # another thread may be reading
        if not input_mode & stat.S_IRGRP or input_group != group:
            mode &= ~stat.S_IRWXG
        mode &= ~stat.S_IRWXO
    return stat.S_IMODE(mode)
