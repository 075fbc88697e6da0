"""The main screens, as text. After a deliberate change, run this with --snapshot-update.

snapshot_run is a stored `linear` run of `samples.flawed_rows`, with its map and cross-validation.
A stored run predicts as it did, so a change to a model or a library does not move these.
"""

import shutil
from pathlib import Path

import pytest

from textgraph_tui.tui.navigation import Watch

TESTS = Path(__file__).parents[1]
# The keys that lead to each screen from the one before, and a text that it shows once complete.
TOUR = {
    "overview": ([], "Suspect labels"),
    "errors": (["2"], "pear +"),
    "document": (["enter"], "Arrows move"),
    "word": (["right", "enter"], "PMI"),
    "class": (["o", "3", "enter"], "Typical texts"),
    "confusions": (["escape", "4"], "Confused pairs"),
    "map": (["5"], " documents: "),
    "suspects": (["6"], "Suggested"),
}


@pytest.mark.parametrize(
    ("size", "no_color"), [((80, 24), True), ((200, 50), False)], ids=["80x24-no-color", "200x50"]
)
async def test_the_screens_of_a_run(launch, snapshot, tmp_path, monkeypatch, size, no_color):
    monkeypatch.delenv("NO_COLOR", raising=False)
    if no_color:
        monkeypatch.setenv("NO_COLOR", "1")
    async with launch(shutil.copytree(TESTS / "tui/snapshot_run", tmp_path / "run"), size) as user:
        for name, (keys, text) in TOUR.items():
            await user.press(*keys)
            await user.sees(text)
            assert await user.settled_screen() == snapshot(name=name)


async def test_the_curves(launch, snapshot, tmp_path):
    run = shutil.copytree(TESTS / "stored/1/textgcn", tmp_path / "run")
    async with launch() as user:
        user.app.post_message(Watch([run]))
        await user.sees("Finished", "◆")
        assert await user.settled_screen() == snapshot
