"""Colours and letters for categories, shared by the app and the HTML report."""

import colorsys
import string

_HUES = (0.58, 0.08, 0.36, 0.88, 0.49, 0.74, 0.15, 0.99)
_GOLDEN_RATIO = 0.618034
_LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits


def category_color(index: int, dark: bool) -> str:
    """A hex colour that is legible on a dark or a light background."""
    hue = _HUES[index] if index < len(_HUES) else index * _GOLDEN_RATIO % 1
    shade = index // len(_HUES) % 3
    lightness = (0.64, 0.78, 0.54)[shade] if dark else (0.34, 0.24, 0.42)[shade]
    channels = colorsys.hls_to_rgb(hue, lightness, 0.75)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def category_letter(index: int) -> str:
    """What tells categories apart without colour. The letters repeat after 62."""
    return _LETTERS[index % len(_LETTERS)]
