import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.runs.folders import is_run
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.tui.app import TextgraphApp


class User:
    """Knows only the keys and what is on the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self._until_handled()
        await self.pilot.pause()

    async def _until_handled(self):
        """The pilot goes by CPU time, so on a busy machine it sends the next key too soon."""
        while self.app.is_running and any(
            each.message_queue_size
            for each in (self.app, *self.app.screen.walk_children(with_self=True))
        ):
            await self.pilot.pause(0)

    async def type(self, text):
        await self.press(*text)

    async def sees(self, *texts, seconds=30):
        for _ in range(seconds * 20):
            screen = self.screen
            if all(text in screen for text in texts):
                return screen
            await asyncio.sleep(0.05)
        raise AssertionError(f"{texts} never appeared on:\n{screen}")

    async def settled_screen(self):
        """Once no worker is left, and nothing more is drawn."""
        before = None
        while (screen := self.screen) != before or any(
            not each.is_finished for each in self.app.workers
        ):
            before = screen
            await self.pilot.pause(0.05)
        return "\n".join(line.rstrip() for line in screen.split("\n"))

    async def select(self, text):
        """Go down the list to the row with this text, and press Enter."""
        while "still looking" in self.screen:
            await asyncio.sleep(0.05)
        for _ in range(30):
            if any("▸" in line and text in line for line in self.screen.split("\n")):
                return await self.press("enter")
            await self.press("down")
        raise AssertionError(f"No row has {text!r} on:\n{self.screen}")

    async def open_document(self, identifier):
        await self.sees("Where to look")
        await self.press("2", "a", "slash", *identifier, "enter", "enter")
        await self.sees(f"Document {identifier}", "Why", "words by contribution")

    async def click(self, text, times=1):
        lines = (await self.sees(text)).split("\n")
        y = next(y for y, line in enumerate(lines) if text in line)
        await self.pilot.click(offset=(lines[y].index(text), y), times=times)
        await self.pilot.pause()


@pytest.fixture
def launch(home):
    @asynccontextmanager
    async def start(target=None, size=(80, 24)):
        for run in (target, *home.glob("runs/*")):
            if run and is_run(Path(run)) and RunRecord.load(Path(run)).has_model:
                OpenRun(run).suspects()  # or else the overview would start a process for it
        app = TextgraphApp(target and str(target))
        try:
            async with app.run_test(size=size, notifications=True) as pilot:
                await pilot.pause()
                yield User(pilot)
        finally:
            app.jobs.end_all()

    return start
