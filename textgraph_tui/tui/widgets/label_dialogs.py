"""The labelling screen's dialogs: searching the texts, and giving one label to several."""

import asyncio
from collections.abc import Collection, Sequence
from typing import NamedTuple

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from textgraph_tui.corpus.documents import Document
from textgraph_tui.errors import describe
from textgraph_tui.labelling.session import LabellingSession
from textgraph_tui.tui.background import in_thread
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.text import MUTED, from_near, plain
from textgraph_tui.tui.widgets.dialogs import Dialog, titled_box
from textgraph_tui.tui.widgets.form import LineInput
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.utils.display import counted, one_line, quoted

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


class _GroupTable(Table[Document]):
    BINDINGS = [Binding("enter", "select", "Label the selected texts")]


class GroupDialog(Dialog[list[str]]):
    """Asks which of some texts should get a label, and answers with their ids."""

    BINDINGS = [Binding("space", "toggle_text", "Select")]

    def __init__(
        self, label: str, documents: Sequence[Document], selected: Collection[str]
    ) -> None:
        super().__init__()
        self._label, self._documents, self._selected = label, documents, set(selected)
        self._box = titled_box()
        self._whole = Static(id="whole")
        self._table = _GroupTable(
            [
                Column("", lambda each: "[x]" if each.id in self._selected else "[ ]"),
                Column("Text", self._text_cell, "rest"),
            ]
        )

    def body(self) -> ComposeResult:
        self._table.show(self._documents)
        self._show_title()
        with self._box:
            yield self._table
            yield self._whole

    def action_toggle_text(self) -> None:
        if document := self._table.current:
            self._selected ^= {document.id}
            self._table.refresh()
            self._show_title()

    @on(Table.Highlighted)
    def _show_whole_text(self, event: Table.Highlighted) -> None:
        self._whole.update(plain(one_line(event.item.plain_text, 800), MUTED))

    @on(Table.Selected)
    def _confirm(self) -> None:
        self.answer([each.id for each in self._documents if each.id in self._selected])

    def _text_cell(self, document: Document) -> Toned:
        return Toned(document.plain_text, "plain" if document.id in self._selected else "muted")

    def _show_title(self) -> None:
        count = counted(len(self._selected), "text")
        self._box.border_title = plain(f"Label {count} as {quoted(self._label)}")
