"""graph-linear on every corpus: accuracy, ablations, calibration and few labels."""

import statistics
from pathlib import Path

import numpy as np

from benchmarks.common import corpus_path, kept_run
from textgraph_tui.analysis.review import Review
from textgraph_tui.runs.record import RunRecord

STANDARD = ("20ng", "r8", "r52", "ohsumed", "mr")
OTHERS = ("imdb", "dblp", "chnsenticorp-hotel", "tweeteval-emoji")
INDUCTIVE = {
    "linear": ["--model", "linear"],
    "no-graph": ["--inductive", "--set", "graph=false"],
    "inductive": ["--inductive"],
}
_BINS = 15
_DRAWS = 5


def run(corpus: str, variant: str, *flags: str) -> Path:
    return kept_run(f"{corpus}.{variant}", corpus_path(corpus), *flags)


def score(folder: Path) -> float:
    test = RunRecord.load(folder).test
    assert test is not None
    return 100 * test.headline


def calibration_error(folder: Path) -> float:
    """The mean gap between confidence and accuracy on test, over bins of equal width."""
    review = Review(folder)
    test = review.labelled("test")
    gaps = review.confidence[test] - (review.labels[test] == review.predicted[test])
    bins = np.minimum(review.confidence[test] * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, gaps)).sum() / len(test))


def main() -> None:
    for corpus in STANDARD:
        folder = run(corpus, "default")
        print(f"{corpus}: {score(folder):.2f}, calibration error {calibration_error(folder):.3f}")

    print("Inductive:", *INDUCTIVE)
    rows = []
    for corpus in STANDARD + OTHERS:
        rows.append([score(run(corpus, name, *flags)) for name, flags in INDUCTIVE.items()])
        print(corpus, *(f"{each:.2f}" for each in rows[-1]))
    print("mean", *(f"{each:.2f}" for each in np.mean(rows, axis=0)))

    for corpus in ("r8", "20ng"):
        scores = [
            score(run(corpus, f"few{seed}", "--label-share", "0.01", "--seed", str(seed)))
            for seed in range(_DRAWS)
        ]
        mean, spread = statistics.mean(scores), statistics.stdev(scores)
        print(f"{corpus}, 1% of the labels: {mean:.2f} ±{spread:.2f}")


if __name__ == "__main__":
    main()
