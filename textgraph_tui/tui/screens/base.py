"""What every screen has: a title, a footer of keys and a way back."""

from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Footer, Static

from textgraph_tui.tui.text import plain
from textgraph_tui.utils.display import one_line

T = TypeVar("T")


class Page(Screen[None]):
    """The docstring of each kind of page is what the help screen says about it."""

    BINDINGS = [Binding("escape", "back", "Back", tooltip="Go back to the screen before")]

    def __init__(self, *trail: str) -> None:
        super().__init__()
        self._heading = Static(_heading(trail), id="heading")

    def compose(self) -> ComposeResult:
        yield self._heading
        yield from self.body()
        yield Footer(compact=True, show_command_palette=False)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def set_trail(self, *trail: str) -> None:
        self._heading.update(_heading(trail))

    def action_back(self) -> None:
        if self.is_active:
            self.app.pop_screen()


class Dialog(ModalScreen[T | None]):
    BINDINGS = [Binding("escape", "cancel", "Close")]

    def compose(self) -> ComposeResult:
        yield from self.body()
        yield Footer(compact=True, show_command_palette=False)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def answer(self, result: T | None) -> None:
        # Keys that were typed ahead may answer twice.
        if self.is_active:
            self.dismiss(result)

    def action_cancel(self) -> None:
        self.answer(None)


def _heading(trail: tuple[str, ...]) -> Content:
    return plain("textgraph", "bold") + plain("".join(f" › {one_line(step)}" for step in trail))
