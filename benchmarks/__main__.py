"""python -m benchmarks [NAME [FLAGS]]: one benchmark, or the speed benchmarks one after another."""

import subprocess
import sys

SPEED = ("training", "word_edges", "whole_build", "epoch", "sampling", "predicting", "serving")


def run(name: str, *flags: str) -> None:
    """In a process of its own, for its peak memory."""
    if code := subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *flags]).returncode:
        sys.exit(code)


if sys.argv[1:]:
    run(*sys.argv[1:])
else:
    for name in SPEED:
        print(f"\n{name}", flush=True)
        run(name)
