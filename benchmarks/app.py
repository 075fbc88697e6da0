"""How long the terminal app takes to answer, from a key sent to a terminal to the text drawn."""

import json
import os
import pty
import select
import statistics
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.common import corpus_path, hardware, kept_run, results_folder
from textgraph_tui.analysis.review import Review

ENTER, ESCAPE, DOWN = "\r", "\x1b[27u", "\x1b[B"
REPEATS = 9
_PATIENCE = 120  # seconds


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def wait_for(self, text: str) -> None:
        drawn, deadline = b"", time.monotonic() + _PATIENCE
        while text.encode() not in drawn:
            if not select.select([self._descriptor], [], [], deadline - time.monotonic())[0]:
                sys.exit(f"The app never drew {text!r}.")
            drawn += os.read(self._descriptor, 1 << 16)

    def rest(self, seconds: float = 0.4) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self._descriptor], [], [], left)[0]:
                os.read(self._descriptor, 1 << 16)

    def press(self, keys: str, until: str = "") -> float:
        """Seconds until the text is drawn."""
        started = time.perf_counter()
        os.write(self._descriptor, keys.encode())
        self.wait_for(until)
        seconds = time.perf_counter() - started
        self.rest()
        return seconds


@contextmanager
def app_on(target: Path | str) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (44, 160))
    command = [sys.executable, "-P", "-m", "textgraph_tui", "tui", str(target)]
    environment = os.environ | {"TERM": "xterm-256color"}
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as process:
        try:
            yield (terminal := Terminal(ours))
        finally:
            process.terminate()
            while process.poll() is None:
                terminal.rest()
    os.close(ours)
    os.close(theirs)


def show(action: str, seconds: list[float]) -> None:
    median, longest = 1000 * statistics.median(seconds), 1000 * max(seconds)
    print(f"| {action} | {median:.0f} ms | {longest:.0f} ms |", flush=True)


def opening(run: Path) -> float:
    started = time.perf_counter()
    with app_on(run) as terminal:
        terminal.wait_for("Predicted")
        return time.perf_counter() - started


def large_corpus() -> None:
    run = kept_run("emoji", corpus_path("tweeteval-emoji"), "-m", "textgcn", "--set", "epochs=10")
    show("Open 100,000 documents", [opening(run) for _ in range(3)])
    with app_on(run) as terminal:
        terminal.wait_for("Predicted")
        terminal.rest(8)  # the model loads in the background
        opened = []
        for _ in range(REPEATS):
            opened.append(terminal.press(ENTER, "Exact:"))
            terminal.press(ESCAPE + DOWN)
        show("A document, its reasons and its neighbours", opened)
        terminal.press("a")
        show("Filter", [terminal.press("w", "of 100,000") for _ in range(REPEATS)])
        show("Sort", [terminal.press("s", "of 100,000") for _ in range(5)])
        terminal.press("a/")
        show("Search, a key", [terminal.press(key, "of 100,000") for key in "lovelyday"])


def while_training() -> None:
    with app_on(corpus_path("20ng")) as terminal:
        terminal.wait_for("$ textgraph train")
        terminal.press("j", "--model textgcn")
        terminal.press(ENTER, "best epoch")
        answers = []
        for _ in range(40):
            answers.append(terminal.press("?", "Explain this screen"))
            terminal.press(ESCAPE)
        show("Help, while 20NG trains", answers)


def long_post() -> None:
    review = Review(run := kept_run("long-post", corpus_path("20ng"), "--model", "linear"))
    identifier = review.corpus.ids[np.argmax([len(text) for text in review.texts])]
    with app_on(run) as terminal:
        terminal.wait_for("Predicted")
        terminal.rest(4)
        for keys in ("a/", identifier, ENTER):
            terminal.press(keys)
        opened = []
        for _ in range(3):
            opened.append(terminal.press(ENTER, "Exact:"))
            terminal.press(ESCAPE)
        show("20NG's longest post", opened)


def many_classes() -> None:
    random, data = np.random.default_rng(0), results_folder() / "500-classes.jsonl"
    rows = [
        {
            "text": " ".join(f"w{word}" for word in random.normal(4 * label, 12, 20).astype(int)),
            "label": f"class {label}",
        }
        for label in list(range(500)) * 40
    ]
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with app_on(kept_run(data.stem, data, "--model", "linear")) as terminal:
        terminal.wait_for("Predicted")
        terminal.rest(4)
        show("The confusions of 500 classes", [terminal.press("3", "Commonest confusions")])


def main() -> None:
    print(f"{hardware()}\n| Action | Median | Longest |")
    large_corpus()
    while_training()
    long_post()
    many_classes()


if __name__ == "__main__":
    main()
