"""`build-graph` as a whole process, file to file, beside a scikit-learn and SciPy script."""

import argparse
import tempfile
from importlib import resources
from pathlib import Path

import numpy as np
from scipy.sparse import load_npz

from benchmarks.common import (
    assert_same_matrix,
    best_of,
    corpus_path,
    hardware,
    measure_command,
    measure_module,
)

_STOP_LIST = resources.files("textgraph_tui.corpus.text") / "stoplists/nltk-english-179.txt"


def compare(corpus: str, ours: Path, theirs: Path, repeats: int) -> str:
    data, flags = corpus_path(corpus), ("--preset", "textgcn", "--counting", "windows")
    peer = best_of(
        repeats, lambda: measure_module("benchmarks.sklearn_build", data, str(_STOP_LIST), theirs)
    )
    own = best_of(repeats, lambda: measure_command("build-graph", data, *flags, "-o", ours))
    return (
        f"| {corpus} | {peer.seconds:.1f} s | {own.seconds:.2f} s "
        f"| {peer.seconds / own.seconds:.1f}× | {peer.peak_gb:.2f} GB | {own.peak_gb:.2f} GB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=["r8", "20ng"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print(f"{hardware()}\n| Corpus | Peer | Ours | Ratio | Peer's memory | Ours |")
    with tempfile.TemporaryDirectory() as folder:
        files = {
            corpus: (Path(folder, f"{corpus}-ours.npz"), Path(folder, f"{corpus}-theirs.npz"))
            for corpus in options.corpora
        }
        rows = [compare(corpus, *pair, options.repeats) for corpus, pair in files.items()]
        # Only now: a child's peak memory starts at its parent's.
        for ours, theirs in files.values():
            assert_same_matrix(load_npz(ours), load_npz(theirs))
            for key in ("ids", "words"):
                np.testing.assert_array_equal(np.load(ours)[key], np.load(theirs)[key])
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
