"""`predict` as a process on R8's texts, once and forty times over. Loading costs both the same."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import best_of, corpus_path, hardware, kept_run, measure_command
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.source import Source

COPIES = 40


def main() -> None:
    texts = [each.text for each in Source(str(corpus_path("r8")), ReadSettings())]
    print(f"{hardware()}\n| Model | Documents a second | Memory, once | {COPIES} times over |")
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "once.txt"), Path(folder, "often.txt")
        for path, copies in zip(files, (1, COPIES), strict=True):
            with path.open("w") as file:
                for _ in range(copies):
                    file.writelines(f"{text}\n" for text in texts)
        for model, preset in (("graph-linear", "default"), ("textgcn", "textgcn")):
            run = kept_run(f"r8-{model}", corpus_path("r8"), "--model", model, "--preset", preset)
            once, often = (best_of(2, partial(measure_command, "predict", run, f)) for f in files)
            assert often.printed.count(b"\n") == COPIES * len(texts)
            rate = (COPIES - 1) * len(texts) / (often.seconds - once.seconds)
            print(f"| {model} | {rate:,.0f} | {once.peak_gb:.2f} GB | {often.peak_gb:.2f} GB |")


if __name__ == "__main__":
    main()
