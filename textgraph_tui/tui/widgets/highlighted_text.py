"""A text with each word shaded by its contribution. Only the lines in view are tokenised."""

import asyncio
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events, work
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets.text_area import Document, WrappedDocument

from textgraph_tui.corpus.text.tokenizers import MAX_TOKEN_LENGTH, Span, Tokenizer
from textgraph_tui.tui.inks import inks_of
from textgraph_tui.utils.display import printable

# Shares of the strongest word's contribution.
SHADED_FROM = 0.04
LINED_FROM = 0.2

_WRAPPED_AT_ONCE = 6000  # characters, so that keys are answered while a long text is wrapped
_TOKENS_SEARCHED = 10_000


class HighlightedText(ScrollView, can_focus=True):
    ALLOW_SELECT = False

    @dataclass
    class WordClicked(Message):
        word: str

    class Wrapped(Message):
        """Its number of lines may have changed."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__(classes="panel")
        self._text = ""
        self._tokenizer = tokenizer
        self._lines: list[tuple[int, int]] = []
        self._wrapped_at = 0
        self._strengths: dict[str, float] | None = None
        self._pointed_at: str | None = None

    def show(self, text: str) -> None:
        self._text = text
        self._strengths, self._pointed_at = None, None
        self._wrap()
        self.scroll_home(animate=False, immediate=True)

    def shade(self, contributions: Mapping[str, float]) -> None:
        largest = max(map(abs, contributions.values()), default=0) or 1
        self._strengths = {word: value / largest for word, value in contributions.items()}
        self.refresh()

    def point_at(self, word: str | None) -> None:
        """Pick out each use of the word, and bring the first into view."""
        self._pointed_at = word
        self.refresh()
        spans = islice(self._tokenizer.spans(self._text), _TOKENS_SEARCHED if word else 0)
        if first := next((span for span in spans if span.token == word), None):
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
            left, right = (
                cell_len(printable(self._text[start:at])) for at in (span.start, span.end)
            )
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
            segments.append(Segment(printable(self._text[start:stop]), self._style(word)))
            start = stop
        return Strip(segments).adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def _wrap(self) -> None:
        self._wrapped_at, self._lines = self.scrollable_content_region.width, []
        self.workers.cancel_node(self)
        if self._wrapped_at and self._wrap_more():
            self._wrap_rest()
        self.post_message(self.Wrapped())
        self.refresh()

    @work
    async def _wrap_rest(self) -> None:
        while self._wrap_more():
            await asyncio.sleep(0.002)

    def _wrap_more(self) -> bool:
        """Wrap one more chunk, and say whether any text is left."""
        start = self._lines.pop()[0] if self._lines else 0  # the last line may have been cut
        end = start + _WRAPPED_AT_ONCE
        document = Document(printable(self._text[start:end]))
        wrapped, before = WrappedDocument(document, self._wrapped_at), len(self._lines)
        for number, paragraph in enumerate(document.lines):
            breaks = (0, *wrapped.get_offsets(number), len(paragraph))
            self._lines += pairwise(start + offset for offset in breaks)
            start += len(paragraph) + 1
        if len(self._lines) == before + 1 and end < len(self._text):
            self._lines.append((end, end))  # a whole chunk of characters that have no width
        self.virtual_size = Size(0, len(self._lines))
        return end < len(self._text)

    def _spans_in(self, start: int, end: int) -> list[Span]:
        """Tokenise a range from a margin earlier, since a token may straddle two lines."""
        first = max(0, start - MAX_TOKEN_LENGTH)
        spans = self._tokenizer.spans(self._text[first : end + MAX_TOKEN_LENGTH])
        shifted = (Span(token, first + left, first + right) for token, left, right in spans)
        return [span for span in shifted if span.end > start and span.start < end]

    def _precedence(self, span: Span) -> tuple[bool, float]:
        return span.token == self._pointed_at, abs((self._strengths or {}).get(span.token, 0))

    def _style(self, word: str | None) -> Style:
        if word is None or self._strengths is None:
            return Style.null()
        if word not in self._strengths:
            return inks_of(self.app).text["muted"]
        strength = self._strengths[word]
        style = Style(
            underline=strength >= LINED_FROM,
            strike=strength <= -LINED_FROM,
            reverse=word == self._pointed_at,
        )
        if abs(strength) < SHADED_FROM or word == self._pointed_at:
            return style
        ink = "primary" if strength > 0 else "accent"
        return style + inks_of(self.app).fill(ink, 0.12 + 0.5 * abs(strength))
