"""What the final fit adds to `train`'s time, as a whole process, on corpora less their splits."""

import argparse
import gzip
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import Measured, best_of, corpus_path, hardware, measure_module
from textgraph_tui.__main__ import main as textgraph
from textgraph_tui.config.request import TrainRequest

CORPORA = ["banking77", "snippets", "agnews-sample", "nsmc-sample", "dblp", "20ng"]
WITH, WITHOUT = "with", "without"
TARGET = 1 / 3


def write_without_splits(corpus: str, path: Path) -> None:
    with gzip.open(corpus_path(corpus)) as lines, path.open("w") as file:
        for row in map(json.loads, lines):
            print(json.dumps({"text": row["text"], "label": row["label"]}), file=file)


def measure_train(data: Path, way: str) -> Measured:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = "train", data, "--json", "-o", Path(scratch, "run")
        measured = measure_module("benchmarks.final_fit", way, *arguments)
    assert bool(measured.output["learnt_test"]) == (way == WITH)
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--repeats", type=int, default=3, help="each time is the best of these")
    options = parser.parse_args()
    print(f"{hardware()}\n| Corpus | Without | With | Added | At most {TARGET:.0%} |")
    for corpus in options.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            write_without_splits(corpus, data := Path(scratch, "corpus.jsonl"))
            short, full = (
                best_of(options.repeats, partial(measure_train, data, way)).seconds
                for way in (WITHOUT, WITH)
            )
        added = full / short - 1
        verdict = "met" if added <= TARGET else "missed"
        print(f"| {corpus} | {short:.2f} s | {full:.2f} s | {added:.0%} | {verdict} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] in ([WITH], [WITHOUT]):
        # No flag leaves out the final fit alone.
        with patch.object(TrainRequest, "learns_drawn_test", sys.argv.pop(1) == WITH):
            textgraph()
    else:
        main()
