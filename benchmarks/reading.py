"""`build-graph` and `check` as processes on 300,000 short rows, in each of three formats."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars

from benchmarks.common import hardware
from benchmarks.synthetic import SHORT_TEXTS, documents

ROWS, ROUNDS = 300_000, 3


def seconds(checkout: Path, *arguments: str | Path) -> float:
    command = [sys.executable, "-m", "textgraph_tui", *map(str, arguments)]
    variables, started = os.environ | {"PYTHONPATH": str(checkout)}, time.perf_counter()
    subprocess.run(command, cwd=checkout, env=variables, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", type=Path, help="another checkout, with its extension built")
    before = parser.parse_args().before
    checkouts = [Path(__file__).parents[1], *([before] if before else [])]
    frame = polars.DataFrame(list(documents(ROWS, SHORT_TEXTS))).select("text", "label")
    writers = {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}
    print(hardware(), "\n| Format | Command | Seconds |" + (" Before | Ratio |" if before else ""))
    with TemporaryDirectory() as folder:
        graph = Path(folder, "graph.npz")
        for suffix, write in writers.items():
            write(table := Path(folder, f"table.{suffix}"))
            for command, *flags in ["build-graph", "-o", str(graph), "--force"], ["check"]:
                rounds = [
                    [seconds(each, command, table, *flags) for each in checkouts]
                    for _ in range(ROUNDS)
                ]
                now, *then = map(min, zip(*rounds, strict=True))
                compared = "".join(f" {each:.2f} | {each / now:.1f}× |" for each in then)
                print(f"| {suffix} | `{command}` | {now:.2f} |{compared}", flush=True)


if __name__ == "__main__":
    main()
