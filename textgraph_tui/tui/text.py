"""Users' text, made safe for a widget: Textual would read a bare string as markup."""

from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from textgraph_tui.utils.display import one_line, printable

GOOD = "$text-success"
BAD = "$text-error"
WARNING = "$text-warning"
MUTED = "$foreground 65%"

_LONGEST_EXCERPT = 1000  # characters


def plain(text: str, style: str = "") -> Content:
    return Content.styled(printable(text), style) if style else Content(printable(text))


def name(text: str, style: str = "") -> Content:
    """Make an id, a label or a word fit within a line."""
    return plain(one_line(text, 60), style)


def summary(count: str, detail: str) -> Content:
    """The line above a list."""
    return name(count, "bold") + plain(f"  {one_line(detail)}", MUTED)


def lines(parts: Iterable[Content | str]) -> Content:
    return Content("\n").join(plain(part) if isinstance(part, str) else part for part in parts)


def fitted(text: str, width: int, *, right: bool = False, keep_end: bool = False) -> str:
    """Pad or cut to exactly this many terminal cells, however wide the characters are."""
    if (spare := width - cell_len(text)) >= 0:
        return " " * spare + text if right else text + " " * spare
    if width <= 0:
        return ""
    if keep_end:
        return set_cell_size("…" + _ending(text, width - 1), width)
    return set_cell_size(text, width - 1) + "…"


def clipped(text: str, width: int) -> str:
    """Cut to at most this many terminal cells."""
    return text if cell_len(text) <= width else fitted(text, width)


def elided(text: str, width: int) -> str:
    """Cut in the middle to at most this many cells: labels often share their start or end."""
    if cell_len(text) <= width or width < 8:
        return clipped(text, width)
    end = _ending(text, 2 * width // 5)
    return fitted(text, width - cell_len(end)) + end


def from_near(text: str, start: int, width: int) -> str:
    """The text from a little before `start`, or from further back if less than `width` follows."""
    rest = text[start : start + _LONGEST_EXCERPT]
    room = max(width // 3, width - cell_len(rest[:width]))
    if start <= room and cell_len(text[:start]) <= room:
        return text
    before = _ending(text[max(0, start - room) : start], room - 1)
    if not text[start - len(before) - 1].isspace():  # begin with a whole word, if there are words
        before = before.partition(" ")[2] if " " in before else before
    return f"…{before}{rest}"


def _ending(text: str, width: int) -> str:
    """The longest end of the text that fits."""
    text = text[max(0, len(text) - width) :]
    while text and cell_len(text) > width:
        text = text[1:]
    return text


def bar(fraction: float, width: int) -> str:
    whole, half = divmod(round(min(max(fraction, 0), 1) * width * 2), 2)
    return ("━" * whole + "╸" * half).ljust(width)
