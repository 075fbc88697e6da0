"""Suspect labels, and the corrections made so far."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Static

from textgraph_tui.analysis.suspects import METHOD, Suspect
from textgraph_tui.errors import describe
from textgraph_tui.runs.marks import Correction, Ignore, summary_of
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.text import MUTED, plain
from textgraph_tui.tui.widgets.document_preview import DocumentBrowser
from textgraph_tui.tui.widgets.document_table import DocumentTable, split_column
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, percent


class _Pane(Vertical):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._summary = Static(classes="summary")

    def _summarise(self, count: str, detail: str) -> None:
        self._summary.update(plain(count, "bold") + plain(f"  {detail}", MUTED))


class SuspectsPane(_Pane):
    BINDINGS = [
        bind("Accept", "accept", "Take the suggested label"),
        bind("All", "toggle_all", "List the weak disagreements too, or not", show=False),
    ]

    @dataclass
    class Accepted(Message):
        positions: Sequence[int]
        names: Sequence[set[str]]

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        super().__init__(workspace)
        self._jobs = jobs
        self._suspects: dict[int, Suspect] = {}
        self._lists_all = False
        self.table = DocumentTable(
            workspace,
            [
                Column("Suggested", lambda at: Toned(self._suspects[at].suggested, "for")),
                Column("Prob.", lambda at: percent(self._suspects[at].probability, 0), "number"),
                split_column(workspace, needs=100),
            ],
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield DocumentBrowser(self.table)

    @work
    async def on_mount(self) -> None:
        self.table.show([], f"Checking each label by {METHOD}…")
        try:
            found = await self._workspace.suspects(self._jobs)
        except EXPECTED as error:
            self.table.show([], describe(error))
            return
        self._suspects = {self._workspace.run.positions[each.id]: each for each in found}
        self._list()

    def action_accept(self) -> None:
        if subject := self.table.subject():
            renames = self._workspace.marks.renames
            suggestions = (self._suspects[at].suggested_labels for at in subject.documents)
            names = [{renames.get(name, name) for name in each} for each in suggestions]
            self.post_message(self.Accepted(subject.documents, names))
            self.table.action_move(1)

    def action_toggle_all(self) -> None:
        self._lists_all = not self._lists_all
        if self._suspects:
            self._list()

    def _list(self) -> None:
        listed = [at for at, each in self._suspects.items() if each.confident or self._lists_all]
        hidden = len(self._suspects) - len(listed)
        detail = f"a adds {hidden:,} weak ones · " * bool(hidden) + METHOD
        self._summarise(counted(len(listed), "suspect label"), detail)
        self.table.show(listed, "The cross-validated model confidently disputes no label.")


class MarksPane(_Pane, HasSubject):
    BINDINGS = [bind("Export", "screen.export", "Write the corrected corpus")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.steps: Table[tuple[int, Correction]] = Table(
            [
                Column("Step", lambda step: str(step[0]), "number"),
                Column("Correction", lambda step: summary_of(step[1]), "rest"),
            ],
            title="History, the latest first",
        )
        was = Column[int]("Was", lambda at: workspace.review.label_of(at) or "–")
        self.table = DocumentTable(
            workspace, [was, split_column(workspace)], title="Marked documents"
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self.steps
        yield self.table

    def on_mount(self) -> None:
        self.show_marks()

    def subject(self) -> Subject:
        return Subject(ignore=Ignore("", is_pattern=True))

    def show_marks(self) -> None:
        marks, positions = self._workspace.marks, self._workspace.run.positions
        excluded = sum(mark.excluded for mark in marks.current.values())
        self._summarise(
            f"{len(marks.current) - excluded:,} relabelled (✎), {excluded:,} excluded (⊘)",
            "saved in the run; your file is untouched",
        )
        self.steps.show(
            list(enumerate(marks.history, start=1))[::-1],
            "None yet: l relabels, x excludes, m merges classes and i ignores text.",
        )
        self.table.show(
            [positions[identifier] for identifier in marks.current if identifier in positions],
            "None.",
            cursor=self.table.cursor,
        )
