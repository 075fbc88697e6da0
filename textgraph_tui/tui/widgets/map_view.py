"""The corpus map in Braille dots, with a box that selects documents."""

import math

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Offset, Region, Size, clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from textgraph_tui.analysis.colorings import ERROR, NO_CATEGORY, Coloring
from textgraph_tui.analysis.corpus_map import CorpusMap
from textgraph_tui.tui.canvas import Canvas
from textgraph_tui.tui.inks import inks_of
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.text import clipped
from textgraph_tui.tui.widgets.scatter import Viewport, rasterize
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import one_line
from textgraph_tui.utils.palette import category_color, category_letter

_MAX_ZOOM = 64
_CELLS_PER_NAME = 110  # of the view, so that names do not hide the points


class MapView(Widget, can_focus=True):
    BINDINGS = [
        Binding("left", "move(-1, 0)", show=False),
        Binding("right", "move(1, 0)", show=False),
        Binding("up,k", "move(0, -1)", show=False),
        Binding("down,j", "move(0, 1)", show=False),
        bind("Zoom in", "zoom(2)", "Zoom in on the box"),
        bind("Zoom out", "zoom(0.5)", "Zoom out", show=False),
        bind("Grow", "resize(1)", "Enlarge the box", show=False),
        bind("Shrink", "resize(-1)", "Make the box smaller", show=False),
        bind("Next", "step_region(1)", "Move the box to the next region", show=False),
        bind("Previous", "step_region(-1)", "Move it to the region before", show=False),
    ]
    ALLOW_SELECT = False

    class SelectionChanged(Message):
        pass

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.viewport = Viewport()
        self._map: CorpusMap | None = None
        self._coloring: Coloring | None = None
        self._matches: NDArray[np.bool_] | None = None
        self._placeholder = ""
        self._box = Region(0, 0, 8, 2)  # the selected cells; the frame is drawn around them
        self._target: tuple[object, tuple[float, float]] | None = None
        self._sized_for = Size(0, 0)
        self._region = 0
        self._anchor: Offset | None = None
        self._canvas = Canvas(0, 0, Style())
        self._strips: list[Strip] = []
        self._drawn_for: object = None

    @property
    def selection(self) -> Indices:
        """The positions of the documents in the box that match the search."""
        if self._map is None:
            return np.array([], np.int64)
        x, y = self.viewport.cells(self._map.points, self.size).T
        box = self._box
        inside = (x >= box.x) & (x < box.right) & (y >= box.y) & (y < box.bottom)
        return np.flatnonzero(inside if self._matches is None else inside & self._matches)

    def say(self, message: str) -> None:
        self._placeholder = message
        self._redraw()

    def show(self, corpus_map: CorpusMap, coloring: Coloring) -> None:
        self._map, self._coloring = corpus_map, coloring
        self.action_step_region(0)

    def color_by(self, coloring: Coloring) -> None:
        self._coloring = coloring
        self._redraw()

    def highlight(self, positions: Indices | None) -> None:
        """Colour only these documents, and move the box to where they are densest."""
        assert self._map is not None
        self._matches = None
        if positions is not None:
            self._matches = np.zeros(len(self._map.points), bool)
            self._matches[positions] = True
            if len(positions):
                points = self._map.points[positions]
                tiles = (points * 15.99).astype(np.int64) @ (1, 16)
                self._go_to(*np.quantile(points[tiles == np.bincount(tiles).argmax()], 0.5, axis=0))
        self._redraw()

    def action_move(self, columns: int, rows: int) -> None:
        """Move the box or, at the edge of the view, pan the map."""
        step = Offset(columns * max(1, self._box.width // 2), rows * max(1, self._box.height // 2))
        wanted = self._box.translate(step)
        before, self._box = self._box, wanted.translate_inside(self.size.region)
        panned = self.viewport.panned(wanted.offset - self._box.offset, self.size)
        if panned != self.viewport:
            self.viewport = panned
            self._redraw()
        else:
            self.refresh(before.union(self._box).grow((1, 1, 1, 1)))
            self.post_message(self.SelectionChanged())

    def action_zoom(self, factor: float) -> None:
        x, y = self._center(self.size)
        self.viewport = Viewport.around(x, y, clamp(self.viewport.zoom * factor, 1, _MAX_ZOOM))
        self._go_to(x, y)
        self._redraw()

    def action_resize(self, step: int) -> None:
        box = self._box.grow((step, 2 * step, step, 2 * step)).intersection(self.size.region)
        if box.area:
            self._box = box
            self._redraw()

    def action_step_region(self, step: int) -> None:
        if self._map:
            regions = [each for each in self._map.regions if each.level == self._level]
            self._region = (self._region + step) % len(regions)
            self._go_to(regions[self._region].x, regions[self._region].y)
            self._redraw()

    def on_resize(self) -> None:
        """Keep the box over the same part of the map."""
        before, center, size = self._sized_for, self._center(self._sized_for), self.size
        self._sized_for = size
        if size.width != before.width:
            self._box = Region(0, 0, max(4, size.width // 10), max(2, size.height // 10))
        if before.area:
            self._go_to(*center)
            self._redraw()
        else:
            self.action_step_region(0)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self._anchor = offset
            self._center_box(*offset)
            self._redraw()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        offset = event.get_content_offset(self)
        if event.button and self._anchor is not None and offset not in (None, self._anchor):
            self._box = Region(*self._anchor, 1, 1).union(Region(*offset, 1, 1))
            self.refresh()
            self.post_message(self.SelectionChanged())

    def on_mouse_scroll_up(self) -> None:
        self.action_zoom(2**0.5)

    def on_mouse_scroll_down(self) -> None:
        self.action_zoom(2**-0.5)

    def render_lines(self, crop: Region) -> list[Strip]:
        if (state := (self.size, self.app.theme)) != self._drawn_for:
            self._drawn_for = state
            self._strips = self._draw()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if y >= len(self._strips):
            return Strip.blank(self.size.width, self.rich_style)
        strip, box = self._strips[y], self._box
        if self._map is None or not box.y - 1 <= y <= box.bottom:
            return strip
        if box.y <= y < box.bottom:
            frame = {box.x - 1: "┃", box.right: "┃"}
        else:
            left, right = "┏┓" if y < box.y else "┗┛"
            frame = dict(enumerate(left + "━" * box.width + right, start=box.x - 1))
        for x, character in frame.items():
            if self._canvas.is_free(x, y, 1):  # a region's name stays whole
                over = Strip([Segment(character, self.rich_style + Style(bold=True))])
                strip = Strip.join([strip.crop(0, x), over, strip.crop(x + 1)])
        return strip

    @property
    def _level(self) -> int:
        assert self._map is not None
        is_large = self.size.area > 30 * _CELLS_PER_NAME and self.viewport.zoom > 1.2
        return min(int(math.log2(self.viewport.zoom) + 0.5 * is_large), self._map.regions[-1].level)

    def _center(self, size: Size) -> tuple[float, float]:
        """Return the box's centre: the exact point that it was put on, if that is known."""
        if self._target and self._target[0] == (self._box, self.viewport):
            return self._target[1]
        return self.viewport.point_at(*self._box.center, size)

    def _go_to(self, x: float, y: float) -> None:
        point = np.array([[x, y]], np.float32)
        if not self.size.region.contains(*self.viewport.cells(point, self.size)[0]):
            self.viewport = Viewport.around(x, y, self.viewport.zoom)
        self._center_box(*self.viewport.cells(point, self.size)[0].tolist())
        self._target = (self._box, self.viewport), (x, y)

    def _center_box(self, x: int, y: int) -> None:
        width, height = self._box.size
        self._box = Region(x - width // 2, y - height // 2, width, height).translate_inside(
            self.size.region
        )

    def _redraw(self) -> None:
        self._drawn_for = None
        self.refresh()
        self.post_message(self.SelectionChanged())

    def _draw(self) -> list[Strip]:
        self._canvas = canvas = Canvas(*self.size, self.rich_style)
        muted = inks_of(self.app).text["faint"]
        if self._map is None or self._coloring is None:
            canvas.write(1, 0, clipped(one_line(self._placeholder), canvas.width - 1))
            return canvas.strips()
        codes, is_error = self._coloring.codes, self._coloring.name == ERROR
        if self._matches is not None:
            codes = np.where(self._matches, codes, NO_CATEGORY)
        inks, dark = {NO_CATEGORY: muted}, self.app.current_theme.dark
        uses_letters = self.app.no_color and not is_error
        for x, y, glyph, code in rasterize(
            self._map.points, codes, self.viewport, self.size, balanced=is_error
        ):
            if code not in inks:
                inks[code] = Style(color=category_color(code, dark))
            if is_error and code == 1:
                glyph = "✗"
            elif uses_letters:
                glyph = "·" if code == NO_CATEGORY else category_letter(code)
            canvas.put(x, y, glyph, inks[code])
        self._write_names(canvas)
        return canvas.strips()

    def _write_names(self, canvas: Canvas) -> None:
        assert self._map is not None
        regions = [each for each in self._map.regions if each.level == self._level and each.words]
        centers = np.array([(each.x, each.y) for each in regions], np.float32).reshape(-1, 2)
        remaining, words = max(4, self.size.area // _CELLS_PER_NAME), 2 + (canvas.width > 100)
        style = Style(bold=True, reverse=self.app.no_color)
        for region, (x, y) in zip(
            regions, self.viewport.cells(centers, self.size).tolist(), strict=True
        ):
            if remaining and canvas.is_free(x, y, 1):
                text = f" {one_line(' '.join(region.words[:words]), 30)} "
                left = clamp(x - cell_len(text) // 2, 0, canvas.width - cell_len(text))
                remaining -= canvas.write(left, y, text, style)
