"""A screen with a drawn neighbourhood, and tables that take its place on a short terminal."""

from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.screens.run_page import RunPage


class GraphPage(RunPage):
    AUTO_FOCUS = "NeighborhoodView"
    BINDINGS = [bind("Layout", "toggle_layout", "Show the text and the tables, or the graph")]

    def action_toggle_layout(self) -> None:
        self.toggle_class("-tables")
        wanted = (
            "HighlightedText, .tables Table" if self.has_class("-tables") else "NeighborhoodView"
        )
        self.set_focus(self.query(wanted).first())
