"""Tables of a run's documents. Their rows open, and can be selected and marked."""

from collections.abc import Sequence

from textual import on
from textual.message import Message

from textgraph_tui.analysis.label_sources import LabelSource
from textgraph_tui.classification.labels import shown
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import ShowDocument
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.text import plain
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import one_line, percent


class DocumentTable(Table[int], HasSubject):
    """A table of a run's documents, whose items are their positions in the corpus."""

    BINDINGS = [
        bind("Select", "toggle_selected", "Select the document, to mark several at once"),
        bind("Select all", "select_all", "Select every listed document, or none", show=False),
    ]

    def __init__(
        self,
        workspace: Workspace,
        columns: Sequence[Column[int]],
        *,
        last: Column[int] | None = None,
        id: str | None = None,
        title: str | None = None,
    ) -> None:
        """The id and the label come before these columns, and by default the text after them."""
        self.workspace = workspace
        self.selected: set[int] = set()
        every: list[Column[int]] = [
            Column("Id", workspace.corpus.ids.__getitem__, "id", needs=90, widest=18),
            Column("Label", self._label, "label"),
            *columns,
            last or Column("Text", workspace.text_or_cause, "rest"),
        ]
        super().__init__(every, id=id, title=title)

    def show(self, items: Sequence[int], placeholder: str = "", *, cursor: int = 0) -> None:
        self.selected = set()
        super().show(items, placeholder, cursor=cursor)

    def subject(self) -> Subject | None:
        if self.current is None:
            return None
        own = document_subject(self.workspace, self.current)
        return Subject(self.selected, own.classes) if self.selected else own

    def is_selected(self, item: int) -> bool:
        return item in self.selected

    def action_toggle_selected(self) -> None:
        if self.current is not None:
            self.selected ^= {self.current}
            self.action_move(1)
            self.refresh()

    def action_select_all(self) -> None:
        self.selected = set() if self.selected else set(self.items)
        self.refresh()

    def action_select(self) -> None:
        if self.current is not None:
            self.post_message(ShowDocument(self.workspace, self.current, self))

    def _label(self, position: int) -> Toned:
        workspace = self.workspace
        label = workspace.label_of(position) or "–"
        mark = self.workspace.marks.outcomes.get(workspace.corpus.ids[position])
        if mark and mark.excluded:
            return Toned(f"⊘ {label}", "against")
        now = workspace.editor.label_of(position)
        if mark is None and now == workspace.given(position):
            return Toned(label, "plain")
        return Toned(f"✎ {shown(now or ())}", "against")


def document_subject(workspace: Workspace, position: int) -> Subject:
    """One document, with its label to merge into its prediction."""
    document = workspace.document(position)
    return Subject(
        [position], list(dict.fromkeys((document.labels or ()) + document.predicted_labels))
    )


def split_column(workspace: Workspace, needs: int = 0) -> Column[int]:
    return Column("Split", lambda at: workspace.document(at).split, needs=needs)


def prediction_columns(workspace: Workspace) -> list[Column[int]]:
    def predicted(position: int) -> Toned:
        document = workspace.document(position)
        if document.label is None:
            return Toned(document.predicted, "plain")
        if document.is_mistake:
            return Toned(f"✗ {document.predicted}", "bad")
        return Toned(f"✓ {document.predicted}", "good")

    return [
        Column("Predicted", predicted, "label"),
        Column("Conf.", lambda at: percent(workspace.confidence[at], 0), "number"),
    ]


class DocumentsBelow(DocumentTable):
    """It is shown only on a tall terminal, beneath a widget of the class `above-documents`."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, prediction_columns(workspace), title="Documents")

    def show_titled(self, title: str, positions: Sequence[int]) -> None:
        self.border_title = plain(one_line(f"{title}: {len(positions):,}"))
        self.show(positions, "None.")

    @on(Table.Highlighted)
    @on(Table.HeaderClicked)
    def _keep_from_the_pane(self, event: Message) -> None:
        event.stop()


class SourcesTable(DocumentTable):
    """Labelled documents, each above the unlabelled ones that its label passed through."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace,
            [Column("Share", self._share, "number")],
            id="label-sources",
            title="Where its label came from",
        )
        self._shares: dict[int, float] = {}

    def show_sources(self, sources: list[LabelSource]) -> None:
        positions = self.workspace.run.positions
        self._shares = {positions[each.id]: each.share for each in sources}
        walks = ([each.id, *(step.id for step in reversed(each.path))] for each in sources)
        self.show([positions[identifier] for walk in walks for identifier in walk])

    def _share(self, position: int) -> Toned:
        if position in self._shares:
            return Toned(percent(self._shares[position], 0), "plain")
        return Toned("╰ via", "muted")
