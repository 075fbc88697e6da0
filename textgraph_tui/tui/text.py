"""Users' text, made safe for a widget: Textual would read a bare string as markup."""

from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from textgraph_tui.utils.display import one_line, printable

GOOD = "$text-success"
BAD = "$text-error"
WARNING = "$text-warning"
MUTED = "$foreground 65%"


def plain(text: str, style: str = "") -> Content:
    return Content.styled(printable(text), style) if style else Content(printable(text))


def name(text: str, style: str = "") -> Content:
    """An id, a label or a word, within a line."""
    return plain(one_line(text, 60), style)


def lines(parts: Iterable[Content | str]) -> Content:
    return Content("\n").join(plain(part) if isinstance(part, str) else part for part in parts)


def fitted(text: str, width: int, *, right: bool = False, keep_end: bool = False) -> str:
    """Exactly this many terminal cells, however wide the characters are."""
    if (spare := width - cell_len(text)) >= 0:
        return " " * spare + text if right else text + " " * spare
    if width <= 0:
        return ""
    if keep_end:
        while cell_len(text) >= width:
            text = text[1:]
        return set_cell_size("…" + text, width)
    return set_cell_size(text, width - 1) + "…"


def clipped(text: str, width: int) -> str:
    """At most this many terminal cells."""
    return text if cell_len(text) <= width else fitted(text, width)


def bar(fraction: float, width: int) -> str:
    whole, half = divmod(round(min(max(fraction, 0), 1) * width * 2), 2)
    return ("━" * whole + "╸" * half).ljust(width)
