"""One document."""

import asyncio

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from textgraph_tui.analysis.explain import reasons_for_document
from textgraph_tui.errors import describe
from textgraph_tui.tui.faults import EXPECTED, telling_faults
from textgraph_tui.tui.navigation import TryText
from textgraph_tui.tui.screens.run_page import RunPage
from textgraph_tui.tui.text import BAD, GOOD, MUTED, WARNING, name, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.widgets.reasons_view import ReasonsView
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, one_line, percent


class DocumentPage(RunPage):
    """Why the document got its label. Underlined words count for it and struck words against, and
    the line under the text names the method. Weight is the word's edge in the graph. Enter on a
    word or a neighbour follows it, and on a class explains the gap to that class.
    """

    AUTO_FOCUS = "HighlightedText"
    BINDINGS = [
        Binding("n", "step(1)", "Next", tooltip="Show the next document of the list"),
        Binding("p", "step(-1)", show=False, tooltip="Show the one before"),
        Binding("t", "try_text", "Try", tooltip="Edit a copy of the text, and see its label"),
        Binding("w", "try_twin", "Twin", tooltip="Show its rewritten twin, and that one's label"),
    ]

    def __init__(self, workspace: Workspace, position: int, origin: DocumentTable | None) -> None:
        super().__init__(workspace)
        self.position, self._origin = position, origin
        self.view = ReasonsView(workspace)
        self._verdict = Static(id="verdict")

    def body(self) -> ComposeResult:
        yield self._verdict
        yield self.view

    def on_mount(self) -> None:
        self._show()

    def document_at_hand(self) -> int:
        neighbor = super().document_at_hand()
        return self.position if neighbor is None else neighbor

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
        if verdict.label is None:
            line = plain("Predicted ")
        elif verdict.is_mistake:
            line = plain("✗ Wrong: ", BAD) + name(verdict.label, "bold") + " taken for "
        else:
            line = plain("✓ Right: ", GOOD)
        line += name(verdict.predicted, "bold") + f" ({percent(verdict.probability)})"
        if mark := self.workspace.marks.current.get(verdict.id):
            line += plain(f"  {'⊘' if mark.excluded else '✎'} {one_line(str(mark), 60)}", WARNING)
        length, unknown = review.lengths[self.position], review.corpus.unknown[self.position]
        line += plain(f"  {verdict.split}, {counted(length, 'token')}, {unknown:,} unknown", MUTED)
        self._verdict.update(line)

    def _show(self) -> None:
        review, position, origin = self.workspace.review, self.position, self._origin
        place = f" ({origin.cursor + 1:,} of {len(origin.items):,})" if origin else ""
        self.set_trail(self.workspace.run.name, f"Document {review.corpus.ids[position]}{place}")
        self.show_marks()
        self.view.show_text(
            self.workspace.text_or_cause(position), review.tokens(position), position
        )
        self._explain(position)
        if review.run.record.added_words is not None:
            self.refresh_bindings()

    @work(exclusive=True)
    async def _explain(self, position: int) -> None:
        try:
            classifier = await self.workspace.classifier()
            self.view.show_reasons(
                await asyncio.to_thread(reasons_for_document, classifier, position)
            )
        except EXPECTED as error:
            self.view.caption.update(plain(f"✗ {describe(error)}", BAD))
