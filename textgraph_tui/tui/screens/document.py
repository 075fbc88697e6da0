"""One document."""

from textual import work
from textual.app import ComposeResult
from textual.widgets import Static

from textgraph_tui.tui.faults import EXPECTED, telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import DocumentCursor, TryText
from textgraph_tui.tui.screens.run_page import GraphPage
from textgraph_tui.tui.subject import Subject
from textgraph_tui.tui.text import MUTED, WARNING, elided, plain
from textgraph_tui.tui.widgets.document_preview import columns_line, prediction_line
from textgraph_tui.tui.widgets.document_table import document_subject
from textgraph_tui.tui.widgets.explanation_view import ExplanationView
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, one_line


class DocumentPage(GraphPage):
    """Why the document got its label. It is in the middle of the graph, joined to the words that
    contribute most: the thicker the edge, the larger the contribution. Each word leads to the
    most similar training documents that contain it, lettered by label. In the text, underlined
    words count for the prediction and struck words against it. The last line names the method.
    Stop words are drawn only if they weigh much, and words that no other document has never are.
    For a mistake, d asks why the prediction beat the true label.
    """

    BINDINGS = [
        bind("Next", "step(1)", "Show the next document of the list"),
        bind("Previous", "step(-1)", "Show the one before", show=False),
        bind("Try", "try_text", "Edit a copy of the text, and see its label", show=False),
        bind(
            "Augmented", "try_augmented", "Show it after synonym replacement, with that one's label"
        ),
    ]

    def __init__(self, workspace: Workspace, position: int, origin: DocumentCursor | None) -> None:
        super().__init__(workspace)
        self.position, self._origin = position, origin
        self.view = ExplanationView(workspace)
        self._headline, self._columns = Static(id="headline"), Static(id="cells")

    def body(self) -> ComposeResult:
        yield self._headline
        yield self._columns
        yield self.view

    def on_mount(self) -> None:
        self._show()

    def own_subject(self) -> Subject:
        return document_subject(self.workspace, self.position)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "step":
            return self._origin is not None and len(self._origin.items) > 1
        if action == "try_augmented":
            return self.workspace.is_augmented(self.position)
        return super().check_action(action, parameters)

    def action_step(self, step: int) -> None:
        assert self._origin is not None
        self._origin.action_move(step)
        if (position := self._origin.items[self._origin.cursor]) != self.position:
            self.position = position
            self._show()

    def action_try_text(self) -> None:
        self.post_message(TryText(self.workspace, self.workspace.text_or_cause(self.position)))

    def action_try_augmented(self) -> None:
        with telling_faults(self):
            text = self.workspace.augmented_text(self.position)
            self.post_message(TryText(self.workspace, text or ""))

    def show_marks(self) -> None:
        super().show_marks()
        document = self.workspace.document(self.position)
        line = prediction_line(document)
        if mark := self.workspace.marks.outcomes.get(document.id):
            line += plain(f"  {'⊘' if mark.excluded else '✎'} {one_line(str(mark), 60)}", WARNING)
        size = f"{counted(document.length, 'token')}, {document.unknown:,} unknown"
        line += plain(f"  {document.split}, {size}", MUTED)
        self._headline.update(line)

    def _show(self) -> None:
        workspace, position, origin = self.workspace, self.position, self._origin
        place = f" ({origin.cursor + 1:,} of {len(origin.items):,})" if origin else ""
        identifier = elided(one_line(workspace.corpus.ids[position]), self.app.size.width // 3)
        self.set_trail(self.workspace.run.name, f"Document {identifier}{place}")
        self.show_marks()
        columns = self.workspace.columns_of(position)
        self._columns.display = bool(columns)
        self._columns.update(columns_line(columns))
        self.view.show_text(workspace.text_or_cause(position), position)
        self._explain(position)
        if workspace.run.record.added_words is not None:
            self.refresh_bindings()

    @work(exclusive=True)
    async def _explain(self, position: int) -> None:
        try:
            self.view.show_attribution(await self.workspace.attribute(position))
            sources = await self.workspace.compute(self.workspace.label_sources, position)
            self.view.show_sources(sources)
        except EXPECTED as error:
            self.view.show_failure(error)
