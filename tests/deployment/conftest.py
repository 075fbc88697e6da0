"""One default model on a corpus that is hard enough to have mistakes, shared by these tests."""

import random
from dataclasses import dataclass
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.samples import write_rows

CLASSES = "abcde"


def noisy_rows(count, seed, classes=CLASSES):
    """Each word is from the text's own class half of the time, and otherwise from any class."""
    draw = random.Random(seed)

    def word(label):
        source = label if draw.random() < 0.5 else draw.choice(CLASSES)
        return f"{source}{int(draw.expovariate(1 / 25))}"

    labels = draw.choices(classes, k=count)
    return [
        {"id": f"{seed}-{at}", "text": " ".join(word(label) for _ in range(8)), "label": label}
        for at, label in enumerate(labels)
    ]


def foreign_rows(count, seed):
    """Mostly words that no training text has."""
    draw = random.Random(seed)
    return [
        {"id": f"foreign-{at}", "text": f"bread z{draw.randrange(50)} y{draw.randrange(50)} a1"}
        for at in range(count)
    ]


@dataclass(frozen=True)
class Shipped:
    run: Path
    file: Path
    test: Path  # the run's own test rows


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    splits = {"train": 800, "validation": 600, "test": 600}
    rows = [
        row | {"split": split}
        for seed, (split, count) in enumerate(splits.items())
        for row in noisy_rows(count, seed)
    ]
    run = tg.train(
        write_rows(folder / "noisy.jsonl", rows),
        output=folder / "run",
        protocol=tg.ProtocolSettings(inductive=True),
        compute=tg.ComputeSettings(threads=1),
        report=lambda event: None,
    )
    tg.export_model(run, folder / "model.safetensors")
    test = write_rows(folder / "test.jsonl", rows[-splits["test"] :])
    return Shipped(folder / "run", folder / "model.safetensors", test)
