"""How quickly the labelling screen answers: 10,000 texts of `clinc150`, with 300 labels given."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import textgraph_tui as tg
from benchmarks.app import ENTER, app_on, show
from benchmarks.common import hardware
from benchmarks.labelling import Corpus
from textgraph_tui.config.settings import DEFAULT_ENCODER
from textgraph_tui.corpus.writers import write_documents
from textgraph_tui.labelling.session import LabellingSession

TEXTS, LABELS, PRESSES = 10_000, 300, 20


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def answer(session: LabellingSession, corpus: Corpus) -> None:
    if question := session.next_question():
        session.label(question.document.id, corpus.labels[question.document.id])


def main() -> None:
    corpus = Corpus("clinc150")
    order = np.random.default_rng(0).permutation(len(corpus.pool))[:TEXTS]
    print(f"{hardware()}\n\n| Step | Median | Longest |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        table, answers = Path(folder, "texts.csv"), Path(folder, "answers.jsonl")
        write_documents(table, [corpus.pool[at] for at in order])
        session = tg.label(table, encoder=DEFAULT_ENCODER, answers=answers)
        while session.labels.count < LABELS:
            answer(session, corpus)
        show("Load the encoder and build the graph", [seconds(session.learner)])
        session.refit()  # the first one embeds the class names
        refits, estimates = [], []
        for _ in range(5):
            for _ in range(5):  # so that an estimate is due
                answer(session, corpus)
            refits.append(seconds(session.refit))
            estimates.append(seconds(session.update))
        show("Refit the model and choose the next texts", refits)
        show("Estimate the accuracy", estimates)

        flags = "--encoder", DEFAULT_ENCODER, "--answers", str(answers)
        with app_on(table, *flags, subcommand="label") as terminal:
            terminal.wait_for("random texts")
            # The totals are drawn in the same frame as the text. Most presses fall during a refit.
            totals = (f"{session.labels.count + 1 + each} of" for each in range(PRESSES))
            show("From Enter to the next text", [terminal.press(ENTER, each) for each in totals])


if __name__ == "__main__":
    main()
