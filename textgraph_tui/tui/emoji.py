"""Drawing emoji so that every terminal gives them the width that the layout did.

Terminals disagree on emoji of several code points: a family is 2 cells in one and 6 in another.
Each is drawn as its first code point, on which they agree, and padded to the expected width.
"""

import re

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_PICTURE = "[\u2190-\u2bff\U0001f000-\U0001faff]"
# Presentation selectors, the keycap, skin tones, and the tags of a region's flag.
_MODIFIER = "[\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
# Between letters, a joiner belongs to the script, and stays.
_JOINED = f"(?:\u200d{_PICTURE}|(?<={_PICTURE})\u200d|(?<=\ufe0f)\u200d)"
_TAIL = re.compile(f"{_MODIFIER}|\u200d")
_SEQUENCE = re.compile(f"((?!{_MODIFIER}).)?(?:{_MODIFIER}|{_JOINED})+")


def with_simple_emoji(text: str) -> str:
    """The text with one code point for each emoji, and as many cells."""
    return _SEQUENCE.sub(_simplified, text) if _TAIL.search(text) else text


def _simplified(match: re.Match[str]) -> str:
    first = match[1] or ""
    return first + " " * (cell_len(match[0]) - cell_len(first))


class SimpleEmoji(LineFilter):
    """Applies `with_simple_emoji` to all that the app draws."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            each if each.text.isascii() else each._replace(text=with_simple_emoji(each.text))
            for each in segments
        ]
