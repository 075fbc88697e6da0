"""The default model on 6,000 synthetic titles, drawn from ever more classes."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common import hardware, measure_command
from benchmarks.synthetic import kept_corpus, titles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", nargs="+", type=int, default=[200, 2000])
    options = parser.parse_args()

    print(f"{hardware()}\n| Classes | Time | Peak memory |")
    for classes in options.classes:
        data = kept_corpus(f"titles-{classes}", titles(6000, classes))
        with tempfile.TemporaryDirectory() as scratch:
            trained = measure_command("train", data, "-o", Path(scratch, "run"))
        print(f"| {classes:,} | {trained.seconds:.1f} s | {trained.peak_gb:.2f} GB |", flush=True)


if __name__ == "__main__":
    main()
