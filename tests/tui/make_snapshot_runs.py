"""Stores the runs that the snapshots show: `python -m tests.tui.make_snapshot_runs`.

A stored run predicts as it did, so a change to a model or a library moves no snapshot. Those that
exist are kept.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import textgraph_tui as tg
from tests import samples

RUNS = Path(__file__).parent / "snapshot_runs"
CHINESE = dict(
    zip(
        [*samples.TOPICS, *(word for each in samples.TOPICS.values() for word in each)],
        """水果 金属 音乐 苹果 雪梨 李子 芒果 桃子 葡萄 柠檬 甜瓜 生铁 锌片 紫铜 钢材 镍币 黄铜 白银
        青铜 钢琴 提琴 大鼓 长笛 古筝 吉他 唢呐 竖琴""".split(),  # noqa: SIM905
        strict=True,
    )
)


def chinese_rows():
    return [
        row
        | {
            "text": "".join(CHINESE.get(word, "很好。") for word in row["text"].split()),
            "label": CHINESE.get(row["label"]),
            "城市": ("北京", "上海")[at % 2],
        }
        for at, row in enumerate(samples.flawed_rows())
    ]


KINDS = {
    "english": (samples.flawed_rows, "linear"),
    "chinese": (chinese_rows, "linear"),
    "multi-label": (lambda: samples.tagged_rows(80), "linear"),
    "textgcn": (samples.flawed_rows, "textgcn"),
}


def main():
    for name, (rows, model) in KINDS.items():
        if not (RUNS / name).exists():
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                samples.write_rows(Path("corpus.jsonl"), rows())
                tg.train("corpus.jsonl", model, output="run", report=print)
                tg.suspects("run")
                tg.corpus_map("run")
                record = Path("run/run.json")
                record.write_text(record.read_text().replace(f"{Path.cwd()}/", ""))
                shutil.copytree("run", RUNS / name, ignore=shutil.ignore_patterns("checkpoints"))


if __name__ == "__main__":
    main()
