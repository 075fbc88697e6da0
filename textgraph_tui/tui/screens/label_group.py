"""Giving one label to several texts."""

from collections.abc import Collection, Sequence

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from textgraph_tui.corpus.documents import Document
from textgraph_tui.tui.text import MUTED, plain
from textgraph_tui.tui.widgets.dialogs import Dialog, titled_box
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.utils.display import counted, one_line, quoted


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
