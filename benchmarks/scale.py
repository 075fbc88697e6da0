"""`build-graph` with top-k pruning, and the default model, on ever larger synthetic corpora."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common import hardware, measure_command, results_folder
from benchmarks.synthetic import ARTICLES, SHORT_TEXTS, documents, kept_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--top-k", default="50")
    parser.add_argument("--short", action="store_true", help="12 words a document, not 150")
    parser.add_argument("--no-training", action="store_true")
    options = parser.parse_args()

    print(f"{hardware()}\n| Documents | Command | Time | Peak memory | Outcome |")
    for count in options.documents:
        shape, name = (SHORT_TEXTS, "short") if options.short else (ARTICLES, "synthetic")
        data = kept_corpus(f"{name}-{count}", documents(count, shape))
        with tempfile.TemporaryDirectory(dir=results_folder()) as scratch:
            built = measure_command(
                "build-graph", data, "--top-k", options.top_k, "-o", Path(scratch, "graph.npz")
            )
            sizes = ("tokens", "words", "word_edges", "document_edges")
            outcome = ", ".join(f"{built.output[key]:,} {key}" for key in sizes)
            print(
                f"| {count:,} | build-graph | {built.seconds:.1f} s | {built.peak_gb:.2f} GB "
                f"| {outcome} |",
                flush=True,
            )
            if not options.no_training:
                trained = measure_command("train", data, "-o", Path(scratch, "run"))
                print(
                    f"| {count:,} | train | {trained.seconds:.0f} s | {trained.peak_gb:.2f} GB "
                    f"| {trained.output['test']['accuracy']:.1%} accuracy |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
