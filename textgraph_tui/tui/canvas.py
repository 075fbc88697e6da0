"""A grid of terminal cells on which lines are drawn in Braille dots, with text over them."""

from collections.abc import Iterator

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

BRAILLE = 0x2800
DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])  # by row and column within a cell


class Canvas:
    def __init__(self, width: int, height: int, base: Style) -> None:
        self.width, self.height, self._base = width, height, base
        self._cells = [[Segment(" ", base)] * width for _ in range(height)]
        self._dots = np.zeros((height, width), np.int64)
        self._has_text = np.zeros((height, width), bool)

    def line(
        self, start: tuple[int, int], end: tuple[int, int], style: Style, thickness: int
    ) -> None:
        """Join the middles of two cells. The thickness is in dots, and 0 is a dotted line."""
        (x0, y0), (x1, y1) = ((2 * x + 0.5, 4 * y + 1.5) for x, y in (start, end))
        style = self._base + style
        is_steep = abs(y1 - y0) > abs(x1 - x0)
        steps = np.linspace(0, 1, int(max(abs(x1 - x0), abs(y1 - y0))) + 1)[
            :: 1 if thickness else 3
        ]
        for offset in np.arange(max(thickness, 1)) - (max(thickness, 1) - 1) // 2:
            xs = (x0 + steps * (x1 - x0) + offset * is_steep).astype(int)
            ys = (y0 + steps * (y1 - y0) + offset * (not is_steep)).astype(int)
            for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
                column, row = x // 2, y // 4
                if self.is_free(column, row, 1):
                    self._dots[row, column] |= DOT_BITS[y % 4, x % 2]
                    self._cells[row][column] = Segment(
                        chr(BRAILLE + self._dots[row, column]), style
                    )

    def put(self, x: int, y: int, glyph: str, style: Style) -> None:
        """Set one cell, which text may later cover."""
        self._cells[y][x] = Segment(glyph, self._base + style)

    def is_free(self, x: int, y: int, width: int) -> bool:
        """Whether these cells are on the canvas, and have no text."""
        if not (0 <= y < self.height and 0 <= x <= self.width - width):
            return False
        return not self._has_text[y, x : x + width].any()

    def write(self, x: int, y: int, text: str, style: Style | None = None) -> bool:
        """Write the text if it fits where there is none yet, and say whether it did."""
        width = cell_len(text)
        if fits := bool(width) and self.is_free(x, y, width):
            self._cells[y][x : x + width] = [
                Segment(text, self._base + style),
                *[Segment("")] * (width - 1),
            ]
            self._has_text[y, x : x + width] = True
        return fits

    def strips(self) -> list[Strip]:
        return [Strip(_merged(row), self.width) for row in self._cells]


def _shows_on_blank(style: Style | None) -> bool:
    return bool(style and (style.reverse or style.underline))


def _merged(cells: list[Segment]) -> Iterator[Segment]:
    """Join cells into runs of one style. A blank takes the style before it, unless that shows."""
    text, style = "", cells[0].style if cells else None
    for cell in cells:
        is_blank = cell.text == " " and not (_shows_on_blank(style) or _shows_on_blank(cell.style))
        if cell.text and cell.style is not style and not is_blank:
            yield Segment(text, style)
            text, style = "", cell.style
        text += cell.text
    yield Segment(text, style)
