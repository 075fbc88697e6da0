"""The set-up's first two questions: the data's first rows, and which columns to read."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from textual import on, work
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.message import Message
from textual.widgets import Label, Select

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.documents import canonical
from textgraph_tui.corpus.first_rows import FirstRows, first_rows
from textgraph_tui.errors import describe
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.text import name, plain
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.utils.display import one_line

_ROWS = 10
_COLUMNS = 8
_MORE = "and"  # the choice that adds a column to the text, or takes one out
_SECONDS_AT_REST = 0.1


class ColumnsPicker(VerticalGroup):
    @dataclass
    class Chosen(Message):
        role: str
        columns: tuple[str, ...]  # with none, it is found by its name

    def __init__(self, data: str, *, has_columns: bool) -> None:
        super().__init__()
        self._asked: object = None
        self._names: list[str] = []
        self._texts: list[str] = []
        self.rows: Table[dict[str, str]] = Table([], id="rows", title="1 Data", cursor="none")
        self.rows.border_title = plain(f"1 Data: {one_line(data)}")
        self._selects = {
            role: Select[str]([], prompt="…", compact=True, id=f"{role}-choice")
            for role in ("text", _MORE, "label") * has_columns
        }

    def compose(self) -> ComposeResult:
        yield self.rows
        with HorizontalGroup(id="columns"):
            yield Label("2 Columns", id="columns-title")
            for role, select in self._selects.items():
                yield HorizontalGroup(
                    Label(role if role == _MORE else f"{role.capitalize()}:"), select
                )
            if not self._selects:
                yield Label("A known corpus brings its own.")

    def read(self, request: TrainRequest) -> None:
        if request.reading != self._asked:
            self._asked = request.reading
            self._read(request)

    @work(exclusive=True)
    async def _read(self, request: TrainRequest) -> None:
        await asyncio.sleep(_SECONDS_AT_REST)
        try:
            found = await asyncio.to_thread(first_rows, request.data, request.reading, _ROWS)
        except EXPECTED as error:
            self.rows.show([], describe(error))
            return
        self.rows.columns = _columns(found)
        self.rows.show(found.rows, "The rows will be there once it has been downloaded.")
        is_new, self._names = found.names != self._names, found.names
        self._texts = _in_role(found, "text", request.reading.text_column)
        labels = _in_role(found, "label")
        for role, select in self._selects.items():
            with select.prevent(Select.Changed):
                if role == _MORE:
                    self._offer_more(select)
                    continue
                if is_new:
                    select.set_options((name(column), column) for column in found.names)
                own = self._texts[:1] if role == "text" else labels
                select.prompt = "several" if own[1:] else "none: choose one"
                select.value = own[0] if len(own) == 1 else Select.NULL

    def _offer_more(self, select: Select[str]) -> None:
        first, more = self._texts[:1], self._texts[1:]
        select.set_options(
            (name(f"{'✓' if column in more else ' '} {column}"), column)
            for column in self._names
            if column not in first
        )
        # The prompt is read as markup.
        select.prompt = one_line(", ".join(more) or "no more", 60).replace("[", "(")

    @on(Select.Changed)
    def _chosen(self, event: Select.Changed) -> None:
        event.stop()
        role = next(role for role, select in self._selects.items() if select is event.select)
        chosen = [] if (column := self._selects[role].selection) is None else [column]
        if role == "label":
            self.post_message(self.Chosen(role, tuple(chosen)))
            return
        if role == "text":
            self._texts = chosen and list(dict.fromkeys(chosen + self._texts[1:]))
        elif column in self._texts:
            self._texts.remove(column)
        elif column is not None:
            self._texts = [each for each in self._names if each in (*self._texts, column)]
        else:
            return
        self.post_message(self.Chosen("text", tuple(self._texts)))


def _in_role(found: FirstRows, role: str, asked: Sequence[str] = ()) -> list[str]:
    """The columns that have a role, in the order in which they were asked for."""
    order = {canonical(column): at for at, column in enumerate(asked)}
    own = [column for column, its in found.roles.items() if its == role]
    return sorted(own, key=lambda column: order.get(canonical(column), 0))


def _columns(found: FirstRows) -> list[Column[dict[str, str]]]:
    """Show the column names: those that are read first if there are too many, the rest dimmed."""
    kept = sorted(found.names, key=lambda each: each not in found.roles)[:_COLUMNS]
    longest = max(
        kept, key=lambda each: sum(len(row.get(each, "")) for row in found.rows), default=None
    )

    def column(title: str) -> Column[dict[str, str]]:
        is_read = found.roles.get(title) in ("text", "label") or not found.roles
        return Column(
            title,
            lambda row: Toned(row.get(title, ""), "plain" if is_read else "muted"),
            "rest" if title == longest else "name",
        )

    return [column(title) for title in found.names if title in kept]
