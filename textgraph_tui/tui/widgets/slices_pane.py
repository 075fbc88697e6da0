"""The score of each value of a column, worst first."""

import asyncio

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from textgraph_tui.analysis.query import Query
from textgraph_tui.analysis.slices import (
    Slice,
    data_columns,
    slice_columns,
    slice_members,
    slice_scores,
)
from textgraph_tui.tui.faults import telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import ListDocuments
from textgraph_tui.tui.text import summary
from textgraph_tui.tui.widgets.dialogs import Choice
from textgraph_tui.tui.widgets.document_table import DocumentsBelow
from textgraph_tui.tui.widgets.table import Bar, Column, Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import percent, percent_range


class SlicesPane(Vertical):
    BINDINGS = [bind("By", "choose_column", "Slice by another column")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._columns: list[str] = []
        self._column = ""
        self._summary = Static(classes="summary")
        self._members = DocumentsBelow(workspace)
        measure = "Subset accuracy" if workspace.run.record.multi_label else "Accuracy"
        self.table: Table[Slice] = Table(
            [
                Column("Value", lambda each: each.value or "(empty)"),
                Column("Docs", lambda each: f"{each.documents:,}", "number"),
                Column(measure, lambda each: percent(each.accuracy), "number"),
                Column("95% CI", lambda each: percent_range(each.interval), "number"),
                Column("Baseline", lambda each: percent(each.baseline), "number"),
                Column("", lambda each: Bar(each.accuracy), "bar"),
            ]
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self.table.add_class("above-documents")
        yield self._members

    def on_mount(self) -> None:
        self.table.show([], "Scoring…")
        self._slice(None)

    def action_choose_column(self) -> None:
        if self._columns:
            self.app.push_screen(Choice("Slice by", self._columns), self._chosen)

    def _chosen(self, column: str | None) -> None:
        if column:
            self._slice(column)

    @work(exclusive=True)
    async def _slice(self, column: str | None) -> None:
        """Slice by a column: by default the table's first other one, or else length."""
        workspace = self._workspace
        with telling_faults(self):
            self._columns = await asyncio.to_thread(slice_columns, workspace)
            others = (each for each in data_columns(workspace) if not workspace.holds_ids(each))
            column = column or next(others, "length")
            self.table.show(await asyncio.to_thread(slice_scores, workspace, column))
            self._column = column
            detail = f"{workspace.scored_splits[0]} documents, worst first"
            self._summary.update(summary(f"By {column}", detail))

    @on(Table.Highlighted)
    @work(exclusive=True, group="previewing")
    async def _preview(self, event: Table.Highlighted) -> None:
        with telling_faults(self):
            workspace, column, value = self._workspace, self._column, event.item.value
            positions = await workspace.compute(slice_members, workspace, column, value)
            self._members.show_titled(f"{column} {value}, errors first", positions)

    @on(Table.Selected)
    @work(exclusive=True, group="listing")
    async def _list(self, event: Table.Selected) -> None:
        workspace, column, value = self._workspace, self._column, event.item.value
        positions = await asyncio.to_thread(slice_members, workspace, column, value)
        self.post_message(ListDocuments(workspace, Query(), f"{column} {value}", positions))
