"""What the benchmarks share: the corpora, whole-process measurement and kept runs."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config.settings import GraphSettings, ReadSettings, ThreadSettings
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.runs.folders import is_run
from textgraph_tui.utils.paths import home
from textgraph_tui.utils.system_memory import peak_bytes

# An installed program has its bytecode, so the ones that are timed must keep theirs.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def corpus_path(name: str) -> Path:
    folder = os.environ.get("TEXTGRAPH_CORPORA")
    if not folder or not (path := Path(folder) / f"{name}.jsonl.gz").exists():
        sys.exit(f"Set TEXTGRAPH_CORPORA to a folder that has {name}.jsonl.gz.")
    return path.resolve()


def results_folder() -> Path:
    """Runs are kept here, so that a benchmark resumes. Delete it to measure afresh."""
    folder = home() / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()


def hardware() -> str:
    return f"{processor()}, {ThreadSettings().thread_count} threads"


def corpus_tokens(path: Path, settings: GraphSettings) -> Tokens:
    raw = RawTokens((each.text for each in Source(str(path), ReadSettings())), settings.recipe)
    return raw.encode(raw.vocabulary(settings)).tokens


def assert_same_matrix(ours: csr_array, theirs: csr_array) -> None:
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data, rtol=1e-5)


@dataclass(frozen=True)
class Measured:
    printed: bytes
    seconds: float
    peak_gb: float

    @property
    def output(self) -> Any:
        return json.loads(self.printed)


def measure_module(module: str, *arguments: str | Path) -> Measured:
    """Run it as a process of its own, start-up included."""
    started = time.perf_counter()
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"This failed: {' '.join(command)}")
    return Measured(printed, time.perf_counter() - started, peak_bytes(usage) / 1e9)


def measure_command(*arguments: str | Path) -> Measured:
    return measure_module("textgraph_tui", *arguments, "--json")


def run_from(checkout: Path, *arguments: str | Path) -> None:
    """Run the command of a checkout, which must have its extension built."""
    command = [sys.executable, "-m", "textgraph_tui", *map(str, arguments)]
    variables = os.environ | {"PYTHONPATH": str(checkout)}
    subprocess.run(command, cwd=checkout, env=variables, check=True, capture_output=True)


def best_of(repeats: int, measure: Callable[[], Measured]) -> Measured:
    return min((measure() for _ in range(repeats)), key=lambda each: each.seconds)


def kept_run(name: str, *train_arguments: str | Path) -> Path:
    folder = results_folder() / name
    if not is_run(folder):
        measure_command("train", *train_arguments, "-o", folder)
    return folder
