"""Time every feature through each interface, beside its fastest peer, the worst ratio first.

A command is timed as a process against the peer's script, and a function against the peer's
function, both with their imports done. The app is timed from its start, against the script. Every
timing starts from a new copy of the files and an empty cache.
"""

import argparse
import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.app import app_on
from benchmarks.common import hardware
from benchmarks.features.jobs import JOBS, RUN, Job, command, prepare, process

_CHECKOUT = Path(__file__).parents[2]
_SHORT = 3.0  # seconds. Anything quicker is timed twice, which also leaves out its imports.


class Row(NamedTuple):
    feature: str
    interface: str
    data: str
    seconds: float
    peer: str = "–"
    peer_seconds: float = math.inf

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    def __str__(self) -> str:
        compared = f"{self.peer_seconds:.2f} | {self.ratio:.2f}" if self.peer != "–" else "– | –"
        title = f"{self.feature} | {self.interface} | {self.data}"
        return f"| {title} | {self.seconds:.2f} | {self.peer} | {compared} |"


def seconds(files: Path, work: Callable[[], object]) -> float:
    """How long the work takes in a copy of the files."""

    def once() -> float:
        with TemporaryDirectory() as scratch:
            folder = shutil.copytree(files, Path(scratch, "files"))
            variables = {"TEXTGRAPH_HOME": scratch, "PYTHONPATH": str(_CHECKOUT)}
            with chdir(folder), patch.dict(os.environ, variables):
                started = time.perf_counter()
                work()
                return time.perf_counter() - started

    first = once()
    return min(first, once()) if first < _SHORT else first


def in_app(keys: str, until: str) -> None:
    with app_on(RUN) as terminal:
        terminal.wait_for("Where to look")
        terminal.press(keys, until, rest=0)


def rows(feature: str, job: Job, files: Path, data: str) -> Iterator[Row]:
    ours = {"command": job.command if callable(job.command) else partial(command, job.command)}
    if job.function:
        ours["Python"] = job.function
    if job.keys:
        ours["app"] = partial(in_app, *job.keys)
    theirs = {}
    if peer := job.peer:
        script = seconds(files, partial(process, peer.__module__, peer.__name__, "."))
        theirs = {"command": script, "app": script, "Python": seconds(files, partial(peer, Path()))}
    for interface, work in ours.items():
        row = Row(feature, interface, data, seconds(files, work))
        yield row._replace(peer=peer.__name__, peer_seconds=theirs[interface]) if peer else row


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks features", description=__doc__)
    inputs = ["agnews-sample:2000", "tweeteval-emoji:20000"]
    parser.add_argument("--inputs", nargs="+", default=inputs, metavar="CORPUS:ROWS")
    parser.add_argument("--features", nargs="+", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    table: list[Row] = []
    for data in options.inputs:
        corpus, size = data.split(":")
        with TemporaryDirectory() as folder:
            prepare(Path(folder), corpus, int(size))
            for feature in options.features:
                print(data, feature, file=sys.stderr, flush=True)
                table += rows(feature, JOBS[feature], Path(folder), data)
    print(hardware())
    print("| Feature | Interface | Input | Seconds | Peer | Its seconds | Ratio |")
    print(*sorted(table, key=lambda row: (row.ratio, -row.seconds)), sep="\n")


if __name__ == "__main__":
    main()
