"""The default model's test score and calibration on each corpus."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common import corpus_path, kept_run
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.runs.record import RunRecord

CORPORA = (
    *("20ng", "r8", "r52", "ohsumed", "mr", "banking77", "nsmc-sample", "reuters-multilabel"),
    *("dblp", "tweeteval-emoji", "imdb"),
)
ABLATIONS = {
    "transductive": ["--transductive"],
    "no-graph": ["--set", "graph=false"],
    "linear": ["--model", "linear"],
}
_BINS = 15


def run(corpus: str, variant: str = "default") -> Path:
    return kept_run(f"{corpus}.{variant}", corpus_path(corpus), *ABLATIONS.get(variant, []))


def score(folder: Path) -> str:
    test = RunRecord.load(folder).test
    assert test is not None
    return f"{100 * test.headline:.2f}"


def calibration_error(folder: Path) -> float:
    """The expected calibration error on the test split, over bins of equal width."""
    opened = OpenRun(folder)
    test = opened.labelled("test")
    gaps = opened.confidence[test] - (opened.labels[test] == opened.predicted[test])
    bins = np.minimum(opened.confidence[test] * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, gaps)).sum() / len(test))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--ablations", nargs="+", choices=ABLATIONS, default=[])
    options = parser.parse_args()

    # All training comes first, since a child's peak memory starts at its parent's.
    folders = {corpus: run(corpus) for corpus in options.corpora}
    print("| Corpus | Score | Calibration error |", *(f"{each} |" for each in options.ablations))
    for corpus, folder in folders.items():
        others = [f"{score(run(corpus, each))} |" for each in options.ablations]
        print(f"| {corpus} | {score(folder)} | {calibration_error(folder):.3f} |", *others)


if __name__ == "__main__":
    main()
