"""A neighbourhood, drawn: the centre, its words on both sides, and their documents beyond."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from textgraph_tui.analysis.neighborhood import Neighborhood
from textgraph_tui.runs.edits import Ignore
from textgraph_tui.tui.canvas import Canvas
from textgraph_tui.tui.inks import Tone, inks_of
from textgraph_tui.tui.navigation import ShowDocument, ShowWord
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.text import clipped, plain
from textgraph_tui.tui.widgets.neighborhood_layout import BULLET, Node, arrange, is_stacked
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import one_line
from textgraph_tui.utils.palette import category_color, category_letter

_TALL = 20  # rows, from which the legend and the caption get two each
_STROKES = "╌──━"  # by thickness
# By the arms that a junction has: up, down, left and right.
_JUNCTIONS = {"lr": "─", "dr": "╭", "dl": "╮", "ur": "╰", "ul": "╯", "udr": "├", "udl": "┤"}
_JUNCTIONS |= {"dlr": "┬", "ulr": "┴", "udlr": "┼"}


class NeighborhoodView(Widget, HasSubject, can_focus=True):
    """A drawn neighbourhood. Thickness shows an edge's weight, and colour a label."""

    BINDINGS = [
        Binding("enter", "open", "Centre", tooltip="Centre the graph on this word or document"),
        Binding("left", "move_across(-1)", show=False),
        Binding("right", "move_across(1)", show=False),
        Binding("up,k", "move_along(-1)", show=False),
        Binding("down,j", "move_along(1)", show=False),
    ]
    ALLOW_SELECT = False

    @dataclass
    class WordHighlighted(Message):
        word: str | None

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(classes="panel")
        self.border_title = "Neighbourhood"
        self.nodes: list[Node] = []
        self._workspace = workspace
        self._neighborhood: Neighborhood | None = None
        self._center_label: str | None = None
        self._first_labels: list[str] = []
        self._placeholder = ""
        self._cursor = 0
        self._strips: list[Strip] = []
        self._drawn_for: object = None
        self._arranged_for: object = None

    @property
    def current(self) -> Node | None:
        return self.nodes[self._cursor] if self._cursor < len(self.nodes) else None

    def show(
        self,
        neighborhood: Neighborhood,
        title: str,
        label: str | None = None,
        explained: str | None = None,
    ) -> None:
        """Draw around a centre that has `label`. The `explained` label takes its words' colour."""
        self._neighborhood, self._center_label, self._cursor = neighborhood, label, 0
        self._first_labels = [each for each in (explained, label) if each is not None]
        self.border_title = plain(title)
        self._drawn_for = self._arranged_for = None
        self.refresh()

    def say(self, message: str) -> None:
        self._neighborhood, self._placeholder, self.nodes = None, message, []
        self.border_title, self._drawn_for = "Neighbourhood", None
        self.refresh()

    def subject(self) -> Subject | None:
        if (node := self.current) is None or node.column == 0:
            return None
        if node.kind == "word":
            return Subject(ignore=Ignore(node.name))
        return Subject([self._workspace.run.positions[node.name]])

    def action_move_across(self, step: int) -> None:
        if node := self.current:
            column = [each for each in self.nodes if each.column == node.column + step]
            linked = [each for each in column if each.parent is node or node.parent is each]
            self._go_to_nearest(linked or column, node.y)

    def action_move_along(self, step: int) -> None:
        if node := self.current:
            column = [each for each in self.nodes if each.column == (node.column or 1)]
            self._go_to_nearest([each for each in column if (each.y - node.y) * step > 0], node.y)

    def action_open(self) -> None:
        if (node := self.current) is None or node.column == 0:
            return
        if node.kind == "word":
            self.post_message(ShowWord(self._workspace, node.name))
        else:
            position = self._workspace.run.positions[node.name]
            self.post_message(ShowDocument(self._workspace, position))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            hit = [each for each in self.nodes if each.covers(*offset)]
            self._go_to_nearest(hit, offset.y)
            if hit and event.chain == 2:
                self.action_open()

    def render_lines(self, crop: Region) -> list[Strip]:
        state = self.size, self._cursor, self.has_focus, self.app.theme
        if state != self._drawn_for:
            self._drawn_for, self._strips = state, self._draw()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._strips[y]

    def _go_to_nearest(self, candidates: list[Node], y: int) -> None:
        if candidates:
            node = min(candidates, key=lambda each: abs(each.y - y))
            self._cursor = self.nodes.index(node)
            self.post_message(self.WordHighlighted(node.name if node.kind == "word" else None))
            self.refresh()
            self.refresh_bindings()

    def _draw(self) -> list[Strip]:
        width, height = self.size
        canvas, muted = Canvas(width, height, self.rich_style), self._ink("muted")
        if self._neighborhood is None or not self._neighborhood.branches:
            empty = "No word links it to another document."
            canvas.write(
                1, 0, clipped(empty if self._neighborhood else self._placeholder, width - 1), muted
            )
            return canvas.strips()
        lines = 2 if height >= _TALL else 1
        caption_rows = lines * self.can_focus
        if (room := (width, height - lines - caption_rows)) != self._arranged_for:
            self.nodes = arrange(self._neighborhood, self._center_label, *room, self._excerpt)
            self._arranged_for = room
        join = _hang if is_stacked(width) else _bracket
        counts = Counter(node.label for node in self.nodes if node.label is not None)
        ranked = dict.fromkeys([*self._first_labels, *(label for label, _ in counts.most_common())])
        labels = {label: index for index, label in enumerate(ranked)}
        for node in self.nodes:
            self._write_node(canvas, node, labels)
        words = [node for node in self.nodes if abs(node.column) == 1]
        for word in sorted(words, key=lambda each: each.thickness):
            canvas.line(*word.edge, self._node_ink(word, labels), word.thickness)
            join(canvas, word, [each for each in self.nodes if each.parent is word], muted)
        self._write_legend(canvas, height - lines - caption_rows, lines, labels)
        if self.current and caption_rows:
            caption = plain(self._caption(self.current)).wrap(max(1, width - 2))
            for row, line in enumerate(caption[:caption_rows]):
                canvas.write(1, height - caption_rows + row, line.plain)
        return canvas.strips()

    def _write_node(self, canvas: Canvas, node: Node, labels: dict[str, int]) -> None:
        is_current = node is self.current and self.has_focus
        style = Style(bold=node.column in (-1, 0, 1), reverse=is_current)
        ink = self._node_ink(node, labels)
        if node.kind == "document":
            letter = "?" if node.label is None else category_letter(labels[node.label])
            before, _, after = (node.text.rpartition if node.column < 0 else node.text.partition)(
                BULLET
            )
            word, x = node.parent.name if node.parent else BULLET, node.x
            pieces = [
                *_marking(before, word, style + ink),
                (letter, ink + Style(reverse=not is_current)),
                *_marking(after, word, style + ink),
            ]
            for text, its_style in pieces:
                canvas.write(x, node.y, text, its_style)
                x += cell_len(text)
            return
        canvas.write(node.x, node.y, node.text, style)
        if node.column:
            number, (start, end) = f"{node.weight:+.2f}", (node.x, node.x + cell_len(node.text))
            if is_stacked(canvas.width):
                x, y = end + 1 if node.column > 0 else start - len(number) - 1, node.y
            else:
                x, y = start if node.column > 0 else end - len(number), node.y + 1
            canvas.write(x, y, number, ink)

    def _write_legend(self, canvas: Canvas, top: int, rows: int, labels: dict[str, int]) -> None:
        x, y = 1, top
        for label, index in labels.items():
            entry = f"{category_letter(index)}: {one_line(label, 60)}"
            if x > 1 and x + cell_len(entry) > canvas.width and y + 1 < top + rows:
                x, y = 1, y + 1
            canvas.write(x, y, clipped(entry, canvas.width - x), self._label_ink(index))
            x += cell_len(entry) + 2

    def _caption(self, node: Node) -> str:
        assert self._neighborhood is not None
        if node.column == 0:
            middle = "word" if node.kind == "word" else "text"
            return f"This {middle} is in the middle. Arrows move, Enter re-centres, Esc returns."
        if node.kind == "word":
            measure = "PMI" if self._neighborhood.measure == "pmi" else "contribution"
            return f"{one_line(node.name)}: {measure} {node.weight:+.2f}"
        text = self._workspace.text_or_cause(self._workspace.run.positions[node.name])
        return f"{one_line(node.label or 'unlabelled', 60)}: {one_line(text)}"

    def _excerpt(self, identifier: str, word: str, width: int) -> str:
        position = self._workspace.run.positions[identifier]
        return self._workspace.context_of(position, word, width)

    def _node_ink(self, node: Node, labels: dict[str, int]) -> Style:
        if node.kind == "word":
            return self._ink("for" if node.weight >= 0 else "against")
        return self._ink("muted") if node.label is None else self._label_ink(labels[node.label])

    def _label_ink(self, index: int) -> Style:
        if self.app.no_color:  # as a shade of grey, it would only be harder to read
            return Style.null()
        return Style(color=category_color(index, self.app.current_theme.dark))

    def _ink(self, tone: Tone) -> Style:
        return inks_of(self.app).text[tone]


