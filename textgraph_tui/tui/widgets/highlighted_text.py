"""A text with each word shaded by its contribution. Only the lines in view are drawn."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets.text_area import Document, WrappedDocument

from textgraph_tui.corpus.text.tokenizers import Span
from textgraph_tui.utils.display import printable

# Shares of the strongest word's contribution.
_SHADED_FROM = 0.04
_LINED_FROM = 0.2


class HighlightedText(ScrollView, can_focus=True):
    COMPONENT_CLASSES = {"text--for", "text--against", "text--ignored"}
    ALLOW_SELECT = False

    @dataclass
    class WordClicked(Message):
        word: str

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self._text = ""
        self._spans: Sequence[Span] = ()
        self._lines: list[tuple[int, int]] = []
        self._wrapped_at = 0
        self._strengths: dict[str, float] | None = None
        self._pointed_at: str | None = None

    def show(self, text: str, spans: Sequence[Span]) -> None:
        self._text, self._spans = printable(text), spans
        self._strengths, self._pointed_at = None, None
        self._wrap()
        self.scroll_home(animate=False, immediate=True)

    def shade(self, contributions: Mapping[str, float]) -> None:
        strongest = max(map(abs, contributions.values()), default=0) or 1
        self._strengths = {word: value / strongest for word, value in contributions.items()}
        self.refresh()

    def point_at(self, word: str | None) -> None:
        """Pick out each use of the word, and bring the first into view."""
        self._pointed_at = word
        self.refresh()
        if first := next((span for span in self._spans if span.token == word), None):
            line = bisect_right(self._lines, first.start, key=lambda bounds: bounds[0]) - 1
            if not 0 <= line - self.scroll_offset.y < self.size.height:
                self.scroll_to(y=line - self.size.height // 2, animate=False)

    def on_resize(self) -> None:
        if self._wrapped_at != self.scrollable_content_region.width:
            self._wrap()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or (line := self.scroll_offset.y + offset.y) >= len(self._lines):
            return
        start, end = self._lines[line]
        for span in self._spans_in(start, end):
            left, right = (cell_len(self._text[start:at]) for at in (span.start, span.end))
            if left <= offset.x < right and span.token in (self._strengths or ()):
                self.post_message(self.WordClicked(span.token))
                return

    def render_line(self, y: int) -> Strip:
        if (line := self.scroll_offset.y + y) >= len(self._lines):
            return Strip.blank(self.size.width, self.rich_style)
        start, end = self._lines[line]
        # Bigrams overlap, and a character then shows the stronger.
        owners: list[str | None] = [None] * (end - start)
        for span in sorted(self._spans_in(start, end), key=self._precedence):
            for at in range(max(span.start, start), min(span.end, end)):
                owners[at - start] = span.token
        segments = []
        for word, run in groupby(owners):
            stop = start + len(list(run))
            segments.append(Segment(self._text[start:stop], self._style(word)))
            start = stop
        return Strip(segments).adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def _wrap(self) -> None:
        self._wrapped_at = self.scrollable_content_region.width
        self._lines = []
        if self._wrapped_at:
            document = Document(self._text)
            wrapped, start = WrappedDocument(document, self._wrapped_at), 0
            for number, paragraph in enumerate(document.lines):
                breaks = (0, *wrapped.get_offsets(number), len(paragraph))
                self._lines += pairwise(start + offset for offset in breaks)
                start += len(paragraph) + 1
        self.virtual_size = Size(0, len(self._lines))
        self.refresh()

    def _spans_in(self, start: int, end: int) -> Sequence[Span]:
        first = bisect_right(self._spans, start, key=lambda span: span.end)
        return self._spans[first : bisect_left(self._spans, end, key=lambda span: span.start)]

    def _precedence(self, span: Span) -> tuple[bool, float]:
        return span.token == self._pointed_at, abs((self._strengths or {}).get(span.token, 0))

    def _style(self, word: str | None) -> Style:
        if word is None or self._strengths is None:
            return Style.null()
        if word not in self._strengths:
            return Style(color=self.get_component_rich_style("text--ignored").color)
        strength = self._strengths[word]
        style = Style(
            underline=strength >= _LINED_FROM,
            strike=strength <= -_LINED_FROM,
            reverse=word == self._pointed_at,
        )
        if abs(strength) < _SHADED_FROM or word == self._pointed_at:
            return style
        ink = self.get_component_styles("text--for" if strength > 0 else "text--against").color
        shade = self.background_colors[1].blend(ink, 0.12 + 0.5 * abs(strength))
        return style + Style(bgcolor=shade.rich_color)
