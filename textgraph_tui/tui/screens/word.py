"""One word."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from textgraph_tui.analysis.query import Query
from textgraph_tui.analysis.walk import ClassAssociation, WordNeighbor
from textgraph_tui.tui.navigation import OpenWord
from textgraph_tui.tui.screens.run_page import RunPage
from textgraph_tui.tui.text import MUTED, name, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable, prediction_columns, split_column
from textgraph_tui.tui.widgets.table import Bar, Column, Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import one_line, percent


class WordScreen(RunPage):
    """A word's place in the graph. It leans to the classes whose training documents use it, and
    lift is that share over the class's usual share. PMI is high for words that meet more often
    than chance would have it. Enter on a class lists only its documents, and again lists all.
    """

    AUTO_FOCUS = "#holders"

    def __init__(self, workspace: Workspace, word: str) -> None:
        super().__init__(workspace, f"Word {word}")
        self._page = page = workspace.walker.word_page(word)
        self._weights = dict(zip(page.documents.tolist(), page.weights, strict=True))
        self._only: str | None = None
        self.lean: Table[ClassAssociation] = Table(
            [
                Column("Class", lambda lean: lean.label),
                Column("Docs", lambda lean: f"{lean.documents:,}", "number"),
                Column("Lift", lambda lean: f"{lean.lift:.1f}×", "number"),
                Column("Share", lambda lean: percent(lean.share, 0), "number"),
                Column("", lambda lean: Bar(lean.share), "bar"),
            ],
            id="lean",
            title="Lean by class, in training",
        )
        self.neighbors: Table[WordNeighbor] = Table(
            [
                Column("Word", lambda neighbor: neighbor.word),
                Column("PMI", lambda neighbor: f"{neighbor.pmi:.2f}", "number"),
                Column("Shared docs", lambda neighbor: f"{neighbor.documents:,}", "number"),
            ],
            id="near",
            title="Neighbouring words",
        )
        self.documents = DocumentTable(
            workspace,
            [
                *prediction_columns(workspace),
                split_column(workspace, needs=100),
                Column("Weight", lambda at: f"{self._weights[at]:.1f}", "number"),
            ],
            last=Column("In context", lambda at: workspace.context_of(at, page.word), "rest"),
            id="holders",
            title="Documents",
        )

    def body(self) -> ComposeResult:
        yield Static(
            name(self._page.word, "bold") + plain(f"  {self._page.usage}", MUTED), id="verdict"
        )
        yield Horizontal(self.lean, self.neighbors, id="word-tables")
        yield self.documents

    def on_mount(self) -> None:
        self.lean.show(self._page.associations, "No training document has it.")
        self.neighbors.show(self._page.neighbors, "It has no word edge.")
        self.documents.show(list(self._weights))

    @on(Table.Selected, "#near")
    def _open_word(self, event: Table.Selected) -> None:
        self.post_message(OpenWord(self.workspace, event.item.word))

    @on(Table.Selected, "#lean")
    def _list_class(self, event: Table.Selected) -> None:
        label = self._only = None if self._only == event.item.label else event.item.label
        query = Query() if label is None else Query(split="train", label=label)
        wanted = set(self.workspace.finder.find(query).tolist())
        self.documents.show([at for at in self._weights if at in wanted])
        self.documents.border_title = plain(
            "Documents" if label is None else f"Training documents of {one_line(label)}"
        )
        self.set_focus(self.documents)
