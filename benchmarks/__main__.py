"""The speed benchmarks, one after another. Each has a process of its own, for its peak memory."""

import subprocess
import sys

for name in ("word_edges", "whole_build", "epoch", "sampling", "predicting"):
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
