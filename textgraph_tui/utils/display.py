"""Wording and number formats that the command line and the TUI share."""

import re
from collections.abc import Iterable

# Control characters would drive the terminal, and direction overrides would reorder what follows.
_UNPRINTABLE = {
    **{code: chr(0x2400 + code) for code in range(0x20)},
    0x7F: "␡",
    **dict.fromkeys([*range(0x80, 0xA0), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], "�"),
    **dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)], "�"),
    **dict.fromkeys(map(ord, "\t\r\x85\u2028\u2029"), " "),
    ord("\n"): "\n",
}
_UNPRINTABLE_IN_JSON = re.compile(
    "[" + "".join(chr(code) for code in _UNPRINTABLE if code >= 0x7F) + "]"
)


def printable(text: str) -> str:
    """Text that is safe to show. Its length is unchanged, so spans into it still hold."""
    return text.translate(_UNPRINTABLE)


def printable_json(text: str) -> str:
    """The same JSON, with escapes for what JSON allows raw but a terminal would obey."""
    return _UNPRINTABLE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str, limit: int = 400) -> str:
    shown = " ".join(printable(text[:limit]).split())
    return f"{shown}…" if len(text) > limit else shown


def listing(names: Iterable[str], limit: int = 12, length: int = 60) -> str:
    shown = [one_line(name, length) for name in names]
    rest = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest


def quoted(text: str) -> str:
    ellipsis = "…" if len(text) > 60 else ""
    return f'"{printable(text[:60])}{ellipsis}"'


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(fraction: float | None, digits: int = 1) -> str:
    return "–" if fraction is None else f"{fraction:.{digits}%}"


def percent_range(interval: tuple[float, float] | None) -> str:
    """A confidence interval, as in "91.2% to 93.0%"."""
    return "–" if interval is None else " to ".join(map(percent, interval))


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
