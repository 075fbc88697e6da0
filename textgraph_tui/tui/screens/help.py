"""What the screen beneath is for, and all of its keys."""

import inspect
from typing import Any

from textual.app import ComposeResult
from textual.binding import ActiveBinding, Binding
from textual.containers import HorizontalGroup, VerticalScroll
from textual.screen import Screen
from textual.widgets import Static

from textgraph_tui.tui.text import plain
from textgraph_tui.tui.widgets.dialogs import Dialog

_EVERYWHERE = {
    "tab": "Go to the next panel",
    "arrows": "Move. Page Up, Page Down, Home and End work too",
    "mouse": "Click to choose, double-click to open, wheel to scroll",
    "^p": "Find any command by name",
}


def described_keys(screen: Screen[Any]) -> list[ActiveBinding]:
    """The keys that work now. Ours are those with a tooltip, which says what each does."""
    return [
        active
        for active in screen.active_bindings.values()
        if active.enabled and active.binding.tooltip and not _is_built_in(active.binding)
    ]


def _is_built_in(binding: Binding) -> bool:
    return binding.action in ("command_palette", "quit") and binding.key != "q"


class Help(Dialog[None]):
    BINDINGS = [Binding("question_mark,q", "cancel", show=False)]

    def __init__(self, beneath: Screen[Any]) -> None:
        super().__init__()
        self._about = " ".join((inspect.getdoc(beneath) or "").split())
        self._keys = {
            beneath.app.get_key_display(active.binding): active.binding.tooltip
            for active in described_keys(beneath)
        }

    def body(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", id="help") as box:
            box.border_title = "Help"
            yield Static(plain(self._about + "\n"))
            for key, meaning in (self._keys | _EVERYWHERE | self._keys).items():
                yield HorizontalGroup(
                    Static(plain(key), classes="key"), Static(plain(meaning), classes="meaning")
                )
