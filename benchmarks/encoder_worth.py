"""What an encoder adds to the default model, and what a prediction costs with it and without.

python -m benchmarks encoder_worth [all_labels|few_labels|other_scripts|distilled|cost]...

Times are of one thread's processor, for the test texts in batches.
"""

import gzip
import json
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import textgraph_tui as tg
from benchmarks.common import corpus_path, results_folder
from benchmarks.few_label_tasks import Task, kept, result_path, setfit
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.config.settings import DEFAULT_ENCODER, ComputeSettings, GraphSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.events import silent
from textgraph_tui.nn.encoder.embeddings import FrozenEncoder
from textgraph_tui.runs.folders import is_run
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.stages import Context

ONE_THREAD = ComputeSettings(threads=1, device="cpu")
DRAWS = range(3)
_TIMED_WITH_ENCODER = 500


def trained(
    corpus: str, encoder: str | None, per_class: int | None = None, draw: int | None = 0
) -> Path:
    """A kept run with no setting but the encoder, on all the labels or so many a class."""
    name = f"{corpus}-{per_class or 'all'}-{draw}-{Path(encoder or 'words').name}"
    if not is_run(folder := results_folder() / "encoder-worth" / name):
        with TemporaryDirectory() as scratch:
            data = corpus_path(corpus)
            if per_class:
                data = Path(Task(corpus, per_class, draw).arguments(Path(scratch))[0])
            tg.train(data, encoder=encoder, output=folder, compute=ONE_THREAD, report=silent)
    return folder


def exported(run: Path, *, without_encoder: bool = False) -> Path:
    path = run.with_name(f"{run.name}{'-distilled' if without_encoder else ''}.safetensors")
    if not path.exists():
        tg.export_model(tg.load(run, compute=ONE_THREAD), path, without_encoder=without_encoder)
    return path


def report(title: str, runs: Sequence[Path]) -> None:
    records = [RunRecord.load(each) for each in runs]
    scores = [100 * each.test.accuracy for each in records if each.test]
    used = sorted({each.request.encoder.encoder or "no encoder" for each in records})
    print(f"{title}: {np.mean(scores):.2f} {np.round(scores, 1)}, with {used}", flush=True)


def all_labels() -> None:
    for corpus, encoder in (
        ("banking77", DEFAULT_ENCODER),
        ("clinc150", DEFAULT_ENCODER),
        ("mr", "auto"),
        ("agnews-sample", DEFAULT_ENCODER),
    ):
        for each in (encoder, None):
            report(f"{corpus}, {each}", [trained(corpus, each)])


def few_labels() -> None:
    report("banking77, the published 5 a class, auto", [trained("banking77", "auto", 5, None)])
    for corpus, draws in ("banking77", DRAWS), ("mr", range(10)):  # MR has only ten labels
        report(f"{corpus}, 5 a class, auto", [trained(corpus, "auto", 5, each) for each in draws])


def other_scripts() -> None:
    for corpus in ("chnsenticorp-hotel", "nsmc-sample"):
        for encoder in (DEFAULT_ENCODER, None):
            report(f"{corpus}, {encoder}", [trained(corpus, encoder)])
            report("  10 a class", [trained(corpus, encoder, 10, each) for each in DRAWS])


def distilled() -> None:
    for corpus, encoder in (("banking77", DEFAULT_ENCODER), ("mr", "auto")):
        texts, _ = Task(corpus, 5).split(Split.TEST)
        for draw in (*DRAWS, None) if corpus == "banking77" else DRAWS:
            path = exported(trained(corpus, encoder, 5, draw), without_encoder=True)
            model = tg.load(path, compute=ONE_THREAD)
            confidence = model.probabilities(texts).max(axis=1).mean()
            print(
                f"{corpus}, 5 a class, draw {draw}: {model.card.cost}, "
                f"mean probability {confidence:.3f}, {path.stat().st_size / 1e6:.1f} MB",
                flush=True,
            )


