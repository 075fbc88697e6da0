"""The theme's colours as Rich styles, for the widgets that draw their own lines.

Component classes would do the same, but Textual restyles each of them whenever a screen opens.
"""

from functools import cache
from typing import Any, Literal

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.filter import LineFilter

Tone = Literal["plain", "muted", "faint", "good", "bad", "for", "against"]

_VARIABLES: dict[Tone, str] = {
    "good": "text-success",
    "bad": "text-error",
    "for": "text-primary",
    "against": "text-accent",
}
_FILLS = ("background", "foreground", "primary", "accent")


class Inks:
    def __init__(self, variables: dict[str, str]) -> None:
        self._colors = colors = {name: Color.parse(value) for name, value in variables.items()}
        self.text: dict[Tone, Style] = {
            tone: Style(color=colors[name].rich_color) for tone, name in _VARIABLES.items()
        }
        self.text["plain"] = Style.null()
        self.text["muted"] = Style(color=self._blend("foreground", 0.65).rich_color)
        self.text["faint"] = Style(color=self._blend("foreground", 0.35).rich_color)
        self.header = self.text["muted"] + Style(bold=True)

    def fill(self, variable: str, opacity: float) -> Style:
        """A background tinted with the theme's foreground, primary or accent."""
        return Style(bgcolor=self._blend(variable, opacity).rich_color)

    def _blend(self, variable: str, opacity: float) -> Color:
        return self._colors["background"].blend(self._colors[variable], opacity)


class NullStyles(LineFilter):
    """Gives a style to segments with none, which a plot draws and NO_COLOR's filter crashes on."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [each if each.style else Segment(each.text, Style.null()) for each in segments]


def inks_of(app: App[Any]) -> Inks:
    variables = app.theme_variables
    return _inks(tuple((name, variables[name]) for name in (*_VARIABLES.values(), *_FILLS)))


@cache
def _inks(variables: tuple[tuple[str, str], ...]) -> Inks:
    return Inks(dict(variables))
