"""The classes for a text, narrowed by typing."""

from collections.abc import Mapping

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Input

from textgraph_tui.classification.labels import NONE_OF_THESE, Label, label_set
from textgraph_tui.labelling.class_search import matching_classes
from textgraph_tui.tui.text import name as plain_name
from textgraph_tui.tui.widgets.table import Bar, Cell, Column, Table, Toned
from textgraph_tui.utils.display import percent, printable


class _SearchInput(Input, inherit_bindings=False):
    """Runs the screen's keys in the order they were typed.

    Textual runs a binding only after its key has bubbled up to the app. By then an input has taken
    the letters typed after Enter, which belong to the next text.
    """

    # Input has other meanings for the screen's keys, such as Enter and Ctrl+E.
    BINDINGS = [
        Binding("backspace", "delete_left", show=False),
        Binding("delete", "delete_right", show=False),
        Binding("ctrl+w", "delete_left_word", show=False),
        Binding("ctrl+u", "delete_left_all", show=False),
        Binding("left", "cursor_left", show=False),
        Binding("right", "cursor_right", show=False),
        Binding("home", "home", show=False),
        Binding("end", "end", show=False),
    ]

    def validate_value(self, value: str) -> str:
        return printable(value)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return (bool(self.value) or character != "?") and super().check_consume_key(key, character)

    async def on_key(self, event: events.Key) -> None:
        if self.check_consume_key(event.key, event.character):
            return
        active = self.screen.active_bindings.get(event.key)
        if active and await self.app.run_action(active.binding.action, active.node):
            event.stop()
            event.prevent_default()


class LabelSearch(Vertical):
    """A search field over the classes, which offers what was typed as a new one.

    In a multi-label corpus any number of them are ticked, and the border says what Enter gives.
    """

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.border_title = "Class"
        self.input = _SearchInput(placeholder="Type to find a class, or to make one", compact=True)
        self.input.styles.margin = (0, 1)
        self._table: Table[str] = Table(
            [
                Column("Name", self._name_cell),
                Column("Prob.", lambda name: percent(self._probabilities.get(name), 0), "number"),
                Column("Labels", lambda name: f"{self._counts.get(name, 0):,}", "number"),
                Column("", lambda name: Bar(self._probabilities.get(name) or 0), "bar", needs=60),
            ],
            cursor="steered",
        )
        self._probabilities: Mapping[str, float | None] = {}
        self._counts: Mapping[str, int] = {}
        self._listed_for = ""
        self._ticked: set[str] | None = None  # in a multi-label corpus
        self._is_pointing = False  # whether the cursor was put on a class since the last tick
        self._has_ticked = False

    def compose(self) -> ComposeResult:
        yield self.input
        yield self._table

    @property
    def chosen(self) -> str | None:
        """The class under the cursor."""
        self.on_input_changed()  # its message may still be queued behind this key
        return self._table.current

    @property
    def answer(self) -> Label | None:
        """That class; or those that are ticked, with any that was typed or moved to."""
        chosen = self.chosen
        return chosen if self._ticked is None else self._meant()

    @property
    def is_untouched(self) -> bool:
        return not (self.input.value or self._table.cursor or self._has_ticked)

    def show(
        self,
        probabilities: Mapping[str, float | None],
        counts: Mapping[str, int],
        ticked: tuple[str, ...] | None = None,
    ) -> None:
        """List the classes in the order given, with how many labels each has."""
        self._probabilities, self._counts = probabilities, counts
        self._ticked, self._has_ticked = None if ticked is None else set(ticked), False
        self.border_title = "Class" if ticked is None else "Classes (Tab ticks one)"
        self.input.clear()
        self._list("")
        if ticked == ():  # Enter then gives the first class, as it does with one label
            self.point()

    def move(self, rows: int) -> None:
        """Move the cursor. Up from the first row is the last one, where a new class is."""
        if self.chosen is not None:
            self._table.cursor = (self._table.cursor + rows) % len(self._table.items)
            self.point()

    def point(self) -> None:
        """Take the class under the cursor as meant."""
        self._is_pointing = True
        self._show_answer()

    def tick(self) -> None:
        """Tick or untick the class under the cursor, and list all the classes again."""
        if self._ticked is None or (name := self.chosen) is None:
            return
        self._ticked ^= {name}
        self._has_ticked = True
        if name not in self._probabilities:
            self._probabilities = {name: None, **self._probabilities}
        self.input.clear()
        self._list("")
        self._table.cursor = list(self._probabilities).index(name)

    def on_input_changed(self) -> None:
        if (typed := self.input.value.strip()) != self._listed_for:
            self._list(typed)

    def _list(self, typed: str) -> None:
        self._listed_for, self._is_pointing = typed, bool(typed)
        names = matching_classes(typed, self._probabilities)
        is_new = bool(typed) and typed not in self._probabilities
        self.border_subtitle = "↑ for a new class" if is_new and names else ""
        self._table.show(
            [*names, typed] if is_new else names, "No classes yet. Type one, or ^t for topics."
        )
        self._show_answer()

    def _meant(self) -> tuple[str, ...]:
        pointed = self._table.current if self._is_pointing else None
        return label_set([*(self._ticked or ()), pointed or ""])

    def _show_answer(self) -> None:
        if self._ticked is not None:
            self.border_subtitle = plain_name(f"⏎ {', '.join(self._meant() or [NONE_OF_THESE])}")

    def _name_cell(self, name: str) -> Cell:
        box = "" if self._ticked is None else "[x] " if name in self._ticked else "[ ] "
        if name in self._probabilities:
            return box + name
        return Toned(f"{box}{name} (new class)", "good")
