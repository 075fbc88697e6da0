"""A table that draws only the rows in view, so that its length costs nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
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

from textgraph_tui.tui.inks import Inks, Tone, inks_of
from textgraph_tui.tui.text import bar, elided, fitted
from textgraph_tui.utils.display import one_line

T = TypeVar("T")

_WIDEST_COLUMN = 40
_LEAST_OF_THE_REST = 34
_WIDEST_BAR = 30
_NEVER_CUT = ("fixed", "number")
_WANTED_GROWTH = {"rest": 12, "bar": 5}  # cells, before any go to wider gaps


class Toned(NamedTuple):
    text: str
    tone: Tone


class Bar(NamedTuple):
    fraction: float
    tone: Tone = "for"


Cell = str | Toned | Bar


@dataclass(frozen=True)
class Column(Generic[T]):
    """A table's column. A number aligns right, and the kind `rest` takes what is left.

    When cut, an id keeps its end, and a label both of its ends.
    """

    title: str
    cell: Callable[[T], Cell]
    kind: Literal["name", "label", "fixed", "number", "id", "rest", "bar"] = "name"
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
    ALLOW_SELECT = False

    cursor = reactive(0, init=False, repaint=False)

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
        self,
        columns: Sequence[Column[T]],
        *,
        id: str | None = None,
        title: str | None = None,
        cursor: Literal["focus", "steered", "none"] = "focus",
    ) -> None:
        """A cursor that is `steered` is moved from elsewhere, and the table takes no focus."""
        super().__init__(id=id, classes="panel" if title else None)
        self.border_title = title
        self.can_focus, self._has_cursor = cursor == "focus", cursor != "none"
        self.columns = columns
        self.items: Sequence[T] = ()
        self._placeholder = ""
        self._needed = [0] * len(columns)
        self._widths: dict[int, int] = {}  # of the columns in view
        self._gap = 1
        self._lines: list[Strip] = []

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], placeholder: str = "", *, cursor: int = 0) -> None:
        """Show these items, or the placeholder if there are none."""
        self.items, self._placeholder = items, placeholder
        self._needed = [cell_len(column.title) for column in self.columns]
        self.virtual_size = Size(0, len(items) + 1)
        self.set_reactive(Table.cursor, self.validate_cursor(cursor))
        self.watch_cursor(self.cursor, self.cursor)
        self.refresh(layout=self.styles.is_auto_height)
        # A screen loses its widgets before its workers are cancelled, and one may end meanwhile.
        if self.is_attached:
            self.refresh_bindings()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.items) + 1

    def is_selected(self, item: T) -> bool:
        """Whether a row is selected, in a subclass whose rows can be."""
        return False

    def validate_cursor(self, row: int) -> int:
        return max(0, min(row, len(self.items) - 1))

    def watch_cursor(self, before: int, now: int) -> None:
        for row in (before, now):
            self.refresh_line(row + 1)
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
        if self.items and self._has_cursor:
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
        top, (width, height) = self.scroll_offset.y, self.size
        rows = {
            row: [_tidy(column.cell(self.items[row])) for column in self.columns]
            for row in range(top, min(len(self.items), top + height - 1))
        }
        # Columns only widen, so that scrolling does not shake them.
        for cells in rows.values():
            for at, cell in enumerate(cells):
                if isinstance(cell, Toned):
                    self._needed[at] = max(self._needed[at], cell_len(cell.text))
        self._widths = self._share_out(self.scrollable_content_region.width)
        base, inks = self.rich_style, inks_of(self.app)

        def line(cells: Sequence[Toned | Bar], marker: str, style: Style) -> Strip:
            sized = tuple(
                (cells[at], self.columns[at].kind, size) for at, size in self._widths.items()
            )
            return _line(sized, marker, self._gap, width, style, inks)

        if not self.items:
            placeholder = Toned(one_line(self._placeholder), "muted"), "rest", width - 1
            self._lines = [_line((placeholder,), " ", 0, width, base, inks)]
        else:
            self._lines = [
                line([_tidy(each.title) for each in self.columns], " ", base + inks.header)
            ]
        for row, cells in rows.items():
            marker, style = " ", base
            if row == self.cursor and self._has_cursor:
                focused = inks.fill("primary", 0.3) + Style(bold=True)
                marker, style = (
                    "▸",
                    base + (focused if self.has_focus else inks.fill("foreground", 0.06)),
                )
            if self.is_selected(self.items[row]):
                marker, style = "▶" if marker == "▸" else "■", style + Style(underline=True)
            self._lines.append(line(cells, marker, style))
        self._lines += [Strip.blank(width, base)] * (height - len(self._lines))
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._lines[y]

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
        for at in widths:
            if kinds[at] == "rest":  # a long text competes with long names for the cells
                spare -= (growth := min(self._needed[at], width) - widths[at])
                widths[at] += growth
        for _ in range(-spare):
            # The rest is prose, which needs twice a name's width to be of any use.
            cuttable = {at: widths[at] / (1 + (kinds[at] == "rest")) for at in kinds}
            widest = max(cuttable, key=lambda at: cuttable[at] * (kinds[at] not in _NEVER_CUT))
            widths[widest] = max(0, widths[widest] - 1)
        for at in widths:
            if kinds[at] in limits and spare > 0:
                widths[at] += spare if kinds[at] == "rest" else min(spare, _WIDEST_BAR)
        return widths


@lru_cache(maxsize=512)
def _line(
    cells: tuple[tuple[Toned | Bar, str, int], ...],
    marker: str,
    gap: int,
    width: int,
    base: Style,
    inks: Inks,
) -> Strip:
    """A row, from each cell with its column's kind and width. Most are the same as last time."""
    segments = [Segment(marker, base)]
    for cell, kind, size in cells:
        if isinstance(cell, Bar):
            text = bar(cell.fraction, size)
        else:
            text = elided(cell.text, size) if kind == "label" else cell.text
            text = fitted(text, size, right=kind == "number", keep_end=kind == "id")
        segments.append(Segment(text + " " * gap, base + inks.text[cell.tone]))
    return Strip(segments).adjust_cell_length(width, base)


def _tidy(cell: Cell) -> Toned | Bar:
    if isinstance(cell, Bar):
        return cell
    text, tone = cell if isinstance(cell, Toned) else Toned(cell, "plain")
    return Toned(one_line(text, 250), tone)
