"""Test accuracy of each model on the five standard corpora, at its default settings."""

import argparse
import json
import shutil
import statistics
from dataclasses import asdict

from benchmarks.common import Measured, corpus_path, hardware, measure_command, results_folder
from textgraph_tui.catalog import MODELS
from textgraph_tui.corpus.known import find_corpus
from textgraph_tui.files import write_json


def trial(model: str, corpus: str, seed: int, inductive: bool) -> Measured:
    name = f"{corpus}-{model}-{seed}" + "-inductive" * inductive
    result, run = results_folder() / f"{name}.json", results_folder() / name
    if not result.exists():
        shutil.rmtree(run, ignore_errors=True)
        flags = ["--model", model, "--seed", str(seed), *["--inductive"] * inductive]
        if MODELS[model].paper:
            flags += ["--preset", str(find_corpus(corpus).preset)]
        write_json(result, asdict(measure_command("train", corpus_path(corpus), *flags, "-o", run)))
    return Measured(**json.loads(result.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=["r8", "r52", "ohsumed", "mr", "20ng"])
    parser.add_argument("--models", nargs="+", default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--inductive", action="store_true")
    options = parser.parse_args()

    print(hardware())
    print("| Model | Corpus | Protocol | Accuracy | Each seed | Seconds | Peak GB |")
    for model in options.models:
        for corpus in options.corpora:
            trials = [
                trial(model, corpus, seed, options.inductive) for seed in range(options.seeds)
            ]
            scores = [100 * each.output["test"]["accuracy"] for each in trials]
            print(
                f"| {model} | {corpus} | {trials[0].output['test']['protocol']} "
                f"| {statistics.mean(scores):.2f} | {', '.join(f'{s:.2f}' for s in scores)} "
                f"| {statistics.mean(each.seconds for each in trials):.0f} "
                f"| {max(each.peak_gb for each in trials):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
