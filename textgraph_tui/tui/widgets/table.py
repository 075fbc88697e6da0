"""A table that draws only the rows in view, so that its length costs nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.reactive import reactive
from textual.scroll_view import ScrollView
from textual.strip import Strip

from textgraph_tui.tui.text import bar, fitted
from textgraph_tui.utils.display import one_line

T = TypeVar("T")
Tone = Literal["plain", "muted", "good", "bad", "for", "against"]

_WIDEST_COLUMN = 40
_LEAST_OF_THE_REST = 34
_WIDEST_BAR = 30
_NEVER_CUT = ("fixed", "number")
_WANTED_GROWTH = {"rest": 20, "bar": 5}  # cells, before any go to wider gaps


class Toned(NamedTuple):
    text: str
    tone: Tone


class Bar(NamedTuple):
    fraction: float
    tone: Tone = "for"


Cell = str | Toned | Bar


@dataclass(frozen=True)
class Column(Generic[T]):
    """A number aligns right, an id keeps its end when cut, and the rest takes what is left."""

    title: str
    cell: Callable[[T], Cell]
    kind: Literal["name", "fixed", "number", "id", "rest", "bar"] = "name"
    needs: int = 0  # the narrowest table that shows it
    widest: int = _WIDEST_COLUMN


class Table(ScrollView, Generic[T], can_focus=True, inherit_bindings=False):
    BINDINGS = [
        Binding("enter", "select", "Open", tooltip="Follow the row under the cursor"),
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(1)", show=False),
    ]
    COMPONENT_CLASSES = {
        f"table--{part}"
        for part in ("header", "cursor", "plain", "muted", "good", "bad", "for", "against")
    }
    ALLOW_SELECT = False

    cursor = reactive(0, init=False)
    shows_cursor = True

    @dataclass
    class RowMessage(Message):
        table: "Table[Any]"
        item: Any

        @property
        def control(self) -> "Table[Any]":
            return self.table

    class Highlighted(RowMessage):
        pass

    class Selected(RowMessage):
        pass

    class Emptied(Message):
        pass

    @dataclass
    class HeaderClicked(Message):
        title: str

    def __init__(
        self, columns: Sequence[Column[T]], *, id: str | None = None, title: str | None = None
    ) -> None:
        super().__init__(id=id, classes="panel" if title else None)
        self.border_title = title
        self.columns = columns
        self.items: Sequence[T] = ()
        self._placeholder = ""
        self._needed = [0] * len(columns)
        self._widths: dict[int, int] = {}  # of the columns in view
        self._gap = 1
        self._rows_in_view: dict[int, list[Cell]] = {}

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], placeholder: str = "", *, cursor: int = 0) -> None:
        """The placeholder stands in for an empty list."""
        self.items, self._placeholder = items, placeholder
        self._needed = [cell_len(column.title) for column in self.columns]
        self.virtual_size = Size(0, len(items) + 1)
        self.set_reactive(Table.cursor, self.validate_cursor(cursor))
        self.watch_cursor()
        self.refresh()
        # A screen loses its widgets before its workers are cancelled, and one may end meanwhile.
        if self.is_attached:
            self.refresh_bindings()

    def is_selected(self, item: T) -> bool:
        """For a subclass whose rows can be selected."""
        return False

    def validate_cursor(self, row: int) -> int:
        return max(0, min(row, len(self.items) - 1))

    def watch_cursor(self) -> None:
        self._keep_cursor_in_view()
        if self.items:
            self.post_message(self.Highlighted(self, self.current))
        else:
            self.post_message(self.Emptied())

    def on_resize(self) -> None:
        self._keep_cursor_in_view()

    def action_move(self, rows: int) -> None:
        self.cursor += rows

    def action_page(self, pages: int) -> None:
        self.cursor += pages * (self.size.height - 1)

    def action_jump(self, share: int) -> None:
        self.cursor = share * len(self.items)

    def action_select(self) -> None:
        if self.items:
            self.post_message(self.Selected(self, self.current))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (row := self._row_at(event)) is not None:
            self.cursor = row

    def on_click(self, event: events.Click) -> None:
        if self._row_at(event) is not None and event.chain == 2:
            self.action_select()
        elif (offset := event.get_content_offset(self)) is not None and offset.y == 0:
            edge = 1
            for at, width in self._widths.items():
                edge += width + self._gap
                if offset.x < edge:
                    self.post_message(self.HeaderClicked(self.columns[at].title))
                    return

    def render_lines(self, crop: Region) -> list[Strip]:
        top = self.scroll_offset.y
        rows = range(top, min(len(self.items), top + self.size.height - 1))
        self._rows_in_view = {
            row: [_tidy(column.cell(self.items[row])) for column in self.columns] for row in rows
        }
        # Columns only widen, so that scrolling does not shake them.
        for cells in self._rows_in_view.values():
            for at, cell in enumerate(cells):
                if isinstance(cell, Toned):
                    self._needed[at] = max(self._needed[at], cell_len(cell.text))
        self._widths = self._share_out(self.scrollable_content_region.width)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        base, row = self.rich_style, self.scroll_offset.y + y - 1
        if not self.items:
            segments = [Segment(" " + one_line(self._placeholder) * (y == 0), self._style("muted"))]
        elif y == 0:
            base += self._style("header")
            segments = self._segments([column.title for column in self.columns], " ")
        else:
            marker = " "
            if row == self.cursor and self.shows_cursor:
                base, marker = base + self._style("cursor"), "▸"
            if row < len(self.items) and self.is_selected(self.items[row]):
                base, marker = base + Style(underline=True), "▶" if marker == "▸" else "■"
            segments = self._segments(self._rows_in_view.get(row, []), marker)
        return Strip(segments).adjust_cell_length(self.size.width).apply_style(base)

    def _row_at(self, event: events.MouseEvent) -> int | None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y == 0:
            return None
        row = self.scroll_offset.y + offset.y - 1
        return row if row < len(self.items) else None

    def _keep_cursor_in_view(self) -> None:
        top = min(self.cursor, max(self.scroll_offset.y, self.cursor - self.size.height + 2))
        if self.size.height and top != self.scroll_offset.y:
            self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def _share_out(self, width: int) -> dict[int, int]:
        kinds = {at: each.kind for at, each in enumerate(self.columns) if width >= each.needs}
        limits = {"rest": _LEAST_OF_THE_REST, "bar": 0}
        widths = {
            at: min(self._needed[at], limits.get(kinds[at], self.columns[at].widest))
            for at in kinds
        }
        spare = width - 1 - sum(widths.values())
        wanted = sum(_WANTED_GROWTH.get(kind, 0) for kind in kinds.values())
        self._gap = 2 if spare - wanted >= 2 * len(widths) else 1
        spare -= self._gap * (len(widths) - 1)
        for _ in range(-spare):
            # The rest is prose, which needs twice a name's width to be of any use.
            cuttable = {at: widths[at] / (1 + (kinds[at] == "rest")) for at in kinds}
            widest = max(cuttable, key=lambda at: cuttable[at] * (kinds[at] not in _NEVER_CUT))
            widths[widest] = max(0, widths[widest] - 1)
        for at in widths:
            if kinds[at] in limits and spare > 0:
                widths[at] += spare if kinds[at] == "rest" else min(spare, _WIDEST_BAR)
        return widths

    def _segments(self, cells: Sequence[Cell], marker: str) -> list[Segment]:
        segments = [Segment(marker)]
        for at, width in self._widths.items() if cells else ():
            cell, kind = _tidy(cells[at]), self.columns[at].kind
            text = (
                bar(cell.fraction, width)
                if isinstance(cell, Bar)
                else fitted(cell.text, width, right=kind == "number", keep_end=kind == "id")
            )
            segments += [Segment(text, self._style(cell.tone)), Segment(" " * self._gap)]
        return segments

    def _style(self, part: str) -> Style:
        style = self.get_component_rich_style(f"table--{part}")
        if part in ("header", "cursor"):
            return style
        return Style.null() if part == "plain" else Style(color=style.color)


def _tidy(cell: Cell) -> Toned | Bar:
    if isinstance(cell, Bar):
        return cell
    text, tone = cell if isinstance(cell, Toned) else Toned(cell, "plain")
    return Toned(one_line(text, 250), tone)
