"""An encoder's speed: `embedding`, `start`, `step` or `sharing`, or by default all four."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

import textgraph_tui as tg
from benchmarks.common import corpus_path, hardware, kept_run, measure_command, results_folder
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.config.settings import (
    DEFAULT_ENCODER,
    GraphSettings,
    ReadSettings,
    ThreadSettings,
)
from textgraph_tui.corpus.source import Source
from textgraph_tui.events import Event, Progress, silent
from textgraph_tui.nn.encoder.embeddings import FrozenEncoder, exported_encoders
from textgraph_tui.stages import Context
from textgraph_tui.utils.arrays import prefixed, under

THREADS = ThreadSettings().thread_count
# On one thread, processor time is the same as the clock's, and other jobs disturb it less.
now = time.process_time if THREADS == 1 else time.perf_counter


def sample(corpus: str, size: int) -> list[dict[str, str]]:
    documents = Source(str(corpus_path(corpus)), ReadSettings()).read()
    chosen = np.random.default_rng(0).permutation(len(documents))[:size]
    return [{"text": documents[at].text, "label": str(documents[at].label)} for at in chosen]


def written(rows: list[dict[str, str]], path: Path) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def embedding(size: int) -> None:
    """Short texts a second, tokenising included, as the best of two rounds in turn."""
    context = Context(0, GraphSettings(), 0, "cpu", THREADS)
    state = FrozenEncoder.pretrained(DEFAULT_ENCODER, GraphLinearSettings(), context).to_arrays()
    peer = SentenceTransformer(DEFAULT_ENCODER, device="cpu")
    sides: dict[str, Callable[[list[str]], np.ndarray]] = {
        "sentence-transformers": peer.encode,
        "A run": FrozenEncoder.restore(state, context),
    }
    for name, quantize in [("A model file", False), ("In eight bits", True)]:
        arrays = exported_encoders(prefixed("encoder", state), quantize, THREADS, silent)
        sides[name] = FrozenEncoder.restore(under("encoder", arrays), context)
    for corpus in ("banking77", "mr"):
        texts = [row["text"] for row in sample(corpus, size)]
        seconds, vectors = dict.fromkeys(sides, np.inf), {}
        for name, embed in [*sides.items()] * 2:
            started, vectors[name] = now(), embed(texts)
            seconds[name] = min(seconds[name], now() - started)
        for name in sides:
            ratio = seconds["sentence-transformers"] / seconds[name]
            cosine = (vectors[name] * vectors["sentence-transformers"]).sum(axis=1).mean()
            print(
                f"| {corpus} | {name} | {size / seconds[name]:.0f} | {ratio:.2f}× | {cosine:.4f} |"
            )


def start(size: int) -> None:
    """`predict` of one line as a process, as the median of five, and what each file costs."""
    run = kept_run("banking77-encoder", corpus_path("banking77"), "--encoder", DEFAULT_ENCODER)
    line = written(sample("banking77", 1), results_folder() / "one-line.jsonl")
    for quantize in (False, True):
        path = results_folder() / "encoder.safetensors"
        file = tg.export_model(run, path, quantize_encoder=quantize, force=True, report=silent)
        times = [measure_command("predict", path, line).seconds for _ in range(5)]
        print(f"{file.size / 1e6:.0f} MB, {statistics.median(times):.2f} s, {file.card.cost}")


def step(size: int) -> None:
    """A step of `bert` on 16 texts, as the mean of an epoch."""
    for corpus, count in [("mr", size), ("r8", size // 2)]:
        times: list[float] = []

        def note(event: Event, times: list[float] = times) -> None:
            if isinstance(event, Progress) and event.task.startswith(("Epoch", "Training")):
                times.append(now())

        with TemporaryDirectory() as folder:
            data = written(sample(corpus, count), Path(folder, "data.jsonl"))
            settings = {"epochs": 1, "least_updates": 1}
            tg.train(data, "bert", settings, output=Path(folder, "run"), report=note)
        print(f"{corpus}: {1000 * np.diff(times)[1:].mean():.0f} ms")


def sharing(size: int) -> None:
    """Two trainings started together, against one after the other."""
    with TemporaryDirectory() as folder:
        data = written(sample("mr", size), Path(folder, "data.jsonl"))
        for model in ("bert", "texting"):
            command = [sys.executable, "-m", "textgraph_tui", "train", str(data), "--json"]
            command += ["--model", model, "--set", f"epochs={1 if model == 'bert' else 20}", "-o"]
            seconds = []
            for jobs in (1, 2):
                started = time.perf_counter()
                launch = partial(subprocess.Popen, stdout=subprocess.DEVNULL)
                running = [
                    launch([*command, f"{folder}/{model}-{jobs}-{at}"]) for at in range(jobs)
                ]
                if any([each.wait() for each in running]):  # noqa: C419 (all must end)
                    sys.exit(f"This failed: {' '.join(command)}")
                seconds.append(time.perf_counter() - started)
            alone, together = seconds
            print(f"{model}: {alone:.1f} s alone, {together:.1f} s, {together / alone / 2:.2f}×")


def main() -> None:
    benchmarks = {each.__name__: each for each in (embedding, start, step, sharing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks))
    parser.add_argument("--texts", type=int, default=1024)
    arguments = parser.parse_args()
    print(hardware())
    torch.set_num_threads(THREADS)
    for name in arguments.names:
        benchmarks[name](arguments.texts)


if __name__ == "__main__":
    main()
