import asyncio
from contextlib import asynccontextmanager

import pytest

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
        await self.pilot.pause()

    async def type(self, text):
        await self.press(*text)

    async def sees(self, *texts, seconds=30):
        for _ in range(seconds * 20):
            screen = self.screen
            if all(text in screen for text in texts):
                return screen
            await asyncio.sleep(0.05)
        raise AssertionError(f"{texts} never appeared on:\n{screen}")

    async def click(self, text, times=1):
        lines = (await self.sees(text)).split("\n")
        y = next(y for y, line in enumerate(lines) if text in line)
        await self.pilot.click(offset=(lines[y].index(text), y), times=times)
        await self.pilot.pause()


@pytest.fixture
def launch():
    @asynccontextmanager
    async def start(target=None, size=(80, 24)):
        app = TextgraphApp(target and str(target))
        try:
            async with app.run_test(size=size, notifications=True) as pilot:
                await pilot.pause()
                yield User(pilot)
        finally:
            app.jobs.end_all()

    return start
