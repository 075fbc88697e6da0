"""Train every model on CUDA, compare it with a CPU reload, and time TextGCN's epoch."""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from benchmarks.common import corpus_path, hardware
from benchmarks.gpu.agreement import check_model
from benchmarks.gpu.epochs import time_epochs
from benchmarks.gpu.table import markdown
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.settings import DEFAULT_ENCODER
from textgraph_tui.runs.writer import library_versions
from textgraph_tui.utils.files import write_json


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks gpu", description=__doc__)
    parser.add_argument("--data", type=Path, help="a corpus with splits (default: R8)")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--epochs", type=int, default=30, help="how many to time")
    parser.add_argument("--minutes", type=float, default=8, help="stop training after this long")
    parser.add_argument("--simulate", action="store_true", help="use the tests' simulated device")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu.json"))
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> int:
    """Returns the exit code, which is 1 unless every model passed."""
    options = parse(arguments)
    deadline = time.monotonic() + 60 * options.minutes
    data = str(options.data or corpus_path("r8"))
    if options.simulate:
        from tests.cuda import simulation

        simulation.install()
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU. To try this command without one, give --simulate.")

    setup = {
        "gpu": torch.cuda.get_device_name(),
        "cpu": hardware(),
        "versions": library_versions(),
        "corpus": Path(data).name,
        "encoder": Path(options.encoder).name,
    }
    results = _earlier(options.output, setup) or {"setup": setup, "models": {}}
    if "epoch_seconds" not in results:
        results["epoch_seconds"] = time_epochs(data, options.epochs)
    pending = [name for name in options.models if not results["models"].get(name, {}).get("passed")]
    for number, name in enumerate(pending):
        print(f"Training {name}", file=sys.stderr, flush=True)
        # Most models need far less than an even share of the time, so one may take three.
        seconds = (deadline - time.monotonic()) * min(1, 3 / (len(pending) - number))
        with tempfile.TemporaryDirectory() as folder:
            check = check_model(name, data, options.encoder, Path(folder), seconds)
        results["models"][name] = asdict(check)
        write_json(options.output, results)
    print(markdown(results))
    return int(not all(results["models"][name]["passed"] for name in options.models))


def _earlier(path: Path, setup: dict[str, Any]) -> dict[str, Any] | None:
    """The results of an unfinished attempt with the same set-up, to resume from."""
    if not path.exists():
        return None
    results: dict[str, Any] = json.loads(path.read_bytes())
    if results.get("setup") != setup:
        sys.exit(f"{path} has results from another set-up. Give -o a new name.")
    return results


if __name__ == "__main__":
    sys.exit(main())
