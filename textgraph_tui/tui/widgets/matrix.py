"""The confusion matrix, with a cursor. Only the cells in view are drawn."""

from dataclasses import dataclass

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Offset, Region, Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from textgraph_tui.analysis.classes import ClassReport, Confusion, seriated_classes
from textgraph_tui.tui.inks import Inks, inks_of
from textgraph_tui.tui.text import elided, fitted, plain
from textgraph_tui.utils.display import counted, one_line, percent

_NAMED_FROM, _WIDEST_CELL = 8, 14


class ConfusionMatrix(ScrollView, can_focus=True, inherit_bindings=False):
    """True labels by predictions. A narrow column is headed by its row's number."""

    BINDINGS = [
        Binding("enter", "select", "Open", tooltip="List the cell's documents"),
        Binding("up,k", "move(0, -1)", show=False),
        Binding("down,j", "move(0, 1)", show=False),
        Binding("left", "move(-1, 0)", show=False),
        Binding("right", "move(1, 0)", show=False),
        Binding("pageup", "move(-10, -10)", show=False),
        Binding("pagedown", "move(10, 10)", show=False),
    ]
    ALLOW_SELECT = False

    @dataclass
    class Selected(Message):
        cell: Confusion

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.border_title = "True label ↓  predicted →"
        self._labels: list[str] = []
        self._cells: dict[tuple[str, str], Confusion] = {}
        self._cursor = Offset(0, 0)
        self._margin = self._cell_width = 1
        self._fitted_to = 0

    @property
    def current(self) -> Confusion | None:
        return self._cell(*self._cursor) if self._labels else None

    @property
    def _has_named_columns(self) -> bool:
        return self._cell_width >= _NAMED_FROM

    def show(self, report: ClassReport) -> None:
        self._labels = seriated_classes(report)
        self._cells = {(cell.label, cell.predicted): cell for cell in report.cells}
        self.refresh(layout=True)
        self.on_resize()

    def go_to(self, label: str, predicted: str) -> None:
        """Put the cursor on a cell, and that in the middle of the view."""
        if (label, predicted) in self._cells:
            self._cursor = Offset(self._labels.index(predicted), self._labels.index(label))
            self._place(*self._cursor, centred=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._labels) + 2  # with the heading, and a scrollbar

    def on_resize(self) -> None:
        if count := len(self._labels):
            self._fit_columns()
            self.virtual_size = Size(self._margin + count * self._cell_width, count + 1)
            self.call_after_refresh(lambda: self._place(*self._cursor, centred=True))

    def render_lines(self, crop: Region) -> list[Strip]:
        # The first frame is drawn before the first resize is heard of.
        if self._labels and self._fitted_to != self.scrollable_content_region.width:
            self._fit_columns()
        return super().render_lines(crop)

    def _fit_columns(self) -> None:
        count = len(self._labels)
        self._fitted_to = width = self.scrollable_content_region.width
        longest = max(cell_len(one_line(label)) for label in self._labels)
        self._margin = len(str(count)) + 2 + min(longest, width // 4)
        digits = len(str(max(count, *(cell.documents for cell in self._cells.values()))))
        self._cell_width = max(digits + 2, min(_WIDEST_CELL, (width - self._margin) // count))

    def action_move(self, columns: int, rows: int) -> None:
        self._place(self._cursor.x + columns, self._cursor.y + rows)

    def action_select(self) -> None:
        if self.current and self.current.documents:
            self.post_message(self.Selected(self.current))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y > 0 and offset.x >= self._margin:
            x, y = offset + self.scroll_offset - (self._margin, 1)
            self._place(x // self._cell_width, y)
            if event.chain == 2:
                self.action_select()

    def render_line(self, y: int) -> Strip:
        width, count, row = self.size.width, len(self._labels), self.scroll_offset.y + y - 1
        if row >= count or not count:
            return Strip.blank(width, self.rich_style)
        first, hidden = divmod(self.scroll_offset.x, self._cell_width)
        # A number that the edge had cut would read as another.
        whole = (self.scrollable_content_region.width - self._margin + hidden) // self._cell_width
        columns = range(first, min(count, first + max(1, whole)))
        inks = inks_of(self.app)
        header = inks.header
        if y == 0:
            heading = ""
            cells = [Segment(self._column_title(column), header) for column in columns]
        else:
            heading = "" if self._has_named_columns else f"{row + 1:>{len(str(count))}} "
            heading += elided(one_line(self._labels[row]), self._margin - 1 - len(heading))
            cells = [self._segment(column, row, inks) for column in columns]
        margin = Strip([Segment(fitted(heading, self._margin - 1) + " ", header)])
        line = Strip.join([margin, Strip(cells).simplify().crop(hidden)])
        return line.adjust_cell_length(width).apply_style(self.rich_style)

    def _cell(self, column: int, row: int) -> Confusion:
        pair = self._labels[row], self._labels[column]
        return self._cells.get(pair) or Confusion(*pair, documents=0, share=0)

    def _place(self, column: int, row: int, *, centred: bool = False) -> None:
        if not self._labels:
            return
        last, view = len(self._labels) - 1, self.scrollable_content_region
        self._cursor = column, row = Offset(clamp(column, 0, last), clamp(row, 0, last))
        left, (x, y) = column * self._cell_width, self.scroll_offset
        if centred:
            columns_in_view = (view.width - self._margin) // self._cell_width
            x, y = (column - columns_in_view // 2) * self._cell_width, row - view.height // 2 + 1
        if view.area:
            self.scroll_to(
                min(left, max(x, left + self._cell_width + self._margin - view.width)),
                min(row, max(y, row + 2 - view.height)),
                animate=False,
            )
        cell = self._cell(column, row)
        self.border_subtitle = plain(
            f"{one_line(cell.label, 24)} → {one_line(cell.predicted, 24)}: "
            f"{counted(cell.documents, 'document')}, {percent(cell.share)}"
        )
        self.refresh()

    def _column_title(self, column: int) -> str:
        title = one_line(self._labels[column]) if self._has_named_columns else str(column + 1)
        width = self._cell_width - 2
        return f" {fitted(elided(title, width), width, right=True)} "

    def _segment(self, column: int, row: int, inks: Inks) -> Segment:
        pair = self._labels[row], self._labels[column]
        text, style = "·", inks.text["faint"]
        if cell := self._cells.get(pair):
            fill = inks.fill("primary" if row == column else "accent", 0.12 + 0.5 * cell.share**0.5)
            text, style = str(cell.documents), fill + Style(bold=row == column)
        if (column, row) == self._cursor:
            style = Style(reverse=self.has_focus, bold=True)
            return Segment(f"[{text}]".rjust(self._cell_width), style)
        return Segment(f"{text} ".rjust(self._cell_width), style)
