"""Searching the unlabelled texts, by words or meaning."""

import asyncio
from typing import NamedTuple

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding

from textgraph_tui.corpus.documents import Document
from textgraph_tui.errors import describe
from textgraph_tui.labelling.session import LabellingSession
from textgraph_tui.tui.background import in_thread
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.text import from_near
from textgraph_tui.tui.widgets.dialogs import Dialog, titled_box
from textgraph_tui.tui.widgets.form import LineInput
from textgraph_tui.tui.widgets.table import Column, Table

_RESULTS = 50
_PAUSE = 0.2  # seconds without a key, after which it searches


class Found(NamedTuple):
    words: str
    document: Document  # the one to label first


class FindDialog(Dialog[Found]):
    """Lists the best matches for what is typed."""

    BINDINGS = [
        Binding("enter", "choose", "Label this text, and then the others", priority=True),
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
    ]

    def __init__(self, session: LabellingSession) -> None:
        super().__init__()
        self._session, self._listed_for = session, ""
        self._input = LineInput(placeholder="A few words, or an example", compact=True)
        self._results = Table([Column("Text", self._excerpt, "rest")], cursor="steered")

    def body(self) -> ComposeResult:
        by_meaning = self._session.request.encoder.encoder
        with titled_box(f"Find texts by {'words or meaning' if by_meaning else 'words'}"):
            yield self._input
            yield self._results

    def action_move(self, rows: int) -> None:
        self._results.action_move(rows)

    @work(exclusive=True)
    async def on_input_changed(self) -> None:
        await asyncio.sleep(_PAUSE)
        await self._search()

    @on(Table.Selected)
    async def action_choose(self) -> None:
        await self._search()
        if document := self._results.current:
            self.answer(Found(self._listed_for, document))

    async def _search(self) -> None:
        if (words := self._input.value.strip()) == self._listed_for:
            return
        found, note = list[Document](), ""
        if words:
            try:
                found = await in_thread(lambda _: self._session.search(words, _RESULTS))
                note = "Every text has an answer."
            except EXPECTED as error:
                note = describe(error)
        self._listed_for = words
        self._results.show(found, note)

    def _excerpt(self, document: Document) -> str:
        """The text from near its first match, which may be far into it."""
        text = document.plain_text
        start = max(0, text.lower().find(self._listed_for.lower()))
        return from_near(text, min(start, len(text)), self._results.size.width - 2)
