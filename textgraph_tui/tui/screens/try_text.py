"""A text of the user's own, labelled as it is typed."""

import asyncio

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static, TextArea

from textgraph_tui.analysis.explain import Attribution
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.screens.run_page import GraphPage
from textgraph_tui.tui.text import MUTED, WARNING, name, plain
from textgraph_tui.tui.widgets.explanation_view import ExplanationView
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import one_line, percent, printable

_SECONDS_AT_REST = 0.12
_LONGEST_TEXT = 20_000  # characters: the editor wraps all of its text at once


class TryScreen(GraphPage):
    """Type or edit a text, and see the prediction change. Nothing is saved. The text is labelled
    as new text is, so a document of the graph may score a little differently here.
    """

    AUTO_FOCUS = "TextArea"
    BINDINGS = [Binding("tab", "app.focus_next", "Next panel"), Binding("f1", "app.help", "Help")]

    def __init__(self, workspace: Workspace, text: str) -> None:
        super().__init__(workspace, "Try a text")
        self.add_class("-tables")
        is_cut, text = len(text) > _LONGEST_TEXT, text[:_LONGEST_TEXT]
        self.editor = TextArea(printable(text), placeholder="Type or paste a text", classes="panel")
        self.editor.border_title = (
            f"The first {_LONGEST_TEXT:,} characters" if is_cut else "Your text"
        )
        self.view = ExplanationView(workspace)
        self._start = text
        self._first: Attribution | None = None
        self._headline = Static(id="headline")

    def body(self) -> ComposeResult:
        yield self.editor
        yield self._headline
        yield self.view

    def on_mount(self) -> None:
        self.view.caption.update(plain("Loading the model…", MUTED))
        self._label()

    def on_text_area_changed(self) -> None:
        if (safe := printable(self.editor.text)) != self.editor.text:
            cursor = self.editor.cursor_location
            self.editor.load_text(safe)
            self.editor.move_cursor(cursor)
        self._label()

    @work(exclusive=True)
    async def _label(self) -> None:
        await asyncio.sleep(_SECONDS_AT_REST)
        text = self.editor.text
        try:
            if self._first is None and self._start.strip():
                self._first = await self.workspace.attribute(self._start)
            attribution = await self.workspace.attribute(text)
        except EXPECTED as error:
            self.view.show_failure(error)
            return
        self.view.show_text(self.workspace.run.visible_text(text), text)
        self.view.show_attribution(attribution)
        label, probability = attribution.predicted, attribution.confidence
        line = plain("Predicted ") + name(label, "bold") + f" ({percent(probability)})"
        if not attribution.words:
            line += plain("  ! Only a guess: it has no known word.", WARNING)
        elif self._first and text != printable(self._start):
            label, probability = self._first.predicted, self._first.confidence
            line += plain(f"  was {one_line(label, 60)} ({percent(probability)})", MUTED)
        self._headline.update(line)
