"""The main screens, as text. After a deliberate change, run this with --snapshot-update."""

import shutil

import pytest
from rich.cells import cell_len

from tests.tui.make_snapshot_runs import RUNS
from tests.tui.test_keys import contrast
from textgraph_tui.events import LearnerAdded
from textgraph_tui.runs import layout
from textgraph_tui.runs.journal import Entry
from textgraph_tui.tui.navigation import Watch

SMALL, LARGE = (80, 24), (200, 50)
# The keys that lead to each screen from the one before, and a text that it shows once complete.
TOUR = {
    "overview": ([], "Confused pair"),
    "errors": (["2"], " +"),
    "document": (["enter"], "Arrows move"),
    "word": (["right", "enter"], "PMI"),
    "class": (["o", "3", "enter"], "Typical texts"),
    "confusions": (["escape", "4"], "Confused pairs"),
    "map": (["5"], "zoom 1"),
    "suspects": (["6"], "suspect label"),
    "curves": (["g"], "⠒⠒"),
}


def faintest_letters(user):
    """The least contrast of any letter with its background, and the text that has it."""
    return min(
        (contrast(style.color.get_truecolor().hex, style.bgcolor.get_truecolor().hex), text)
        for strip in user.app.screen._compositor.render_strips()
        for text, style, _ in strip
        if any(map(str.isalpha, text))
    )


@pytest.mark.parametrize(
    ("kind", "size", "look"),
    [
        ("english", SMALL, "no-color"),
        ("english", LARGE, "dark"),
        ("chinese", SMALL, "light"),
        ("chinese", LARGE, "no-color"),
        ("multi-label", SMALL, "dark"),
        ("textgcn", LARGE, "light"),
    ],
    ids=lambda each: "x".join(map(str, each)) if isinstance(each, tuple) else each,
)
async def test_the_screens_of_a_run(launch, snapshot, tmp_path, monkeypatch, kind, size, look):
    monkeypatch.delenv("NO_COLOR", raising=False)
    if look == "no-color":
        monkeypatch.setenv("NO_COLOR", "1")
    async with launch(shutil.copytree(RUNS / kind, tmp_path / "run"), size) as user:
        if look == "light":
            await user.press("T")
        for name, (keys, text) in TOUR.items():
            await user.press(*keys)
            await user.sees(text)
            assert await user.settled_screen() == snapshot(name=name)
            assert set(map(cell_len, user.screen.split("\n"))) == {size[0]}
            assert faintest_letters(user) >= (2.5, ""), name


async def test_the_curve_of_the_default_model(launch, snapshot, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    run = shutil.copytree(RUNS / "english", tmp_path / "run")
    learners = {
        "word vectors": (0.86, 0.86),
        "word pairs": (0.85, 0.872),
        "naive Bayes": (0.7, 0.88),
    }
    with (run / layout.EVENTS).open("ab") as file:
        for step, (name, scores) in enumerate(learners.items(), start=1):
            file.write(Entry(LearnerAdded(name, step, 3, *scores), 5, 10**8).json_line())
    async with launch() as user:
        user.app.post_message(Watch([run]))
        await user.sees("Finished", "●")
        assert await user.settled_screen() == snapshot
