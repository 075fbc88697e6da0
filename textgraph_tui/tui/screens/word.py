"""One word."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from textgraph_tui.analysis.neighborhood import Neighborhood
from textgraph_tui.analysis.query import Query
from textgraph_tui.analysis.word_graph import ClassAssociation, WordNeighbor, WordProfile
from textgraph_tui.runs.edits import Ignore
from textgraph_tui.tui.navigation import ShowWord
from textgraph_tui.tui.screens.run_page import GraphPage
from textgraph_tui.tui.subject import Subject
from textgraph_tui.tui.text import MUTED, name, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable, prediction_columns, split_column
from textgraph_tui.tui.widgets.neighborhood_view import NeighborhoodView
from textgraph_tui.tui.widgets.table import Bar, Column, Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import one_line, percent


class WordScreen(GraphPage):
    """A word in the graph: its neighbours by pointwise mutual information (PMI), and the documents
    that have both. Its class association is each class's share of the training documents that
    contain it, and lift is that share over the class's prior. Enter on a class lists only its
    documents, and again lists all.
    """

    def __init__(
        self, workspace: Workspace, profile: WordProfile, neighborhood: Neighborhood
    ) -> None:
        super().__init__(workspace, f"Word {profile.word}")
        self._profile = profile
        self._weights = {
            workspace.run.positions[key]: each for key, each in profile.documents.items()
        }
        self._only: str | None = None
        self.graph = NeighborhoodView(workspace)
        self.graph.show(neighborhood, "Neighbouring words by PMI, and documents with both")
        self.associations: Table[ClassAssociation] = Table(
            [
                Column("Class", lambda each: each.label, "label"),
                Column("Docs", lambda each: f"{each.documents:,}", "number"),
                Column("Lift", lambda each: f"{each.lift:.1f}×", "number"),
                Column("Share", lambda each: percent(each.share, 0), "number"),
                Column("", lambda each: Bar(each.share), "bar"),
            ],
            id="associations",
            title="Class association, in training",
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
            last=Column("In context", lambda at: workspace.context_of(at, profile.word), "rest"),
            title="Documents",
        )

    def body(self) -> ComposeResult:
        profile = self._profile
        classes = ", ".join(
            f"{each.label} {percent(each.share, 0)}" for each in profile.associations[:3]
        )
        facts = one_line(" · ".join(filter(None, [profile.usage, classes])))
        yield Static(name(profile.word, "bold") + plain(f"  {facts}", MUTED), id="headline")
        yield self.graph
        yield Vertical(
            Horizontal(self.associations, self.neighbors), self.documents, classes="tables"
        )

    def on_mount(self) -> None:
        self.associations.show(self._profile.associations, "No training document has it.")
        self.neighbors.show(self._profile.neighbors, "It has no word edge.")
        self.documents.show(list(self._weights))

    def own_subject(self) -> Subject:
        return Subject(ignore=Ignore(self._profile.word))

    @on(Table.Selected, "#near")
    def _open_word(self, event: Table.Selected) -> None:
        self.post_message(ShowWord(self.workspace, event.item.word))

    @on(Table.Selected, "#associations")
    def _list_class(self, event: Table.Selected) -> None:
        label = self._only = None if self._only == event.item.label else event.item.label
        query = Query() if label is None else Query(split="train", label=label)
        wanted = set(self.workspace.search.find(query).tolist())
        self.documents.show([at for at in self._weights if at in wanted])
        self.documents.border_title = plain(
            "Documents" if label is None else f"Training documents of {one_line(label)}"
        )
        self.set_focus(self.documents)
