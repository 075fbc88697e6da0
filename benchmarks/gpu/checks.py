"""The checks, their order, and running one in a process of its own."""

import argparse
import json
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from textgraph_tui.config.settings import ThreadSettings

KINDS = ("models", "epochs", "tests")
ROOT = Path(__file__).parents[2]
# Between them these use every kind of kernel: cuSPARSE's products, attention and cuDNN's LSTM.
_FIRST = ("textgcn", "bertgcn", "cnn", "text-level-gnn", "lstm", "textgcn-attention", "sgc")
_TESTS = ("tests/cuda", "tests/nn", "tests/models")
_KEPT_CHARACTERS = 20_000


class Check(NamedTuple):
    kind: str
    name: str
    command: list[str]  # a module and its arguments
    threads: int

    def run(self, deadline: float) -> dict[str, Any]:
        """Its result, which has `passed` and `notes`. It is killed at the deadline."""
        try:
            if (seconds := deadline - time.monotonic()) <= 0:
                return {"passed": False, "notes": ["out of time"]}
            process = subprocess.run(
                [sys.executable, "-m", *self.command],
                cwd=ROOT,
                env=os.environ | {"OMP_NUM_THREADS": str(self.threads)},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            return {"passed": False, "notes": ["out of time"]}
        last_line = process.stdout.strip().rpartition("\n")[2]
        if self.kind == "tests":
            result = {"passed": process.returncode == 0, "notes": [last_line]}
        elif process.returncode:
            result = {"passed": False, "notes": [f"its process ended with {process.returncode}"]}
        else:
            result = json.loads(last_line)
        if not result["passed"]:
            result["output"] = (process.stdout + process.stderr)[-_KEPT_CHARACTERS:]
        return result


def plan(options: argparse.Namespace) -> list[tuple[list[Check], int]]:
    """Groups of checks, the most informative first, each with how many may run at once."""
    cores, data = ThreadSettings().thread_count, str(options.data)
    threads = max(1, cores // options.jobs)
    simulate = ["--simulate"] if options.simulate else []
    encoder = Path(options.encoder).resolve() if Path(options.encoder).exists() else options.encoder

    def model(name: str) -> Check:
        command = ["benchmarks.gpu.agreement", name, data, str(encoder), str(threads), *simulate]
        return Check("models", name, command, threads)

    def epochs(side: str) -> Check:
        command = ["benchmarks.gpu.epochs", side, data, str(options.epochs), *simulate]
        return Check("epochs", side, command, cores)

    def tests(folder: str) -> Check:
        selection = ["--simulate-cuda"] if options.simulate else ["-m", "cuda"]
        return Check("tests", folder, ["pytest", "-q", "--tb=short", *selection, folder], 1)

    first = [model(name) for name in _FIRST if name in options.models]
    others = [model(name) for name in options.models if name not in _FIRST]
    sides = ["textgraph", "torch.sparse", *(["pyg"] if find_spec("torch_geometric") else [])]
    groups = [
        (first, options.jobs),
        (list(map(epochs, sides)), 1),
        ([*map(tests, _TESTS), *others], options.jobs),
    ]
    return [([each for each in group if each.kind in options.checks], at) for group, at in groups]
