"""A TextGCN epoch, validation included, beside PyTorch Geometric's on the same graph."""

import argparse
import statistics

import numpy as np

from benchmarks.common import corpus_path, hardware, measure_module


def compare(corpus: str, epochs: int, device: str) -> str:
    # Ours runs on either side of the peer, since a shared machine's speed drifts.
    arguments = corpus_path(corpus), str(epochs), device
    before, peer, after = (
        measure_module("benchmarks.trainers", side, *arguments) for side in ("ours", "pyg", "ours")
    )
    np.testing.assert_allclose(before.output["losses"], peer.output["losses"], rtol=1e-4)
    theirs = statistics.median(peer.output["seconds"])
    ours = statistics.median(before.output["seconds"] + after.output["seconds"])
    memory = (f"{each.output['gpu_gb'] or each.peak_gb:.2f} GB" for each in (peer, before))
    accuracies = (f"{each.output['accuracies'][-1]:.1%}" for each in (peer, before))
    cells = f"{1000 * theirs:,.1f} ms", f"{1000 * ours:,.1f} ms", f"{theirs / ours:.1f}×"
    title = " on ".join(filter(None, [corpus, peer.output["gpu"]]))
    return f"| {' | '.join([title, *cells, *memory, *accuracies])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=["r8", "20ng"])
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    print(hardware())
    print("| Corpus | PyG | Ours | Ratio | PyG's memory | Ours | PyG's validation | Ours |")
    for corpus in options.corpora:
        print(compare(corpus, options.epochs, options.device), flush=True)


if __name__ == "__main__":
    main()
