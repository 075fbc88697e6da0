"""A form made from a group of settings, a line for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalGroup
from textual.message import Message
from textual.widgets import Input, Label, Select

from textgraph_tui.config.options import Option, Options, Value, as_text
from textgraph_tui.tui.text import name
from textgraph_tui.utils.display import printable

OptionsT = TypeVar("OptionsT", bound=Options)

# A blank field means the default, so empty text is spelled as it is in a shell.
_EMPTY_TEXT = "''"
_ARROWS = [
    Binding("up", "app.focus_previous", show=False),
    Binding("down", "app.focus_next", show=False),
]


class LineInput(Input):
    BINDINGS = [Binding("enter", "submit", "Done"), *_ARROWS]

    def validate_value(self, value: str) -> str:
        return printable(value)


class _Choice(Select[str]):
    BINDINGS = [*_ARROWS]


class Form(VerticalGroup, Generic[OptionsT]):
    class Changed(Message):
        pass

    @dataclass
    class FieldFocused(Message):
        option: Option

    def __init__(
        self, title: str, values: OptionsT, choices: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        """`choices` are for fields whose values depend on the data."""
        super().__init__()
        self.border_title = title
        self._kind = type(values)
        self._fields = {
            option: _field(
                option, getattr(values, option.name), (choices or {}).get(option.name, ())
            )
            for option in values.options()
        }

    def compose(self) -> ComposeResult:
        for option, field in self._fields.items():
            yield HorizontalGroup(Label(option.name.replace("_", " ")), field)

    def fill(self, name: str, text: str) -> None:
        """Put text in a field, as if it had been typed."""
        for option, field in self._fields.items():
            if option.name == name and isinstance(field, Input):
                field.value = text

    def read(self) -> OptionsT:
        """Return the settings. Raises InputError for a value that one does not allow."""
        texts = {}
        for option, field in self._fields.items():
            if isinstance(field, Select):
                if field.selection is not None:
                    texts[option.name] = field.selection
            elif typed := field.value.strip():
                texts[option.name] = "" if typed == _EMPTY_TEXT else typed
        return self._kind.parse(texts)

    @on(Input.Changed)
    @on(Select.Changed)
    def _changed(self, event: Message) -> None:
        event.stop()
        self.post_message(self.Changed())

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for option, field in self._fields.items():
            if field is event.widget:
                self.post_message(self.FieldFocused(option))


def _field(
    option: Option, value: Value | tuple[str, ...], choices: Sequence[str]
) -> LineInput | _Choice:
    identifier = option.name.replace("_", "-")
    if option.kind is bool:
        switch = [("no", "no"), ("yes", "yes")]
        chosen = Select.NULL if value is None else "yes" if value else "no"
        can_be_blank = option.default is None
        return _Choice(
            switch, prompt="–", value=chosen, allow_blank=can_be_blank, compact=True, id=identifier
        )
    if choices := choices or option.choices:
        return _Choice(
            [(name(choice), choice) for choice in choices],
            prompt="–",
            value=Select.NULL if value is None else str(value),
            allow_blank=option.default is None,
            compact=True,
            id=identifier,
        )
    typed = "" if value in (option.default, ()) else as_text(value) or _EMPTY_TEXT
    default = "–" if option.default is None else str(option.default)
    return LineInput(printable(typed), default, compact=True, id=identifier)
