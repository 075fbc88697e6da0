"""`build-graph` over shards, alone and on two workers of which one is killed: bytes and memory."""

import argparse
import filecmp
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.common import hardware, results_folder
from benchmarks.synthetic import SHORT_TEXTS, documents
from textgraph_tui.utils.files import atomic_write


def kept_shards(count: int, shards: int) -> Path:
    folder, rows = results_folder() / f"short-{count}-in-{shards}", documents(count, SHORT_TEXTS)
    paths = [folder / f"part-{number:05}.jsonl" for number in range(shards)]
    for path in paths if not paths[-1].exists() else ():
        with atomic_write(path) as file:
            some = islice(rows, count // shards)
            file.writelines(json.dumps(row).encode() + b"\n" for row in some)
    return folder


def build(*arguments: str | Path, kill_after: float | None = None) -> float:
    """Print each process's peak memory, and return the processor time of them all.

    The busiest worker is killed once the workers have had `kill_after` seconds of it.
    """
    command = [sys.executable, "-m", "textgraph_tui", "build-graph", *map(str, arguments)]
    started, client = time.perf_counter(), psutil.Popen(command, stderr=subprocess.DEVNULL)
    peaks, seconds = dict[psutil.Process, int](), dict[psutil.Process, float]()
    while client.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for each in [client, *client.children(recursive=True)]:
                peaks[each] = max(peaks.get(each, 0), each.memory_info().rss)
                seconds[each] = sum(each.cpu_times()[:2])
        workers = {each: used for each, used in seconds.items() if each != client}
        if kill_after and sum(workers.values()) > kill_after:
            max(workers, key=workers.__getitem__).kill()
            kill_after = None
        time.sleep(0.1)
    assert client.returncode == 0 and not kill_after
    shown = ", ".join(f"{peak / 1e9:.2f}" for each, peak in peaks.items() if seconds[each] > 1)
    total = sum(seconds.values())
    print(f"{time.perf_counter() - started:.0f} s, {total:.0f} s of processor time; GB: {shown}")
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=10_000_000)
    parser.add_argument("--shards", type=int, default=100)
    options = parser.parse_args()
    folder = kept_shards(options.documents, options.shards)
    print(hardware())
    with tempfile.TemporaryDirectory(dir=results_folder()) as scratch:
        alone, shared = Path(scratch, "alone.npz"), Path(scratch, "shared.npz")
        seconds = build(folder, "--top-k", "50", "-o", alone)
        build(folder, "--top-k", "50", "-o", shared, "--workers", "2", kill_after=seconds)
        print("The files are", "equal." if filecmp.cmp(alone, shared, False) else "DIFFERENT.")


if __name__ == "__main__":
    main()
