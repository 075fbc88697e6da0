"""The released interface may grow, and may lose nothing."""

import json
from pathlib import Path

import pytest

from tests.stored.interface import SECTIONS, losses

RELEASED = json.loads((Path(__file__).parent / "interface.json").read_bytes())


@pytest.mark.parametrize("section", RELEASED)
def test_nothing_that_was_released_is_lost(textgraph, section):
    assert losses(RELEASED[section], SECTIONS[section](textgraph)) == []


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
