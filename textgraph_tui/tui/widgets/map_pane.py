"""The corpus map, with a legend and the documents in its box."""

import asyncio

import numpy as np
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widgets import Input, Static

from textgraph_tui.analysis.colorings import ERROR, NO_CATEGORY, Coloring, coloring, coloring_names
from textgraph_tui.analysis.corpus_map import has_map
from textgraph_tui.analysis.query import Query
from textgraph_tui.errors import describe
from textgraph_tui.tui.faults import EXPECTED, telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import ListDocuments
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.text import MUTED, name, plain
from textgraph_tui.tui.widgets.dialogs import Choice
from textgraph_tui.tui.widgets.document_list import SearchBox
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.widgets.map_view import MapView
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted, one_line, quoted
from textgraph_tui.utils.palette import category_color, category_letter

_LEGEND_ENTRIES = 8
_WORDS_SHOWN = 6


class MapPane(Vertical, HasSubject):
    BINDINGS = [
        Binding("enter", "list", "Open", tooltip="List the documents in the box"),
        bind("By", "choose_coloring", "Colour by label, prediction, error, split or a column"),
        bind("Find", "search", "Show only the texts with some words"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._coloring: Coloring | None = None
        self._selection: list[int] = []
        self._searched = ""
        self._search = SearchBox()
        self._legend = Static(id="map-legend")
        self.view = MapView()
        self.table = DocumentTable(workspace, [], title="In the box")

    def compose(self) -> ComposeResult:
        yield self._search
        yield Container(self.view, Vertical(self._legend, self.table, id="box"), classes="pair")

    @work
    async def on_mount(self) -> None:
        workspace = self._workspace
        try:
            if not has_map(workspace.run.folder):
                self.view.say("Laying out the map with t-SNE. It is kept, so this happens once…")
            found = await workspace.lay_out_map()
        except EXPECTED as error:
            self.view.say(f"✗ {describe(error)}")
            return
        self._coloring = coloring(workspace, "label")
        self.view.show(found, self._coloring)

    def subject(self) -> Subject | None:
        return Subject(self._selection) if self.view.has_focus else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._coloring is not None

    def action_list(self) -> None:
        if self._selection:
            self.post_message(ListDocuments(self._workspace, Query(), "Map", self._selection))

    @work
    async def action_choose_coloring(self) -> None:
        names = await asyncio.to_thread(coloring_names, self._workspace)
        if chosen := await self.app.push_screen_wait(Choice("Colour by", names)):
            self._coloring = await asyncio.to_thread(coloring, self._workspace, chosen)
            self.view.color_by(self._coloring)

    def action_search(self) -> None:
        self._search.open(self._searched)

    @on(Input.Changed)
    @work(exclusive=True, group="searching")
    async def _search_as_typed(self) -> None:
        workspace = self._workspace
        with telling_faults(self):
            if not workspace.can_search:
                await workspace.index_texts()
            if (typed := self._search.value.strip()) != self._searched:
                self._searched = typed
                self.view.highlight(workspace.search.find(Query(search=typed)) if typed else None)

    @on(Input.Submitted)
    def _leave_search(self) -> None:
        self.screen.set_focus(self.view)
        self._search.display = False

    @on(MapView.SelectionChanged)
    def _describe_selection(self) -> None:
        if self._coloring is None:
            return
        selection, had_any = self.view.selection, bool(self._selection)
        # The commonest category first, so that the first rows are typical of the box.
        codes = self._coloring.codes[selection] - NO_CATEGORY
        self._selection = selection[np.argsort(-np.bincount(codes)[codes], kind="stable")].tolist()
        searched = f" · only {quoted(self._searched)}" if self._searched else ""
        title = f"By {self._coloring.name} · zoom {self.view.viewport.zoom:.2g}×{searched}"
        self.view.border_title = plain(one_line(title))
        self._legend.update(self._legend_of(selection, self._coloring), layout=False)
        self.table.show(self._selection, "Move the box with the arrows, or drag one.")
        self._name_selection(selection)
        if had_any != bool(self._selection):
            self.refresh_bindings()

    @work(exclusive=True, group="naming")
    async def _name_selection(self, selection: Indices) -> None:
        workspace, count = self._workspace, counted(len(selection), "document")
        self.table.border_title = count
        words = await workspace.compute(workspace.terms.distinctive_words, selection, _WORDS_SHOWN)
        self.table.border_title = plain(
            one_line(f"{count}: {', '.join(words)}" if words else count)
        )

    def _legend_of(self, selection: Indices, coloring: Coloring) -> Content:
        """The categories in the box, the commonest first, and then the others."""
        codes = coloring.codes[selection]
        counts = np.bincount(codes[codes != NO_CATEGORY], minlength=len(coloring.categories))
        entries = []
        for code in np.argsort(-counts, kind="stable")[:_LEGEND_ENTRIES].tolist():
            symbol = f"{category_letter(code)}:" if self.app.no_color else "●"
            if coloring.name == ERROR:
                symbol = "●✗"[code]
            ink = category_color(code, self.app.current_theme.dark)
            share = plain(f" ({counts[code]:,})" if counts[code] else "", MUTED)
            entries.append(name(f"{symbol} {coloring.categories[code]}", ink) + share)
        return Content("\n" if self.screen.has_class("-wide") else "  ").join(entries)
