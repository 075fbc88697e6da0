"""`train` as a whole process beside fastText and LinearSVC, with a plot."""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.baselines import BASELINES
from benchmarks.common import (
    Measured,
    best_of,
    corpus_path,
    hardware,
    measure_module,
    results_folder,
)
from textgraph_tui.config.settings import ThreadSettings

OURS = "textgraph"


class Result(NamedTuple):
    corpus: str
    system: str
    seconds: float
    peak_gb: float
    accuracy: float


def measure_train(data: Path) -> Measured:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = "train", data, "--json", "-o", Path(scratch, "run")
        return measure_module("textgraph_tui", *arguments)


def systems(corpus: str, peers: list[str]) -> dict[str, Callable[[], Measured]]:
    """Ours comes first."""
    data, threads = corpus_path(corpus), str(ThreadSettings().thread_count)
    return {
        OURS: partial(measure_train, data),
        **{
            name: partial(measure_module, "benchmarks.baselines", name, data, threads)
            for name in peers
        },
    }


def plot(results: list[Result], path: Path) -> None:
    """Accuracy against time, in a panel for each corpus."""
    from matplotlib.figure import Figure

    corpora = list(dict.fromkeys(each.corpus for each in results))
    figure = Figure((4.5 * len(corpora), 3.8), layout="constrained")
    for axes, corpus in zip(
        figure.subplots(1, len(corpora), squeeze=False)[0], corpora, strict=True
    ):
        for each in results:
            if each.corpus == corpus:
                marker = "*" if each.system == OURS else "o"
                axes.scatter(
                    each.seconds, 100 * each.accuracy, 110, marker=marker, label=each.system
                )
        axes.set(title=corpus, xlabel="Whole process (s)", ylabel="Test accuracy (%)")
        axes.margins(0.1)
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=["banking77", "20ng"])
    parser.add_argument("--peers", nargs="+", choices=BASELINES, default=list(BASELINES))
    parser.add_argument("--repeats", type=int, default=1, help="each time is the best of these")
    parser.add_argument("--plot", type=Path, default=results_folder() / "accuracy-time.png")
    options = parser.parse_args()
    results: list[Result] = []

    print(f"{hardware()}\n| Corpus | System | Time | Times ours | Peak memory | Accuracy |")
    for corpus in options.corpora:
        for system, measure in systems(corpus, options.peers).items():
            measured = best_of(options.repeats, measure)
            accuracy = measured.output["test"]["accuracy"]
            results.append(Result(corpus, system, measured.seconds, measured.peak_gb, accuracy))
            ours = next(each for each in results if (each.corpus, each.system) == (corpus, OURS))
            print(
                f"| {corpus} | {system} | {measured.seconds:.2f} s "
                f"| {measured.seconds / ours.seconds:.1f} | {measured.peak_gb:.2f} GB "
                f"| {100 * accuracy:.2f} |",
                flush=True,
            )
    (results_folder() / "training.json").write_text(
        json.dumps([each._asdict() for each in results])
    )
    plot(results, options.plot)
    print(f"Wrote {options.plot}")


if __name__ == "__main__":
    main()
