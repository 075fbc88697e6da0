"""Doubtful labels, troublesome copies, and the marks that correct them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Static

from textgraph_tui.analysis.suspects import METHOD, Suspect, find_copies
from textgraph_tui.errors import describe
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.text import MUTED, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable, split_column
from textgraph_tui.tui.widgets.table import Column, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, percent


class _Pane(Vertical):
    def __init__(self, workspace: Workspace, columns: list[Column[int]]) -> None:
        super().__init__()
        self._workspace = workspace
        self._summary = Static(classes="summary")
        self.table = DocumentTable(workspace, columns)

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self.table

    def _summarise(self, count: str, detail: str) -> None:
        self._summary.update(plain(count, "bold") + plain(f"  {detail}", MUTED))


class SuspectsPane(_Pane):
    BINDINGS = [Binding("a", "accept", "Accept", tooltip="Take the suggested label")]

    @dataclass
    class Accepted(Message):
        position: int
        names: Sequence[str]

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        self._suspects: dict[int, Suspect] = {}
        super().__init__(
            workspace,
            [
                Column("Suggested", lambda at: Toned(self._suspects[at].suggested, "for")),
                Column("Prob.", lambda at: percent(self._suspects[at].probability, 0), "number"),
                split_column(workspace),
            ],
        )
        self._jobs = jobs

    def action_accept(self) -> None:
        if (position := self.table.current) is not None:
            self.post_message(self.Accepted(position, self._suspects[position].suggested_labels))
            self.table.action_move(1)

    @work
    async def on_mount(self) -> None:
        run = self._workspace.run
        self.table.show([], f"Judging each label by {METHOD}…")
        try:
            found = await self._jobs.start(["suspects", str(run.folder), "--json"]).result()
        except EXPECTED as error:
            self.table.show([], describe(error))
            return
        self._suspects = {run.positions[each["id"]]: Suspect(**each) for each in found["suspects"]}
        self._summarise(counted(len(self._suspects), "suspect label"), f"by {METHOD}")
        self.table.show(list(self._suspects), "Every label agrees with the others.")


class CopiesPane(_Pane):
    def __init__(self, workspace: Workspace) -> None:
        self._groups: dict[int, int] = {}
        self._troubles: dict[int, list[str]] = {}
        super().__init__(
            workspace,
            [
                split_column(workspace),
                Column("Group", lambda at: str(self._groups[at]), "number"),
                Column("Trouble", lambda at: ", ".join(self._troubles[self._groups[at]])),
            ],
        )

    @work
    async def on_mount(self) -> None:
        self.table.show([], "Looking for copies…")
        try:
            copies = await asyncio.to_thread(find_copies, self._workspace.review)
        except EXPECTED as error:
            self.table.show([], describe(error))
            return
        for trouble, groups in (("conflict", copies.conflicting), ("leak", copies.leaked)):
            for group in groups:
                number = self._groups.get(group[0], len(self._troubles) + 1)
                self._groups.update(dict.fromkeys(group, number))
                self._troubles.setdefault(number, []).append(trouble)
        self._summarise(
            counted(len(self._troubles), "repeated text"),
            f"{len(copies.conflicting):,} with conflicting labels, "
            f"{len(copies.leaked):,} leaked into test",
        )
        self.table.show(list(self._groups), "No copies conflict or leak.")


class MarksPane(_Pane):
    BINDINGS = [
        Binding("e", "screen.export", "Export", tooltip="Write the corrected corpus"),
        Binding("R", "screen.retrain", "Retrain", tooltip="Train again on the corrected corpus"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        was = Column[int]("Was", lambda at: workspace.review.label_of(at) or "–")
        super().__init__(workspace, [was, split_column(workspace)])

    def on_mount(self) -> None:
        self.show_marks()

    def show_marks(self) -> None:
        marks, positions = self._workspace.marks.current, self._workspace.run.positions
        excluded = sum(mark.excluded for mark in marks.values())
        self._summarise(
            f"{len(marks) - excluded:,} relabelled (✎), {excluded:,} excluded (⊘)",
            "saved in the run; your file is untouched",
        )
        self.table.show(
            [positions[identifier] for identifier in marks if identifier in positions],
            "No marks yet. On any document, l relabels and x excludes.",
            cursor=self.table.cursor,
        )