Predict = Callable[[list[str]], Sequence[Any]]


def of_file(path: Path) -> Predict:
    model = tg.load(path, compute=ONE_THREAD)
    return lambda texts: [each.label for each in model.predict(texts, novelty=False)]


@cache
def _encoder() -> FrozenEncoder:
    context = Context(0, GraphSettings(), 0, "cpu", 1)
    return FrozenEncoder.pretrained(DEFAULT_ENCODER, GraphLinearSettings(), context)


def regression(texts: list[str], labels: list[str], *, encodes: bool) -> tuple[Predict, Predict]:
    """Logistic regression as it predicts with any cached embeddings, and as it does in service."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    cached = fresh = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts).transform
    if encodes:
        cached, fresh = _encoder(), _encoder().embed
    model = LogisticRegression(C=100, max_iter=1000).fit(cached(texts), labels)
    return lambda new: model.predict(cached(new)), lambda new: model.predict(fresh(new))


def cost() -> None:
    """The README's table: Banking77's accuracy at 2 and 5 labels a class and with all."""
    corpus, shots = "banking77", (2, 5, None)
    texts, labels = Task(corpus, 2).split(Split.TEST)

    def accuracy(predicted: Sequence[Any]) -> str:
        return f"{100 * np.mean(np.asarray(predicted) == labels):.1f}"

    def row(title: str, scores: Sequence[str], predict: Predict, count: int = len(texts)) -> None:
        sample = texts[:: len(texts) // count]
        predict(sample[:8])
        started = time.process_time()
        predict(sample)
        microseconds = 1e6 * (time.process_time() - started) / len(sample)
        print(f"| {title} | {' | '.join(scores)} | {microseconds:,.0f} |", flush=True)

    def stored(run: Path) -> list[str]:
        model = tg.load(run, compute=ONE_THREAD)
        assert model.run
        tested = model.run.probabilities[model.run.corpus.members(Split.TEST)]
        return [model.classes[at] for at in tested.argmax(axis=1)]

    print("| Banking77 | 2 labels a class | 5 | All | µs a text |")
    for title, encoder in (("textgraph", None), ("distilled from MiniLM", DEFAULT_ENCODER)):
        runs = (trained(corpus, encoder, each) for each in shots)
        models = [of_file(exported(run, without_encoder=bool(encoder))) for run in runs]
        row(title, [accuracy(each(texts)) for each in models], models[1])
    runs_with = [trained(corpus, DEFAULT_ENCODER, each) for each in shots]
    scores = [accuracy(stored(run)) for run in runs_with]
    row("with MiniLM", scores, of_file(exported(runs_with[-1])), _TIMED_WITH_ENCODER)
    for title, encodes in (("regression on TF-IDF", False), ("regression on MiniLM", True)):
        training = (Task(corpus, each or sys.maxsize).split(Split.TRAIN) for each in shots)
        fits = [regression(*each, encodes=encodes) for each in training]
        scores = [accuracy(cached(texts)) for cached, _ in fits]
        row(title, scores, fits[1][1], _TIMED_WITH_ENCODER if encodes else len(texts))
    if result_path(setfit, Task(corpus, 2)).exists():  # `few_labels setfit` measures it
        print(f"| SetFit | {100 * kept(setfit, Task(corpus, 2))['accuracy']:.1f} |")
    with gzip.open(corpus_path(f"{corpus}-llm-labels"), "rt") as lines:
        answers = {str(each["id"]): each for each in map(json.loads, lines)}
    tested = [each.id for each in Task(corpus, 2).documents() if each.split is Split.TEST]
    for llm in ("gpt35", "gpt4"):
        print(f"| {llm}, as recorded | {accuracy([answers[each][llm] for each in tested])} |")


if __name__ == "__main__":
    sections = {
        each.__name__: each for each in (all_labels, few_labels, other_scripts, distilled, cost)
    }
    with threadpool_limits(1):
        for name in sys.argv[1:] or sections:
            sections[name]()
