"""Suspect labels, and the corrections made so far."""

from dataclasses import dataclass
from operator import countOf

from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Static

from textgraph_tui.analysis.suspects import METHOD, Suspect, Suspects
from textgraph_tui.errors import describe
from textgraph_tui.runs.edits import Ignore, Step
from textgraph_tui.runs.marks import EXCLUDED
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.text import summary
from textgraph_tui.tui.widgets.document_preview import DocumentBrowser
from textgraph_tui.tui.widgets.document_table import DocumentTable, split_column
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, percent


class SuspectsPane(Vertical):
    BINDINGS = [
        bind("Accept", "accept", "Take the suggested label"),
        bind("All", "toggle_all", "List the weak disagreements too, or not", show=False),
    ]

    @dataclass
    class Accepted(Message):
        positions: list[int]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._summary = workspace, Static(classes="summary")
        self._suspects: Suspects | None = None
        self._lists_all = False
        self.table = DocumentTable(
            workspace,
            [
                Column("Suggested", lambda at: Toned(self._suspect(at).suggested, "for"), "label"),
                Column("Prob.", lambda at: percent(self._suspect(at).probability, 0), "number"),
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
            self._suspects = await self._workspace.find_suspects()
        except EXPECTED as error:
            self.table.show([], describe(error))
        self._list()

    def action_accept(self) -> None:
        if subject := self.table.subject():
            self.post_message(self.Accepted(list(subject.documents)))
            self.table.action_move(1)

    def action_toggle_all(self) -> None:
        self._lists_all = not self._lists_all
        self._list()

    def _suspect(self, position: int) -> Suspect:
        assert self._suspects is not None
        return self._suspects.at(position)

    def _list(self) -> None:
        if (suspects := self._suspects) is None:
            return
        listed = suspects.positions if self._lists_all else suspects.confident
        hidden = len(suspects.positions) - len(listed)
        detail = f"a adds {hidden:,} weak ones · {METHOD}" if hidden else METHOD
        self._summary.update(summary(counted(len(listed), "suspect label"), detail))
        self.table.show(listed, "The cross-validated model confidently disputes no label.")


class MarksPane(Vertical, HasSubject):
    BINDINGS = [bind("Export", "screen.export", "Write the corrected corpus")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._summary = workspace, Static(classes="summary")
        self.steps: Table[tuple[int, Step]] = Table(
            [
                Column("Step", lambda step: str(step[0]), "number"),
                Column("Correction", lambda step: str(step[1]), "rest"),
            ],
            id="history",
            title="History, the latest first",
        )
        was = Column[int]("Was", lambda at: workspace.label_of(at) or "–", "label")
        self.table = DocumentTable(
            workspace, [was, split_column(workspace)], title="Marked documents"
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self.steps
        yield self.table

    def on_show(self) -> None:
        self.show_marks()

    def subject(self) -> Subject:
        return Subject(ignore=Ignore("", is_pattern=True))

    def show_marks(self) -> None:
        marks, positions = self._workspace.marks, self._workspace.run.positions
        excluded = countOf(marks.outcomes.values(), EXCLUDED)
        counts = f"{len(marks.outcomes) - excluded:,} relabelled (✎), {excluded:,} excluded (⊘)"
        self._summary.update(summary(counts, "saved in the run; your file is untouched"))
        self.steps.show(
            list(enumerate(marks.steps, start=1))[::-1],
            "None yet: l relabels, x excludes, m merges classes and i ignores text.",
        )
        self.table.show(
            [at for at in map(positions.get, marks.outcomes) if at is not None],
            "None.",
            cursor=self.table.cursor,
        )