def _marking(text: str, word: str, style: Style) -> Iterator[tuple[str, Style]]:
    """The text in pieces, with the word's first use picked out."""
    pattern = re.escape(word)
    if word.isascii():  # other scripts may not put spaces between words
        pattern = rf"\b{pattern}\b"
    pieces = re.split(f"({pattern})", text, maxsplit=1, flags=re.IGNORECASE)
    return zip(pieces, (style, style + Style(bold=True, underline=True), style), strict=False)


def _hang(canvas: Canvas, word: Node, documents: list[Node], ink: Style) -> None:
    """Draw a tree from a word to its documents, which are on the rows beneath it."""
    side = word.column
    for document in documents:
        (end, y), is_last = document.beside(-side), document is documents[-1]
        canvas.write(end - side, y, ("├╰" if side > 0 else "┤╯")[is_last], ink)
        canvas.write(end, y, _STROKES[document.thickness], ink)


def _bracket(canvas: Canvas, word: Node, documents: list[Node], ink: Style) -> None:
    """Draw a bracket from a word to its documents, which are on consecutive rows."""
    side = word.column
    for document in documents:
        (start, _), (end, y) = document.edge
        spine, is_level = end - 2 * side, y == word.y
        inward, outward = "lr" if side > 0 else "rl"
        has = {outward: True, inward: is_level, "u": y > documents[0].y, "d": y < documents[-1].y}
        arms = "".join(arm for arm in "udlr" if has[arm])
        canvas.write(spine, y, _JUNCTIONS.get(arms, "─"), ink)
        canvas.write(min(end, spine + side), y, _STROKES[document.thickness] * 2, ink)
        if is_level:
            canvas.write(min(start + side, spine - side), y, "─" * (abs(spine - start) - 1), ink)
