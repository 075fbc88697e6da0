"""A run's documents, with search, filters and sorting."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Input, Static

from textgraph_tui.analysis.query import ORDERS, Query
from textgraph_tui.runs.edits import Ignore
from textgraph_tui.tui.faults import telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.text import MUTED, plain, summary
from textgraph_tui.tui.widgets.dialogs import FormDialog
from textgraph_tui.tui.widgets.document_preview import DocumentBrowser
from textgraph_tui.tui.widgets.document_table import DocumentTable, prediction_columns, split_column
from textgraph_tui.tui.widgets.form import LineInput
from textgraph_tui.tui.widgets.table import Column, Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted

_ORDER_OF_COLUMN = {
    "Id": "id",
    "Label": "label",
    "Predicted": "predicted",
    "Conf.": "confidence",
    "Length": "length",
    "Unknown": "unknown",
}


class SearchBox(LineInput):
    """A search field that is hidden except while the user types in it."""

    BINDINGS = [Binding("escape,down", "submit", show=False)]

    def __init__(self) -> None:
        super().__init__(placeholder="Words or an id", compact=True, id="search")
        self.display = False

    def open(self, text: str | None) -> None:
        with self.prevent(Input.Changed):
            self.value = text or ""
        self.display = True
        self.screen.set_focus(self)


class DocumentList(Vertical):
    BINDINGS = [
        bind("Find", "search", "Search the listed texts, or for an id"),
        bind("Filter", "filter", "Filter by split, label, confidence and more", show=False),
        bind("All", "show_all", "Drop the filters, and then the search", show=False),
        bind("Wrong", "cycle_outcome", "Show wrong answers, right ones or both", show=False),
        bind("Sort", "cycle_order", "Sort by the next column", show=False),
        bind("Reverse", "reverse", "Reverse the order", show=False),
    ]

    def __init__(
        self,
        workspace: Workspace,
        query: Query,
        within: Sequence[int] | None = None,
        shortcut: Ignore | None = None,
    ) -> None:
        """`within` limits the list to some documents. Texts are shown from a `shortcut` on."""
        super().__init__()
        self._workspace = workspace
        self.asked = query
        self._within = None if within is None else np.array(within, np.int64)
        self._search = SearchBox()
        self._summary = Static(classes="summary")
        self.table = DocumentTable(
            workspace,
            [
                *prediction_columns(workspace),
                split_column(workspace, needs=140),
                Column("Length", lambda at: f"{workspace.lengths[at]:,}", "number", needs=140),
                Column(
                    "Unknown", lambda at: f"{workspace.corpus.unknown[at]:,}", "number", needs=160
                ),
            ],
            last=Column("Text", lambda at: workspace.excerpt(at, shortcut), "rest"),
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self._search
        yield DocumentBrowser(self.table)

    def on_mount(self) -> None:
        self.ask(self.asked)

    def ask(self, query: Query | None) -> None:
        if query is None:
            return
        if query.search and not self._workspace.can_search:
            self.asked = query
            self._ask_once_indexed()
            return
        with telling_faults(self):
            found = self._workspace.search.find(query)
            if self._within is not None:
                found = self._narrowed(found, self._within, query)
            self.asked = query
            self.table.show(found.tolist(), "No document matches. Press a to drop the filters.")
            every = self._workspace.labels if self._within is None else self._within
            total = counted(len(every), "document")
            self._summary.update(summary(f"{len(found):,} of {total}", str(query)))

    @work(exclusive=True)
    async def _ask_once_indexed(self) -> None:
        self._summary.update(plain("Reading the texts…", MUTED))
        with telling_faults(self):
            await self._workspace.index_texts()
            self.ask(self.asked)

    @staticmethod
    def _narrowed(found: Indices, within: Indices, query: Query) -> Indices:
        """Keep the documents of `within`, in its order until the user sorts them."""
        if query.sort == "input" and not query.descending:
            return within[np.isin(within, found)]
        return found[np.isin(found, within)]

    def action_search(self) -> None:
        self._search.open(self.asked.search)

    def action_filter(self) -> None:
        labels = self._workspace.corpus.label_names
        dialog = FormDialog("Filter and sort", self.asked, {"label": labels, "predicted": labels})
        self.app.push_screen(dialog, self.ask)

    def action_show_all(self) -> None:
        unfiltered = Query(search=self.asked.search)
        self.ask(Query() if self.asked == unfiltered else unfiltered)

    def action_cycle_outcome(self) -> None:
        following = {None: "wrong", "wrong": "right", "right": None}
        self.ask(replace(self.asked, outcome=following[self.asked.outcome]))

    def action_cycle_order(self) -> None:
        order = ORDERS[(ORDERS.index(self.asked.sort) + 1) % len(ORDERS)]
        self.ask(replace(self.asked, sort=order))

    def action_reverse(self) -> None:
        self.ask(replace(self.asked, descending=not self.asked.descending))

    @on(Table.HeaderClicked)
    def _sort_by_column(self, event: Table.HeaderClicked) -> None:
        order = _ORDER_OF_COLUMN.get(event.title, "input")
        descending = order == self.asked.sort and not self.asked.descending
        self.ask(replace(self.asked, sort=order, descending=descending))

    @on(Input.Changed)
    def _search_as_typed(self) -> None:
        # Keys that came while the last search ran are all in the box by now.
        if (typed := self._search.value or None) != self.asked.search:
            self.ask(replace(self.asked, search=typed))

    @on(Input.Submitted)
    def _leave_search(self) -> None:
        self.screen.set_focus(self.table)
        self._search.display = False
