"""A run's documents, with search, filters and sorting."""

from dataclasses import replace

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Input, Static

from textgraph_tui.analysis.query import ORDERS, Query
from textgraph_tui.tui.faults import telling_faults
from textgraph_tui.tui.screens.dialogs import FormDialog
from textgraph_tui.tui.text import MUTED, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable, prediction_columns, split_column
from textgraph_tui.tui.widgets.form import LineInput
from textgraph_tui.tui.widgets.table import Column, Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, one_line

_ORDER_OF_COLUMN = {
    "Id": "id",
    "Label": "label",
    "Predicted": "predicted",
    "Conf.": "confidence",
    "Length": "length",
    "Unknown": "unknown",
}


class _Search(LineInput):
    BINDINGS = [Binding("escape,down", "submit", show=False)]


class DocumentList(Vertical):
    BINDINGS = [
        Binding("slash", "search", "Search", tooltip="Search the listed texts, or for an id"),
        Binding("f", "filter", "Filter", tooltip="Filter by split, label, confidence and more"),
        Binding("a", "show_all", "All", tooltip="Drop the filters, and then the search"),
        Binding("w", "cycle_outcome", show=False, tooltip="Show wrong answers, right ones or both"),
        Binding("s", "cycle_order", show=False, tooltip="Sort by the next column"),
        Binding("S", "reverse", show=False, tooltip="Reverse the order"),
    ]

    def __init__(self, workspace: Workspace, query: Query) -> None:
        super().__init__()
        self._workspace, review = workspace, workspace.review
        self.asked = query
        self._search = _Search(placeholder="Words or an id", compact=True, id="search")
        self._search.display = False
        self._summary = Static(classes="summary")
        self.table = DocumentTable(
            workspace,
            [
                *prediction_columns(workspace),
                split_column(workspace, needs=100),
                Column("Length", lambda at: f"{review.lengths[at]:,}", "number", needs=100),
                Column("Unknown", lambda at: f"{review.corpus.unknown[at]:,}", "number", needs=120),
            ],
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self._search
        yield self.table

    def on_mount(self) -> None:
        self.ask(self.asked)

    def ask(self, query: Query | None) -> None:
        if query is None:
            return
        with telling_faults(self):
            found = self._workspace.finder.find(query)
            self.asked = query
            self.table.show(found.tolist(), "No document matches. Press a to drop the filters.")
            total = counted(len(self._workspace.review.labels), "document")
            self._summary.update(
                plain(f"{len(found):,} of {total}", "bold")
                + plain(f"  {one_line(str(query))}", MUTED)
            )

    def action_search(self) -> None:
        with self._search.prevent(Input.Changed):
            self._search.value = self.asked.search or ""
        self._search.display = True
        self.screen.set_focus(self._search)

    def action_filter(self) -> None:
        labels = self._workspace.review.corpus.label_names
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
