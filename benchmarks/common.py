"""What the benchmarks share: the corpora, whole-process measurement and kept runs."""

import json
import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textgraph_tui.files import home
from textgraph_tui.runs.folders import is_run
from textgraph_tui.settings import ThreadSettings


def corpus_path(name: str) -> Path:
    folder = os.environ.get("TEXTGRAPH_CORPORA")
    if not folder or not (path := Path(folder) / f"{name}.jsonl.gz").exists():
        sys.exit(f"Set TEXTGRAPH_CORPORA to a folder that has {name}.jsonl.gz.")
    return path


def results_folder() -> Path:
    """Runs are kept here, so that a benchmark resumes. Delete it to measure afresh."""
    folder = home() / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {ThreadSettings().thread_count} threads"


@dataclass(frozen=True)
class Measured:
    output: dict[str, Any]
    seconds: float
    peak_gb: float


def measure_command(*arguments: str | Path) -> Measured:
    """Run `textgraph ... --json` as a process of its own, start-up included."""
    started = time.perf_counter()
    command = [sys.executable, "-P", "-m", "textgraph_tui", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"This failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Measured(json.loads(output), time.perf_counter() - started, usage.ru_maxrss * unit / 1e9)


def kept_run(name: str, *train_arguments: str | Path) -> Path:
    folder = results_folder() / name
    if not is_run(folder):
        measure_command("train", *train_arguments, "-o", folder)
    return folder
