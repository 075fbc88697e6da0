"""Colours and letters for categories, shared by the app and the HTML report."""

import colorsys
import string
from functools import cache

_HUES = (0.58, 0.08, 0.36, 0.88, 0.49, 0.74, 0.15, 0.99)
_GOLDEN_RATIO = 0.618034
_LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits


@cache
def category_color(index: int, dark: bool) -> str:
    """A hex colour that is legible on a dark or a light background."""
    hue = _HUES[index] if index < len(_HUES) else index * _GOLDEN_RATIO % 1
    # Set by luminance, not by lightness, since yellow is far brighter than blue at the same.
    luminance = ((0.36, 0.6, 0.24) if dark else (0.12, 0.06, 0.17))[index // len(_HUES) % 3]
    shades = [colorsys.hls_to_rgb(hue, step / 50, 0.8) for step in range(51)]
    channels = min(shades, key=lambda each: abs(_luminance(each) - luminance))
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _luminance(channels: tuple[float, float, float]) -> float:
    red, green, blue = (float(each**2.2) for each in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def category_letter(index: int) -> str:
    """What tells categories apart without colour. The letters repeat after 62."""
    return _LETTERS[index % len(_LETTERS)]
