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

from benchmarks.common import corpus_path, hardware, kept_run, results_folder
from textgraph_tui.analysis.review import Review
from textgraph_tui.analysis.suspects import suspect_labels
from textgraph_tui.runs import layout

ENTER, ESCAPE, DOWN, RIGHT = "\r", "\x1b[27u", "\x1b[B", "\x1b[C"
REPEATS = 5
_PATIENCE = 60  # seconds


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
def app_on(target: Path | str, *flags: str, subcommand: str = "tui") -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (44, 160))
    command = [sys.executable, "-P", "-m", "textgraph_tui", subcommand, str(target), *flags]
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
        terminal.wait_for("Where to look")
        return time.perf_counter() - started


@contextmanager
def settled_app_on(run: Path, seconds: float) -> Iterator[Terminal]:
    """Once the model has loaded and the findings are in."""
    suspect_labels(Review(run))
    with app_on(run) as terminal:
        terminal.wait_for("Where to look")
        terminal.rest(seconds)
        yield terminal


def large_run() -> Path:
    return kept_run("emoji-linear", corpus_path("tweeteval-emoji"), "-m", "linear")


def large_corpus() -> None:
    show("Open 100,000 documents", [opening(large_run())])
    with settled_app_on(large_run(), 9) as terminal:
        show("The next finding", [terminal.press(DOWN, "▸") for _ in range(REPEATS)])
        tabs = {"2": "Predicted", "3": "Recall", "4": "pairs", "6": "Suggested", "8": "History"}
        show("A tab, the first time", [terminal.press(key, text) for key, text in tabs.items()])
        show("A tab, again", [terminal.press(key, text) for key, text in tabs.items()])
        terminal.press("2")
        show("The next row", [terminal.press(DOWN, "▸") for _ in range(REPEATS)])
        show("Its explanation", [terminal.press(DOWN, "Why") for _ in range(REPEATS)])
        opened, moved = [], []
        for _ in range(REPEATS):
            opened.append(terminal.press(ENTER, "Prediction"))
            moved.append(terminal.press(RIGHT, "contribution"))
            terminal.press(ESCAPE + DOWN)
        show("Open a document", opened)
        show("Move in its neighbourhood", moved)
        terminal.press("a")
        show("Filter", [terminal.press("w", "of 100,000") for _ in range(REPEATS)])
        show("Sort", [terminal.press("s", "of 100,000") for _ in range(REPEATS)])
        terminal.press("a/")
        show("Search, a key", [terminal.press(key, "of 100,000") for key in "lovely"])


def large_map() -> None:
    (large_run() / layout.MAP).unlink(missing_ok=True)
    with settled_app_on(large_run(), 4) as terminal:
        show("The map, the first time", [terminal.press("5", "zoom 1")])
    with settled_app_on(large_run(), 4) as terminal:
        show("The map, after that", [terminal.press("5", "zoom 1")])
        show("Move its box", [terminal.press(RIGHT, "┏") for _ in range(REPEATS)])
        show("Zoom", [terminal.press("+", f"zoom {2**step}") for step in range(1, 5)])


def long_document() -> None:
    review = Review(large_run())
    text = " ".join(review.texts)[:5_000_000]
    rows = [{"text": text, "label": review.label_of(0), "split": "test"}]
    rows += [
        {"text": review.texts[at], "label": review.label_of(at), "split": "train"}
        for at in range(2000)
    ]
    data = results_folder() / "long-document.jsonl"
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with settled_app_on(kept_run(data.stem, data, "--model", "linear"), 3) as terminal:
        terminal.press("2a", "2,001 of")
        terminal.rest(2)
        show("Open a 5 MB document", [terminal.press(ENTER, "Prediction")])
        terminal.press("z")
        show("Scroll it", [terminal.press(DOWN, "┃") for _ in range(REPEATS)])


def main() -> None:
    """Arguments name the parts to run. By default, all."""
    print(f"{hardware()}\n| Action | Median | Longest |")
    for part in (large_corpus, large_map, long_document):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()


if __name__ == "__main__":
    main()
