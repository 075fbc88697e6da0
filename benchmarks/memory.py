"""The default model's estimate of its peak memory beside the peak, on corpora of many shapes."""

import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.common import corpus_path, hardware, kept_run
from benchmarks.default_model import CORPORA
from benchmarks.synthetic import kept_corpus, log_lines, titles
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.utils.system_memory import MEMORY_VARIABLE


def estimated_gb(data: Path) -> float:
    """What `train` says that it needs, when it is given no memory."""
    command = [sys.executable, "-m", "textgraph_tui", "train", str(data)]
    environment = os.environ | {MEMORY_VARIABLE: "0"}
    refusal = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    found = re.search(r"([\d.]+) GB in all", refusal)
    assert found, refusal
    return float(found[1])


def main() -> None:
    corpora = {name: corpus_path(name) for name in CORPORA}
    synthetic = {"logs": log_lines(3000, 100), "titles-2000": titles(6000, 2000)}
    corpora |= {name: kept_corpus(name, rows) for name, rows in synthetic.items()}
    print(f"{hardware()}\n| Corpus | Estimate | Peak | Ratio |")
    for name, data in corpora.items():
        peak = RunRecord.load(kept_run(f"{name}.default", data)).peak_memory
        assert peak
        estimate = estimated_gb(data)
        print(f"| {name} | {estimate:.2f} GB | {peak / 1e9:.2f} GB | {estimate * 1e9 / peak:.2f} |")


if __name__ == "__main__":
    main()
