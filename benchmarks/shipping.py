"""python -m benchmarks shipping [PART...]: abstention, novelty, drift and a model file's size."""

import gzip
import json
import random
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import textgraph_tui as tg
from benchmarks.common import corpus_path, kept_run, results_folder
from textgraph_tui.config.settings import DEFAULT_ENCODER
from textgraph_tui.corpus.text.tokenizers import TOKENIZERS
from textgraph_tui.events import silent
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.utils.optional_imports import optional

SAMPLES = 20


def held_out(corpus: str) -> list[tg.Document]:
    return [each for each in tg.read(corpus_path(corpus)) if each.split is tg.Split.TEST]


def inductive_run(corpus: str, *flags: str) -> StoredModel:
    name = f"{corpus}-inductive{'-encoder' if flags else ''}"
    return tg.load(kept_run(name, corpus_path(corpus), "--inductive", *flags))


def novelty(*flags: str) -> None:
    """CLINC150's test rows against its out-of-scope requests."""
    with gzip.open(corpus_path("clinc150-out-of-scope"), "rt") as file:
        foreign = [json.loads(line)["text"] for line in file]
    own = [each.text for each in held_out("clinc150")]
    predictions = tg.predict(inductive_run("clinc150", *flags), own + foreign)
    is_foreign = np.arange(len(predictions)) >= len(own)
    scores = np.array([each.novelty for each in predictions], float)
    by_probability = roc_auc_score(is_foreign, [-each.probability for each in predictions])
    print(
        f"AUROC {roc_auc_score(is_foreign, scores):.2%} (probability alone {by_probability:.2%}). "
        f"--max-novelty 0.95 withholds {np.mean(scores[is_foreign] > 0.95):.1%} of the "
        f"out-of-scope texts and {np.mean(scores[~is_foreign] > 0.95):.1%} of the others."
    )


def novelty_with_encoder() -> None:
    novelty("--encoder", DEFAULT_ENCODER)


def precision() -> None:
    model, rows = inductive_run("banking77"), held_out("banking77")
    assert isinstance(model, tg.Classifier) and model.run.record.test
    print(f"train {model.run.record.test.accuracy}, evaluate {tg.evaluate(model, rows).accuracy}")
    for wanted in (0.95, 0.98):
        found = tg.evaluate(model, rows, abstention=tg.AbstentionSettings(precision=wanted))
        print(f"--precision {wanted}: {found.accuracy:.2%} on {found.coverage:.2%} of the rows")


def drift() -> None:
    """How many samples of Banking77's test rows, mixed with CLINC150's, raise the alarm."""
    model, draw = inductive_run("banking77"), random.Random(0)
    own, foreign = ([each.text for each in held_out(name)] for name in ("banking77", "clinc150"))

    def is_found(texts: Sequence[str]) -> bool:
        found = tg.evaluate(model, texts).drift
        return bool(found and found.detected)

    print(f"All the test rows: {is_found(own)}. All of CLINC150's: {is_found(foreign)}.")
    print("| Rows | None foreign | A tenth | A fifth |")
    for size in (100, 300, 1000):
        alarms = [
            sum(
                is_found(draw.sample(own, size - count) + draw.sample(foreign, count))
                for _ in range(SAMPLES)
            )
            for count in (0, size // 10, size // 5)
        ]
        print(f"| {size:,} | {' | '.join(map(str, alarms))} |")


def size() -> None:
    """20NG's default run, and model files made from it, on its test rows as new text."""
    run, rows = tg.load(kept_run("20ng", corpus_path("20ng"))), held_out("20ng")
    assert isinstance(run, tg.Classifier) and run.run.record.test
    folder_size = sum(each.stat().st_size for each in run.path.iterdir()) / 1e6
    print(f"The run: {folder_size:.0f} MB, {run.run.record.test.accuracy:.2%} in training")
    for limit in (None, 5, 3.5):
        path = results_folder() / f"20ng-{limit or 'default'}.safetensors"
        exported = tg.export_model(run, path, max_size=limit, report=silent)
        accuracy = tg.evaluate(path, rows).accuracy
        print(
            f"--max-size {limit}: {exported.size / 1e6:.1f} MB, {accuracy:.2%}", exported.card.cost
        )


def fasttext_size() -> None:
    """fastText on the same split and the same tokens, before and after its own quantisation."""
    fasttext = optional("fasttext", "This comparison")
    documents, tokenizer = tg.read(corpus_path("20ng")), TOKENIZERS["unicode"]
    random.Random(0).shuffle(documents)  # the corpus is sorted by label
    with tempfile.TemporaryDirectory() as folder:
        train, test, saved = (Path(folder, name) for name in ("train", "test", "model"))
        for path, split in (train, tg.Split.TRAIN), (test, tg.Split.TEST):
            rows = (each for each in documents if each.split is split)
            lines = (
                f"__label__{each.label} {' '.join(tokenizer.tokens(each.text))}\n" for each in rows
            )
            path.write_text("".join(lines), "utf-8")
        model = fasttext.train_supervised(str(train), epoch=50, lr=1.0, thread=1, verbose=0)
        for title in ("whole", "quantised"):
            if title == "quantised":
                model.quantize(
                    str(train), qnorm=True, retrain=True, cutoff=70_000, thread=1, verbose=0
                )
            model.save_model(str(saved))
            print(f"{title}: {saved.stat().st_size / 1e6:.1f} MB, {model.test(str(test))[1]:.2%}")


PARTS = {
    each.__name__: each
    for each in (precision, drift, novelty, novelty_with_encoder, size, fasttext_size)
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(f"\n{part}", flush=True)
        PARTS[part]()
