"""One `train` command's time, processor time and peak memory, stage by stage as it runs.

python -m benchmarks stages DATA RUN [TRAIN'S FLAGS]
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.common import hardware
from textgraph_tui.events import EpochEnded, Progress, StageStarted
from textgraph_tui.runs import layout
from textgraph_tui.runs.journal import JournalReader
from textgraph_tui.runs.record import RunRecord

_SECONDS_BETWEEN_SAMPLES = 0.1


class Sample(NamedTuple):
    stage: str
    seconds: float
    processor_seconds: float
    resident_bytes: int


def samples(child: subprocess.Popen[bytes], folder: Path) -> Iterator[Sample]:
    """Until the process ends. Its journal tells the stage."""
    started, process, journal = time.monotonic(), psutil.Process(child.pid), JournalReader(folder)
    stage = None
    while child.poll() is None:
        if (folder / layout.EVENTS).exists():
            stage = stage or "Storing the corpus"
            for entry in journal.read_new():
                match entry.event:
                    case Progress(task) if not task.startswith("Cross-validating"):
                        stage = task
                    case StageStarted(name) | EpochEnded(name):
                        stage = name.capitalize()
                    case Progress():
                        stage = "Cross-validating"
        with suppress(psutil.NoSuchProcess):
            used, resident = sum(process.cpu_times()[:2]), process.memory_info().rss
            yield Sample(
                stage or "Reading and splitting", time.monotonic() - started, used, resident
            )
        time.sleep(_SECONDS_BETWEEN_SAMPLES)


def main(data: str, run: str, *flags: str) -> None:
    print(f"{hardware()}\n| Stage | Ends at | Time | Processor time | Peak memory |", flush=True)
    command = [sys.executable, "-m", "textgraph_tui", "train", data, "-o", run, "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        before = Sample("", 0, 0, 0)
        for stage, group in groupby(samples(child, Path(run)), lambda each: each.stage):
            taken = list(group)
            last, peak = taken[-1], max(each.resident_bytes for each in taken)
            print(
                f"| {stage} | {last.seconds:.0f} s | {last.seconds - before.seconds:.1f} s "
                f"| {last.processor_seconds - before.processor_seconds:.1f} s "
                f"| {peak / 1e9:.2f} GB |",
                flush=True,
            )
            before = last
    if child.returncode:
        sys.exit(child.returncode)
    record = RunRecord.load(Path(run))
    print(
        f"| In all | | {before.seconds:.0f} s | {before.processor_seconds:.0f} s "
        f"| {(record.peak_memory or 0) / 1e9:.2f} GB |"
    )
    scores = (f"{split} accuracy {score.accuracy:.2%}" for split, score in record.scores.items())
    print(*record.findings, ", ".join(scores), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
