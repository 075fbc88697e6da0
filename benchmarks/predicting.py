"""python -m benchmarks predicting [PART...]: the tokeniser and the default model's file at work.

--before FOLDER also times the command of another checkout, which must have its extension built.
--processor-time is for a busy machine: it leaves out the time spent waiting for a core.
"""

import argparse
import csv
import os
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import textgraph_tui as tg
from benchmarks.common import corpus_path, hardware, kept_run, results_folder, run_from
from textgraph_tui.corpus.text.native_tokenizer import number_words
from textgraph_tui.events import silent
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.utils.optional_imports import optional

CORPORA = {"Short": "banking77", "Long": "r8", "Korean": "nsmc-sample"}
SCRIPTS = {
    "English": "r8",
    "Korean": "nsmc-sample",
    "Chinese": "chnsenticorp-hotel",
    "Tweets": "tweeteval-emoji",
}
CSV_ROWS = {"Short": 300_000, "Long": 50_000}
ROUNDS = 9


def least_seconds(jobs: Sequence[Callable[[], object]], rounds: int = ROUNDS) -> list[float]:
    """Each job's best time. They take turns, so that a change of load meets them all."""
    seconds: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, found in zip(jobs, seconds, strict=True):
            started = clock()
            job()
            found.append(clock() - started)
    return [min(each) for each in seconds]


def clock() -> float:
    if not ARGUMENTS.processor_time:
        return time.perf_counter()
    return time.process_time() + os.times().children_user + os.times().children_system


@cache
def documents(corpus: str) -> list[tg.Document]:
    found = tg.read(corpus_path(corpus))
    random.Random(0).shuffle(found)  # some are sorted by label
    return found


def new_texts(corpus: str) -> list[str]:
    return [each.text for each in documents(corpus) if each.split is tg.Split.TEST]


def model_file(corpus: str) -> Path:
    if not (path := results_folder() / f"{corpus}-inductive.safetensors").exists():
        run = kept_run(f"{corpus}-inductive", corpus_path(corpus), "--inductive")
        tg.export_model(run, path, report=silent)
    return path


def tokenising() -> None:
    samples = {title: [each.text for each in documents(name)] for title, name in SCRIPTS.items()}
    draw, emoji = random.Random(0), [*map(chr, range(0x1F600, 0x1F650)), "👍🏽", "🇰🇷", "❤️", "👩‍💻"]
    samples["Emoji"] = ["".join(draw.choices(emoji, k=20)) for _ in range(20_000)]
    print("| Texts | MB a second |")
    for title, texts in samples.items():
        (seconds,) = least_seconds([partial(number_words, texts, "unicode")], 5)
        print(f"| {title} | {sum(len(each.encode()) for each in texts) / seconds / 1e6:.0f} |")


def in_memory() -> None:
    """On one thread. fastText has bigrams, and is given its texts lower-cased and on one line."""
    fasttext = optional("fasttext", "This comparison")
    print("| Texts | fastText, a second | `probabilities` | `tg.predict` | One text a call |")
    cases = [(title, corpus, dict[str, int]()) for title, corpus in CORPORA.items()]
    cases.append(("Korean, fastText with subwords", CORPORA["Korean"], {"minn": 2, "maxn": 4}))
    for title, corpus, more in cases:
        with tempfile.TemporaryDirectory() as folder:
            training = (each for each in documents(corpus) if each.split is tg.Split.TRAIN)
            lines = (f"__label__{each.label} {_for_fasttext(each.text)}\n" for each in training)
            (path := Path(folder, "train")).write_text("".join(lines), "utf-8")
            peer = fasttext.train_supervised(str(path), wordNgrams=2, thread=1, verbose=0, **more)
        model, texts = tg.load(model_file(corpus), tg.ComputeSettings(threads=1)), new_texts(corpus)
        theirs, *ours, singly = least_seconds(
            [
                partial(peer.predict, list(map(_for_fasttext, texts))),
                partial(model.probabilities, texts),
                partial(tg.predict, model, texts),
                partial(_one_by_one, model, texts[:500]),
            ]
        )
        tested = (each.label for each in documents(corpus) if each.split is tg.Split.TEST)
        answers = peer.predict(list(map(_for_fasttext, texts)))[0]
        is_right = [f"__label__{a}" == b for a, (b,) in zip(tested, answers, strict=True)]
        title += f" (its accuracy: {sum(is_right) / len(texts):.1%})"
        del peer  # it takes most of a gigabyte
        rates = " | ".join(f"{len(texts) / each:,.0f} ({theirs / each:.1f}×)" for each in ours)
        print(f"| {title} | {len(texts) / theirs:,.0f} | {rates} | {singly / 500 * 1e3:.3f} ms |")


def _for_fasttext(text: str) -> str:
    return " ".join(text.lower().split())


def _one_by_one(model: StoredModel, texts: list[str]) -> None:
    for text in texts:
        tg.predict(model, [text])


def csv_to_csv() -> None:
    """The whole command, start-up included."""
    print("| Texts | Rows | Seconds |" + (" Before | Ratio |" if ARGUMENTS.before else ""))
    for title, count in CSV_ROWS.items():
        corpus = CORPORA[title]
        with tempfile.TemporaryDirectory() as folder:
            with (table := Path(folder, "new.csv")).open("w", encoding="utf-8", newline="") as file:
                rows = enumerate(islice(cycle(new_texts(corpus)), count))
                csv.writer(file).writerows([("id", "text"), *rows])
            models = {Path.cwd(): model_file(corpus)}
            if before := ARGUMENTS.before:  # it may not read this version's files
                run, models[before] = Path(folder, "run"), Path(folder, "before.safetensors")
                run_from(before, "train", corpus_path(corpus), "--inductive", "-o", run)
                run_from(before, "export-model", run, "-o", models[before])
            output = "-o", Path(folder, "labelled.csv"), "--force"
            jobs = [partial(run_from, at, "predict", models[at], table, *output) for at in models]
            now, *then = least_seconds(jobs, 2)
        compared = "".join(f" {each:.2f} | {each / now:.1f}× |" for each in then)
        print(f"| {title} | {count:,} | {now:.2f} |{compared}")


PARTS = {each.__name__: each for each in (tokenising, in_memory, csv_to_csv)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--before", type=Path)
    parser.add_argument("--processor-time", action="store_true")
    ARGUMENTS = parser.parse_args()
    print(hardware())
    for part in ARGUMENTS.parts or PARTS:
        print(f"\n{part}", flush=True)
        PARTS[part]()
