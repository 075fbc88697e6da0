"""How long the terminal app takes to answer, from a key sent to a terminal to the text drawn."""

import json
import os
import pty
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.common import corpus_path, hardware, kept_run, results_folder
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.runs import layout

ENTER, ESCAPE, DOWN, RIGHT = "\r", "\x1b[27u", "\x1b[B", "\x1b[C"
REPEATS = 5
TABS = {"2": "Predicted", "3": "Recall", "4": "pairs", "8": "History", "1": "Evidence"}
_PATIENCE = 180  # seconds


class Terminal:
    def __init__(self, descriptor: int, pid: int) -> None:
        self._descriptor, self.process = descriptor, psutil.Process(pid)

    def wait_for(self, text: str) -> None:
        drawn, deadline = b"", time.monotonic() + _PATIENCE
        while text.encode() not in drawn:
            left = max(0, deadline - time.monotonic())
            if not select.select([self._descriptor], [], [], left)[0]:
                sys.exit(f"The app never drew {text!r}.")
            drawn += os.read(self._descriptor, 1 << 16)

    def rest(self, seconds: float = 0.4) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self._descriptor], [], [], left)[0]:
                os.read(self._descriptor, 1 << 16)

    def settle(self) -> None:
        """Wait until the app has no child process, and is idle."""
        self.process.cpu_percent()
        self.rest(1)
        while self.process.cpu_percent() > 5 or self.process.children():
            self.rest(1)

    def press(self, keys: str, until: str = "", rest: float = 0.4) -> float:
        """Seconds until the text is drawn."""
        started = time.perf_counter()
        os.write(self._descriptor, keys.encode())
        self.wait_for(until)
        seconds = time.perf_counter() - started
        self.rest(rest)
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
            yield (terminal := Terminal(ours, process.pid))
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
def settled_app_on(run: Path) -> Iterator[Terminal]:
    """Once the model has loaded and the findings are in."""
    OpenRun(run).suspects()
    with app_on(run) as terminal:
        terminal.wait_for("Where to look")
        terminal.settle()
        yield terminal


def large_run() -> Path:
    run = kept_run("emoji", corpus_path("tweeteval-emoji"))
    (run / layout.MARKS).unlink(missing_ok=True)
    return run


def first_seconds() -> None:
    """Keys pressed as soon as a new run opens, while its model and its findings are on the way."""
    with tempfile.TemporaryDirectory() as folder:
        caches = shutil.ignore_patterns(layout.CROSS_VALIDATION, layout.MAP)
        run = shutil.copytree(large_run(), Path(folder, "run"), ignore=caches)
        with app_on(run) as terminal:
            terminal.wait_for("Where to look")
            tabs = TABS | {"7": "Scoring", "6": "Checking", "5": "Laying out"}
            first = [terminal.press(key, text, rest=0.1) for key, text in tabs.items()]
            show("In the first seconds: a tab, the first time", first)
            terminal.press("2", "Predicted")
            show("The next row", [terminal.press(DOWN, "▸", rest=0.1) for _ in range(REPEATS)])
            show("Open a document", [terminal.press(ENTER, "Prediction")])


def large_corpus() -> None:
    show("Open 100,000 documents", [opening(large_run())])
    with settled_app_on(large_run()) as terminal:
        show("The next finding", [terminal.press(DOWN, "▸") for _ in range(3)])
        tabs = TABS | {"6": "Suggested"}
        show("A tab, the first time", [terminal.press(key, text) for key, text in tabs.items()])
        show("A tab, again", [terminal.press(key, text) for key, text in tabs.items()])
        terminal.press("2", "Predicted")
        show("The next row", [terminal.press(DOWN, "▸") for _ in range(REPEATS)])
        show("Its explanation", [terminal.press(DOWN, "Why") for _ in range(REPEATS)])
        opened, moved = [], []
        for _ in range(REPEATS):
            opened.append(terminal.press(ENTER, "Prediction"))
            terminal.settle()
            moved.append(terminal.press(RIGHT, "contribution"))
            terminal.press(ESCAPE, "Predicted")
            terminal.press(DOWN, "▸")
        show("Open a document", opened)
        show("Move in its neighbourhood", moved)
        terminal.press("a", "of 100,000")
        show("Filter", [terminal.press("w", "of 100,000") for _ in range(REPEATS)])
        show("Sort", [terminal.press("s", "of 100,000") for _ in range(REPEATS)])
        terminal.press("a/", "Words or an id")
        show("The first search: its answer", [terminal.press("l", "Reading the texts", rest=0)])
        show("The first search: its results, after that", [terminal.press("", "of 100,000")])
        show("Search, a key", [terminal.press(key, "of 100,000") for key in "ovely"])


def bulk_marks() -> None:
    with settled_app_on(large_run()) as terminal:
        terminal.press("2a", "100,000 of")
        terminal.settle()
        show("Select all 100,000", [terminal.press("*", "■")])
        show("Exclude them", [terminal.press("x", "1 correction")])
        show("Take one back", [terminal.press("x", "2 corrections")])
        show("List the marks", [terminal.press("8", "99,999")])
        show("Undo", [terminal.press("u", "1 correction"), terminal.press("u", "0 excluded")])
        terminal.press("2*", "■")
        relabel = [terminal.press("l", "Label for"), terminal.press(ENTER, "1 correction")]
        show("Relabel them: the list of labels, and the choice", relabel)


def large_map() -> None:
    (large_run() / layout.MAP).unlink(missing_ok=True)
    with settled_app_on(large_run()) as terminal:
        show("The map, the first time", [terminal.press("5", "zoom 1")])
    with settled_app_on(large_run()) as terminal:
        show("The map, after that", [terminal.press("5", "zoom 1")])
        show("Move its box", [terminal.press(RIGHT, "┏") for _ in range(REPEATS)])
        show("Zoom", [terminal.press("+", f"zoom {2**step}") for step in range(1, 5)])


def long_document() -> None:
    opened = OpenRun(large_run())
    text = " ".join(opened.texts)[:5_000_000]
    rows = [{"text": text, "label": opened.label_of(0), "split": "test"}]
    rows += [
        {"text": opened.texts[at], "label": opened.label_of(at), "split": "train"}
        for at in range(2000)
    ]
    data = results_folder() / "long-document.jsonl"
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with settled_app_on(kept_run(data.stem, data)) as terminal:
        terminal.press("2a", "2,001 of")
        terminal.settle()
        show("Open a 5 MB document", [terminal.press(ENTER, "Prediction")])
        terminal.press("z")
        show("Scroll it", [terminal.press(DOWN, "┃") for _ in range(REPEATS)])


def main() -> None:
    """Arguments name the parts to run. By default, all."""
    print(f"{hardware()}\n| Action | Median | Longest |")
    for part in (first_seconds, large_corpus, bulk_marks, large_map, long_document):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()


if __name__ == "__main__":
    main()
