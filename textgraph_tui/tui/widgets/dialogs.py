"""Small questions, asked over a screen."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup, VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Input, Static

from textgraph_tui.errors import InputError, describe
from textgraph_tui.labelling.class_search import matching_classes
from textgraph_tui.runs.outputs import check_output
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.text import BAD, MUTED, plain
from textgraph_tui.tui.widgets.form import Form, LineInput, OptionsT
from textgraph_tui.tui.widgets.key_bar import KeyBar
from textgraph_tui.tui.widgets.table import Column, Table
from textgraph_tui.utils.display import percent, printable, quoted
from textgraph_tui.utils.paths import user_path

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A modal screen whose result is its answer, or None if it is closed."""

    BINDINGS = [Binding("escape", "cancel", "Close")]

    def compose(self) -> ComposeResult:
        yield from self.body()
        yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def answer(self, result: T | None) -> None:
        # Keys that were typed ahead may answer twice.
        if self.is_active:
            self.dismiss(result)

    def action_cancel(self) -> None:
        self.answer(None)


def titled_box(title: str = "") -> VerticalGroup:
    """The frame of a dialog."""
    box = VerticalGroup(classes="dialog")
    box.border_title = plain(title)
    return box


class Choice(Dialog[str]):
    def __init__(self, question: str, answers: Sequence[str]) -> None:
        super().__init__()
        self._question, self._answers = question, answers

    def body(self) -> ComposeResult:
        table: Table[str] = Table([Column("", lambda answer: answer, "rest")])
        table.show(self._answers)
        table.styles.height = min(len(self._answers) + 1, 18)
        with titled_box(self._question):
            yield table

    @on(Table.Selected)
    def _chosen(self, event: Table.Selected) -> None:
        self.answer(event.item)


class Prompt(Dialog[T], Generic[T]):
    """Asks for a line of text, and stays open with the cause for as long as `use` refuses it."""

    def __init__(
        self,
        title: str,
        hint: str,
        start: str,
        use: Callable[[str], T],
        suggester: Suggester | None = None,
    ) -> None:
        super().__init__()
        self._title, self._use = title, use
        self._input = LineInput(
            printable(start), compact=True, select_on_focus=False, suggester=suggester
        )
        self._hint = Static(plain(hint, MUTED))

    def body(self) -> ComposeResult:
        with titled_box(self._title):
            yield self._input
            yield self._hint

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.answer(self._use(event.value.strip()))
        except EXPECTED as error:
            self._hint.update(plain(f"✗ {describe(error)}", BAD))


class LabelPicker(Dialog[str]):
    """Asks for a label. Typing narrows the list, and offers what was typed as a new one."""

    BINDINGS = [
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
    ]

    def __init__(
        self,
        identifier: str,
        likelihoods: Mapping[str, float | None],
        held: Collection[str] | None = None,
        *,
        question: str | None = None,
        allows_new: bool = True,
    ) -> None:
        """`held` are a multi-label document's labels, to which the answer is added or not."""
        super().__init__()
        asked = "Label for" if held is None else "Add or remove a label of"
        self._question = question or f"{asked} {quoted(identifier)}"
        has_probabilities = any(value is not None for value in likelihoods.values())
        self._likelihoods, self._held, self._allows_new = likelihoods, held, allows_new
        self._table: Table[str] = Table(
            [
                Column("Label", self._title, "rest"),
                Column("Prob.", lambda label: percent(likelihoods.get(label)), "number"),
            ][: 1 + has_probabilities],
            id="labels",
        )

    def body(self) -> ComposeResult:
        self._table.show(list(self._likelihoods))
        with titled_box(self._question):
            hint = "Type to narrow, or for a new label" if self._allows_new else "Type to narrow"
            yield LineInput(placeholder=hint, compact=True)
            yield self._table

    def action_move(self, rows: int) -> None:
        self._table.action_move(rows)

    def on_input_changed(self, event: Input.Changed) -> None:
        typed = event.value.strip()
        matches = matching_classes(typed, self._likelihoods)
        if self._allows_new and typed and typed not in matches:
            matches.append(typed)
        self._table.show(matches)

    @on(Input.Submitted)
    @on(Table.Selected)
    def _chosen(self) -> None:
        self.answer(self._table.current)

    def _title(self, label: str) -> str:
        box = "" if self._held is None else "[x] " if label in self._held else "[ ] "
        return box + (label if label in self._likelihoods else f"{label} (new label)")


class FormDialog(Dialog[OptionsT], Generic[OptionsT]):
    BINDINGS = [Binding("ctrl+s", "apply", "Apply", priority=True)]

    def __init__(self, title: str, values: OptionsT, choices: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self._title = title
        self._form = Form("", values, choices)
        self._hint = Static()

    def body(self) -> ComposeResult:
        with titled_box(self._title):
            yield VerticalScroll(self._form, can_focus=False, id="fields")
            yield self._hint

    def on_form_field_focused(self, event: Form.FieldFocused) -> None:
        self._hint.update(plain(event.option.help, MUTED))

    @on(Input.Submitted)
    def action_apply(self) -> None:
        try:
            self.answer(self._form.read())
        except EXPECTED as error:
            self._hint.update(plain(f"✗ {describe(error)}", BAD))


def new_path(typed: str) -> Path:
    """Accept a path for a `Prompt` only if nothing is there yet, and it may be written."""
    if (path := user_path(typed)).exists():
        raise InputError(f"{path} already exists. Give a new name.")
    check_output(path)
    return path
