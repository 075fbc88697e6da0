"""The text to label."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from textgraph_tui.classification.labels import shown
from textgraph_tui.corpus.documents import Document
from textgraph_tui.labelling.session import Question
from textgraph_tui.labelling.suggestions import Reason
from textgraph_tui.tui.text import GOOD, MUTED, name, plain
from textgraph_tui.utils.display import one_line, quoted

_MAX_CHARACTERS = 6_000  # wrapping more would delay the next text
_REASONS: dict[Reason, str] = {
    "useful": "most useful",
    "doubtful": "a model's answer, in doubt",
    "random": "drawn at random, to estimate accuracy",
    "hunted": "the best match",
    "skipped": "skipped before",
    "undone": "answer undone",
}


class QuestionView(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        super().__init__(classes="panel")
        self._body, self._precedent = Static(), Static(id="precedent")

    def compose(self) -> ComposeResult:
        yield self._body
        yield self._precedent

    def show(self, question: Question | None, cells: Mapping[str, str]) -> None:
        """Show the text above its row's other columns; with None, that nothing is left."""
        self.scroll_home(animate=False, immediate=True)
        if question is None:
            self.border_title, self.border_subtitle = "Done", ""
            self._body.update(plain("Every text has a label. ^e exports, and ^r trains.", GOOD))
            return
        document = question.document
        self.border_title = plain("Text ") + name(document.id)
        self.border_subtitle = _REASONS[question.reason]
        text = document.plain_text.strip()
        notes = [f"{key}: {one_line(cell, 60)}" for key, cell in cells.items()]
        if len(text) > _MAX_CHARACTERS:
            notes.insert(0, f"… and {len(text) - _MAX_CHARACTERS:,} more characters")
        if question.model_label is not None:
            notes.insert(0, f"The model answered {quoted(shown(question.model_label))}")
        footnote = plain(f"\n\n{one_line(' · '.join(notes))}" if notes else "", MUTED)
        self._body.update(plain(text[:_MAX_CHARACTERS]) + footnote)

    def show_precedent(self, document: Document | None) -> None:
        """Show the nearest labelled text on the last line."""
        line = plain("")
        if document:
            line = plain("Nearest label: ", MUTED) + name(shown(document.label or ()))
            line += plain(f" for {quoted(one_line(document.plain_text))}", MUTED)
        self._precedent.update(line)
