"""Numbered tabs in one row. Textual's take two rows, and pad each title."""

from collections.abc import Sequence

from textual.content import Content
from textual.reactive import reactive
from textual.style import Style
from textual.widget import Widget

from textgraph_tui.tui.text import MUTED


class TabBar(Widget):
    """A row of numbered tabs. A click runs the screen's `tab` action."""

    ALLOW_SELECT = False
    auto_links = reactive(False)
    active = reactive("")

    def __init__(self, tabs: Sequence[str]) -> None:
        super().__init__()
        self._tabs = tabs

    def render(self) -> Content:
        titles = [
            Content.styled(
                f"{number} {tab.title()}", "bold reverse" if tab == self.active else MUTED
            ).stylize(Style.from_meta({"@click": f"screen.tab('{tab}')"}))
            for number, tab in enumerate(self._tabs, start=1)
        ]
        spare = self.size.width - sum(title.cell_length for title in titles)
        return Content(" " * min(3, max(1, spare // len(titles)))).join(titles)
