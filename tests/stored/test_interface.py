"""The released interface may grow, and may lose nothing."""

import json
from pathlib import Path

import pytest

from tests.stored.interface import SECTIONS, losses

RELEASED = json.loads((Path(__file__).parent / "interface.json").read_bytes())

# Corrections. The mean was wrong for an encoder that was trained with another pooling.
CORRECTED = {f"{name}: --set pooling=mean" for name in ("bert", "bertgcn", "bertgat", "mfegcn")}
# TensorGCN's defaults changed with its input dropout. The settings remain, and a run has its own.
CORRECTED |= {
    f"tensorgcn: --set {default}"
    for default in ("epochs=200", "learning_rate=0.02", "dropout=0.7", "patience=10")
}
# The manual never showed it. A pickle now holds a model file, and older ones are migrated.
CORRECTED.add("TextGraphClassifier: files_")


@pytest.mark.parametrize("section", RELEASED)
def test_nothing_that_was_released_is_lost(textgraph, section):
    assert set(losses(RELEASED[section], SECTIONS[section](textgraph))) <= CORRECTED


@pytest.mark.parametrize(
    ("current", "lost"),
    [
        ({"train": ["run: str", "cause: str", "new: int"], "serve": []}, []),
        ({"train": ["run: int", "cause"]}, ["train: run: str"]),
        ({"train": ["run", "cause"]}, ["train: run: str"]),
        ({"train": ["run: str"]}, ["train: cause"]),
        ({"fit": ["run: str", "cause"]}, ["train"]),
        ({"train": ["run: str", "cause", "requires data"]}, []),
        ({"train": ["run: str", "cause", "requires seed"]}, ["train: requires seed"]),
    ],
)
def test_additions_pass_and_losses_are_named(current, lost):
    assert losses({"train": ["run: str", "cause", "requires data"]}, current) == lost
