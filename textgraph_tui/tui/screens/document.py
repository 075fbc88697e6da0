"""One document."""

from textual import work
from textual.app import ComposeResult
from textual.widgets import Static

from textgraph_tui.analysis.label_sources import sources_for_document
from textgraph_tui.tui.faults import EXPECTED, telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import TryText
from textgraph_tui.tui.screens.graph_page import GraphPage
from textgraph_tui.tui.subject import Subject
from textgraph_tui.tui.text import MUTED, WARNING, elided, plain
from textgraph_tui.tui.widgets.document_preview import columns_line, verdict_line
from textgraph_tui.tui.widgets.document_table import DocumentTable, document_subject
from textgraph_tui.tui.widgets.explanation_view import ExplanationView
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, one_line


class DocumentPage(GraphPage):
    """Why the document got its label. It is in the middle of the graph, joined to the words that
    contribute most: the thicker the edge, the larger the contribution. Each word leads to the
    most similar training documents that contain it, lettered by label. In the text, underlined
    words count for the prediction and struck words against it. The last line names the method.
    For a mistake, d asks why the prediction beat the true label.
    """

    BINDINGS = [
        bind("Next", "step(1)", "Show the next document of the list"),
        bind("Previous", "step(-1)", "Show the one before", show=False),
        bind("Try", "try_text", "Edit a copy of the text, and see its label", show=False),
        bind("Augmented", "try_twin", "Show it after synonym replacement, with that one's label"),
    ]

    def __init__(self, workspace: Workspace, position: int, origin: DocumentTable | None) -> None:
        super().__init__(workspace)
        self.position, self._origin = position, origin
        self.view = ExplanationView(workspace)
        self._verdict, self._columns = Static(id="verdict"), Static(id="cells")

    def body(self) -> ComposeResult:
        yield self._verdict
        yield self._columns
        yield self.view

    def on_mount(self) -> None:
        self._show()

    def own_subject(self) -> Subject:
        return document_subject(self.workspace, self.position)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "step":
            return self._origin is not None and len(self._origin.items) > 1
        if action == "try_twin":
            return self.workspace.review.has_twin(self.position)
        return super().check_action(action, parameters)

    def action_step(self, step: int) -> None:
        assert self._origin is not None
        self._origin.action_move(step)
        if (position := self._origin.current) not in (None, self.position):
            self.position = position
            self._show()

    def action_try_text(self) -> None:
        self.post_message(TryText(self.workspace, self.workspace.text_or_cause(self.position)))

    def action_try_twin(self) -> None:
        with telling_faults(self):
            twin = self.workspace.review.twin(self.position)
            self.post_message(TryText(self.workspace, twin or ""))

    def show_marks(self) -> None:
        super().show_marks()
        review = self.workspace.review
        verdict = review.verdict(self.position)
        line = verdict_line(verdict)
        if mark := self.workspace.marks.outcomes.get(verdict.id):
            line += plain(f"  {'⊘' if mark.excluded else '✎'} {one_line(str(mark), 60)}", WARNING)
        length, unknown = review.lengths[self.position], review.corpus.unknown[self.position]
        line += plain(f"  {verdict.split}, {counted(length, 'token')}, {unknown:,} unknown", MUTED)
        self._verdict.update(line)

    def _show(self) -> None:
        review, position, origin = self.workspace.review, self.position, self._origin
        place = f" ({origin.cursor + 1:,} of {len(origin.items):,})" if origin else ""
        identifier = elided(one_line(review.corpus.ids[position]), self.app.size.width // 3)
        self.set_trail(self.workspace.run.name, f"Document {identifier}{place}")
        self.show_marks()
        columns = self.workspace.columns_of(position)
        self._columns.display = bool(columns)
        self._columns.update(columns_line(columns))
        self.view.show_text(
            self.workspace.text_or_cause(position), review.tokens(position), position
        )
        self._explain(position)
        if review.run.record.added_words is not None:
            self.refresh_bindings()

    @work(exclusive=True)
    async def _explain(self, position: int) -> None:
        try:
            self.view.show_attribution(await self.workspace.attribution(position))
            classifier = await self.workspace.classifier()
            sources = await self.workspace.compute(
                lambda: sources_for_document(classifier, position)
            )
            self.view.show_sources(sources)
        except EXPECTED as error:
            self.view.show_failure(error)
