"""A model's accuracy on a user's file under other flags, by which its defaults are chosen.

    python -m benchmarks file_defaults textgcn sgc --flags "" "--min-count 1" "--set patience=30"

It is scored on training rows that are held out, or with --test on the test rows. Results are kept,
so it resumes. Each run has one thread.
"""

import argparse
import json
import random
import shlex
import statistics
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import textgraph_tui as tg
from benchmarks.common import corpus_path, measure_command, results_folder
from textgraph_tui.corpus.writers import write_documents
from textgraph_tui.events import silent
from textgraph_tui.utils.files import write_json

CORPORA = ("banking77", "clinc150", "snippets", "agnews-sample", "nsmc-sample")
TRAINING_ROWS, HELD_OUT_ROWS = 6000, 2000


@cache
def rows(corpus: str, size: int, on_test: bool) -> list[tg.Document]:
    documents = tg.read(corpus_path(corpus), report=silent)
    training = [each for each in documents if each.split is tg.Split.TRAIN]
    random.Random(0).shuffle(training)
    scored = [each._replace(split=tg.Split.TEST) for each in training[:HELD_OUT_ROWS]]
    if on_test:
        scored = [each for each in documents if each.split is tg.Split.TEST]
    return training[HELD_OUT_ROWS:][:size] + scored


def accuracy(model: str, flags: str, corpus: str, size: int, on_test: bool) -> float:
    kept = results_folder() / "file-defaults" / f"{model} {corpus} {size} {on_test} {flags}.json"
    if not kept.exists():
        with TemporaryDirectory() as folder:
            write_documents(data := Path(folder, "data.jsonl"), rows(corpus, size, on_test))
            arguments = "--model", model, "--threads", "1", *shlex.split(flags)
            run = measure_command("train", data, *arguments, "-o", Path(folder, "run"))
        write_json(kept, {"accuracy": run.output["test"]["accuracy"], "seconds": run.seconds})
    return float(json.loads(kept.read_bytes())["accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--flags", nargs="+", default=[""], help="of `train`, for each row")
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--rows", type=int, default=TRAINING_ROWS, help="the most to train on")
    parser.add_argument("--test", action="store_true")
    options = parser.parse_args()
    print("| Model | Flags |", " | ".join(options.corpora), "| Mean |")
    for model in options.models:
        for flags in options.flags:
            scores = [
                accuracy(model, flags, each, options.rows, options.test) for each in options.corpora
            ]
            shown = (f"{100 * each:.1f}" for each in [*scores, statistics.mean(scores)])
            print(f"| `{model}` | {flags} |", " | ".join(shown), "|", flush=True)


if __name__ == "__main__":
    main()
