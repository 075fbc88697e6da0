"""From points in the unit square to Braille cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from textual.geometry import Offset, Size, clamp

from textgraph_tui.analysis.colorings import NO_CATEGORY
from textgraph_tui.tui.canvas import BRAILLE, DOT_BITS
from textgraph_tui.utils.arrays import Floats, Indices

_POINTS_PER_CELL = 3  # on average: more would fill every cell, and hide the density


@dataclass(frozen=True)
class Viewport:
    """The square in view: its top left corner, and how many of it span the map."""

    left: float = 0
    top: float = 0
    zoom: float = 1

    @classmethod
    def around(cls, x: float, y: float, zoom: float) -> Self:
        left, top = (clamp(float(each) - 0.5 / zoom, 0, 1 - 1 / zoom) for each in (x, y))
        return cls(left, top, zoom)

    def panned(self, cells: Offset, size: Size) -> Self:
        if not cells:
            return self
        center = self.point_at(size.width / 2 + cells.x, size.height / 2 + cells.y, size)
        return self.around(*center, self.zoom)

    def point_at(self, x: float, y: float, size: Size) -> tuple[float, float]:
        width, height = (max(1, each) * self.zoom for each in size)
        return self.left + x / width, self.top + y / height

    def dots(self, points: Floats, size: Size) -> Indices:
        """A cell is two dots wide and four high."""
        scale = np.array([2 * size.width - 0.01, 4 * size.height - 0.01]) * self.zoom
        return np.asarray(np.floor((points - (self.left, self.top)) * scale), np.int32)

    def cells(self, points: Floats, size: Size) -> Indices:
        return self.dots(points, size) >> np.array([1, 2], np.int32)


def rasterize(
    points: Floats, codes: Indices, viewport: Viewport, size: Size, *, balanced: bool = False
) -> Iterator[tuple[int, int, str, int]]:
    """Give the column, row, character and category of each cell that has a point.

    A cell takes its commonest category, never NO_CATEGORY if it has another. If `balanced`, that is
    relative to each category's size: a cell shows errors where their rate is above the average.
    """
    x, y = viewport.dots(points, size).T
    shown = np.flatnonzero((x >= 0) & (x < 2 * size.width) & (y >= 0) & (y < 4 * size.height))
    most = _POINTS_PER_CELL * size.area
    shown = np.concatenate(
        [_sample(shown[(codes[shown] == NO_CATEGORY) == each], most) for each in (True, False)]
    )
    x, y, codes = x[shown], y[shown], codes[shown] - NO_CATEGORY
    cells = (y // 4 * size.width + x // 2).astype(np.int64)
    bits = np.zeros(size.area, np.int64)
    np.bitwise_or.at(bits, cells, DOT_BITS[y % 4, x % 2])

    weights = 1 / np.maximum(np.bincount(codes), 1) ** balanced
    base = codes.max(initial=0) + 1
    pairs, counts = np.unique(cells * base + codes, return_counts=True)
    cells, codes = np.divmod(pairs, base)
    order = np.lexsort((counts * weights[codes] * (codes > 0), cells))
    winners = order[np.diff(cells[order], append=-1) != 0]
    is_sparse = len(shown) < size.area  # lone Braille dots would be too faint to show a colour
    for cell, code in zip(cells[winners].tolist(), codes[winners].tolist(), strict=True):
        dots = int(bits[cell])
        glyph = "•●"[dots.bit_count() > 1] if is_sparse and code else chr(BRAILLE + dots)
        yield cell % size.width, cell // size.width, glyph, code + NO_CATEGORY


def _sample(positions: Indices, most: int) -> Indices:
    return positions[:: len(positions) // max(1, most) + 1]
