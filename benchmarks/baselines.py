"""The peers of `train`, as a script: NAME CORPUS.jsonl.gz THREADS.

Each learns from the training split, and prints its test accuracy as JSON. None is tuned.
"""

import gzip
import json
import random
import re
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

Rows = list[dict[str, str]]


def linear_svc(train: Rows, test: Rows, threads: int) -> float:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC())
    model.fit([row["text"] for row in train], [row["label"] for row in train])
    return float(model.score([row["text"] for row in test], [row["label"] for row in test]))


def fast_text(ngrams: int, train: Rows, test: Rows, threads: int) -> float:
    import fasttext

    def line(row: dict[str, str]) -> str:
        words = re.findall(r"\w+|[^\w\s]", row["text"].lower())
        return f"__label__{'_'.join(row['label'].split())} {' '.join(words)}\n"

    random.Random(0).shuffle(train)  # it reads in order, and some corpora are sorted by label
    with tempfile.TemporaryDirectory() as folder:
        training_file, test_file = Path(folder, "train"), Path(folder, "test")
        training_file.write_text("".join(map(line, train)), "utf-8")
        test_file.write_text("".join(map(line, test)), "utf-8")
        model = fasttext.train_supervised(
            str(training_file), epoch=50, lr=0.5, wordNgrams=ngrams, thread=threads, verbose=0
        )
        return float(model.test(str(test_file))[1])


BASELINES: dict[str, Callable[[Rows, Rows, int], float]] = {
    "TF-IDF + LinearSVC": linear_svc,
    "fastText": partial(fast_text, 1),
    "fastText, bigrams": partial(fast_text, 2),
}


def main(name: str, corpus: str, threads: str) -> None:
    with gzip.open(corpus, "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    train, test = ([row for row in rows if row["split"] == split] for split in ("train", "test"))
    print(json.dumps({"test": {"accuracy": BASELINES[name](train, test, int(threads))}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
