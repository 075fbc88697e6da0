"""Two runs side by side."""

from collections import Counter

from textual.app import ComposeResult
from textual.containers import Container
from textual.widgets import Static

from textgraph_tui.analysis.compare import Comparison, Side
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import ShowRun
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.text import WARNING, lines, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable, prediction_columns
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted

_SIDE_BY_SIDE_FROM = 170  # cells: a list has two labels and a text on each row


class ComparisonScreen(Page):
    """Two runs on the documents that both held out, with 95% intervals. McNemar's test asks
    whether the documents that only one gets right split more unevenly than coin tosses would.
    Enter on a document shows why the other run got it wrong.
    """

    AUTO_FOCUS = "DocumentTable"
    BINDINGS = [bind("Overview", "open_second", "Open the second run's overview")]

    def __init__(self, first: Workspace, second: Workspace, comparison: Comparison) -> None:
        super().__init__("Compare")
        self._workspaces = first, second
        self._comparison = comparison

    def action_open_second(self) -> None:
        self.post_message(ShowRun(self._workspaces[1].run.folder))

    def body(self) -> ComposeResult:
        found = self._comparison
        scores: Table[tuple[str, str, str]] = Table(
            [
                Column("", lambda row: row[0], "number"),
                Column("First", lambda row: row[1], "id", widest=80),
                Column("Second", lambda row: row[2], "id", widest=80),
            ],
            id="sides",
            cursor="none",
            title=f"On {counted(found.documents, f'{found.split} document')}, with 95% intervals",
        )
        scores.show(found.rows())
        yield scores
        first, second = self._workspaces
        notes = [plain(f"! {note}", WARNING) for note in found.notes]
        yield Static(lines([plain(found.conclusion, "bold"), *notes]), id="conclusion")
        if found.first.right_alone or found.second.right_alone:
            yield _by_class(found)
        yield Container(
            _right_alone("first", found.first, second),
            _right_alone("second", found.second, first),
            classes="pair" if self.app.size.width >= _SIDE_BY_SIDE_FROM else "",
        )


def _by_class(found: Comparison) -> Table[str]:
    lost = Counter(found.first.right_alone_by_class)
    gained = Counter(found.second.right_alone_by_class)
    table: Table[str] = Table(
        [
            Column("Class", lambda name: name, "label"),
            Column("Gained", lambda name: f"{gained[name]:,}", "number"),
            Column("Lost", lambda name: f"{lost[name]:,}", "number"),
            Column("Net", lambda name: _signed(gained[name] - lost[name]), "number"),
        ],
        id="by-class",
        title="What the second gains and loses, the largest change first",
    )
    table.show(sorted(gained + lost, key=lambda name: -abs(gained[name] - lost[name])))
    return table


def _signed(change: int) -> Toned:
    return Toned(f"{change:+,}", "good" if change > 0 else "bad" if change else "muted")


def _right_alone(title: str, side: Side, other: Workspace) -> DocumentTable:
    """List the documents that only one run gets right, with the other's wrong predictions."""
    heading = f"Only the {title} is right: {len(side.right_alone):,}"
    table = DocumentTable(other, prediction_columns(other), id=title, title=heading)
    table.border_subtitle = f"with the {'second' if title == 'first' else 'first'}'s predictions"
    table.show(other.positions(side.right_alone), "None.")
    return table
