"""Train every model on CUDA and compare it with a CPU reload, time TextGCN, and run the CUDA tests.

Each check has a process of its own, since after some CUDA errors a process can run no kernel.
"""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from benchmarks.common import corpus_path, hardware
from benchmarks.gpu.checks import KINDS, plan
from benchmarks.gpu.table import markdown
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.settings import DEFAULT_ENCODER, ThreadSettings
from textgraph_tui.runs.writer import library_versions
from textgraph_tui.utils.files import write_json


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks gpu", description=__doc__)
    jobs = min(8, max(1, ThreadSettings().thread_count // 2))
    parser.add_argument("--data", type=Path, help="a corpus with splits (default: R8)")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--checks", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--epochs", type=int, default=30, help="how many to time")
    parser.add_argument("--jobs", type=int, default=jobs, help="untimed checks to run at once")
    parser.add_argument("--minutes", type=float, default=8, help="stop after this long")
    parser.add_argument("--simulate", action="store_true", help="use the tests' simulated device")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu.json"))
    options = parser.parse_args(arguments)
    options.data = (options.data or corpus_path("r8")).resolve()
    return options


def main(arguments: list[str] | None = None) -> int:
    """Returns the exit code, which is 1 unless every check passed."""
    options = parse(arguments)
    deadline = time.monotonic() + 60 * options.minutes
    setup = {
        "gpu": _gpu_name(options.simulate),
        "cpu": hardware(),
        "versions": library_versions(),
        "corpus": options.data.name,
        "encoder": Path(options.encoder).name,
    }
    results = _earlier(options.output, setup) or {"setup": setup, **{kind: {} for kind in KINDS}}
    options.output.parent.mkdir(parents=True, exist_ok=True)
    failures = 0
    for checks, jobs in plan(options):
        pending = [
            each for each in checks if not results[each.kind].get(each.name, {}).get("passed")
        ]
        pool = ThreadPoolExecutor(jobs)
        try:
            running = {pool.submit(check.run, deadline): check for check in pending}
            for done in as_completed(running):
                check, result = running[done], done.result()
                results[check.kind][check.name] = result
                write_json(options.output, results)
                failures += not result["passed"]
                outcome = "passed" if result["passed"] else "FAILED"
                print(f"{check.kind}, {check.name}: {outcome}", file=sys.stderr, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    print(markdown(results))
    return int(failures > 0)


def _gpu_name(simulate: bool) -> str:
    import torch

    if simulate:
        from tests.cuda import simulation

        return str(simulation.NAME)
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU. To try this command without one, give --simulate.")
    return torch.cuda.get_device_name()


def _earlier(path: Path, setup: dict[str, Any]) -> dict[str, Any] | None:
    """The results of an unfinished attempt with the same set-up, to resume from."""
    if not path.exists():
        return None
    results: dict[str, Any] = json.loads(path.read_bytes())
    if results.keys() != {"setup", *KINDS} or results["setup"] != setup:
        sys.exit(f"{path} has results from another set-up. Give -o a new name.")
    return results


if __name__ == "__main__":
    sys.exit(main())
