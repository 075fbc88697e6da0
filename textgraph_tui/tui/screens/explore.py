"""A run's overview."""

import asyncio
from collections.abc import Callable

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget
from textual.widgets import Static, Tab, Tabs

from textgraph_tui.analysis.corrections import (
    Exported,
    corrected_name,
    export_corrected,
    retraining_request,
)
from textgraph_tui.analysis.query import Query
from textgraph_tui.errors import InputError
from textgraph_tui.tui.faults import tell, telling_faults
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.navigation import SetUp, TryText, Watch
from textgraph_tui.tui.screens.dialogs import PathPrompt
from textgraph_tui.tui.screens.run_page import RunPage
from textgraph_tui.tui.text import plain
from textgraph_tui.tui.widgets.class_panes import ClassesPane, ConfusionsPane
from textgraph_tui.tui.widgets.document_list import DocumentList
from textgraph_tui.tui.widgets.fix_panes import CopiesPane, MarksPane, SuspectsPane
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import percent
from textgraph_tui.utils.paths import user_path

_TABS = {
    "documents": "List the documents",
    "classes": "Show each class's precision, recall and F1",
    "confusions": "Show the confusion matrix",
    "suspects": "List the labels that may be wrong",
    "copies": "List copies that conflict, or that leak into the test split",
    "marks": "List your corrections",
}


class _Tabs(Tabs, can_focus=False):
    pass


class Explore(RunPage):
    """Where the model is wrong. It opens on the mistakes, the most confident first: Enter shows
    why one happened. Marks (✎ relabelled, ⊘ excluded) are saved in the run at once, and change
    neither your file nor this run's scores.
    """

    AUTO_FOCUS = ""
    BINDINGS = [
        *(
            Binding(str(number), f"tab('{tab}')", show=False, tooltip=meaning)
            for number, (tab, meaning) in enumerate(_TABS.items(), start=1)
        ),
        Binding("right_square_bracket", "step_tab(1)", show=False, tooltip="Go to the next tab"),
        Binding("left_square_bracket", "step_tab(-1)", show=False, tooltip="Go to the tab before"),
        Binding("t", "try_text", "Try", tooltip="Type a text, and see its label"),
        Binding("g", "curves", show=False, tooltip="Show the training curves"),
        Binding("c", "compare", show=False, tooltip="Compare with another run"),
        Binding("e", "export", show=False, tooltip="Write the corrected corpus"),
        Binding("R", "retrain", show=False, tooltip="Train again on the corrected corpus"),
    ]

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        super().__init__(workspace)
        split = workspace.review.scored_splits[0]
        mistakes = Query(split=split, outcome="wrong", sort="confidence", descending=True)
        # Each is made when first shown: some take seconds to fill.
        self._makers: dict[str, Callable[[], Widget]] = {
            "documents": lambda: DocumentList(workspace, mistakes),
            "classes": lambda: ClassesPane(workspace),
            "confusions": lambda: ConfusionsPane(workspace),
            "suspects": lambda: SuspectsPane(workspace, jobs),
            "copies": lambda: CopiesPane(workspace),
            "marks": lambda: MarksPane(workspace),
        }
        self._panes: dict[str, Widget] = {}
        self._tabs = _Tabs(
            *(Tab(f"{number} {tab.title()}", id=tab) for number, tab in enumerate(_TABS, start=1))
        )
        self._slot = Container()
        self._switching = asyncio.Lock()

    def body(self) -> ComposeResult:
        record = self.workspace.run.record
        facts = [record.request.model]
        for split, score in reversed(record.scores.items()):
            details = f" ({score.protocol}), macro-F1 {percent(score.macro_f1)}"
            measure = f"{record.measure} " * (record.multi_label and len(facts) == 1)
            facts.append(
                f"{split} {measure}{percent(score.headline, 2)}{details * (len(facts) == 1)}"
            )
        yield Static(plain(" · ".join(facts)), id="scores")
        yield self._tabs
        yield self._slot

    async def action_tab(self, tab: str) -> None:
        self._tabs.active = tab
        await self._show_active_pane()

    async def action_step_tab(self, step: int) -> None:
        tabs = list(_TABS)
        await self.action_tab(tabs[(tabs.index(self._tabs.active) + step) % len(tabs)])

    def action_try_text(self) -> None:
        self.post_message(TryText(self.workspace, ""))

    def action_curves(self) -> None:
        self.post_message(Watch([self.workspace.run.folder]))

    async def action_compare(self) -> None:
        await self.app.run_action("runs(True)")

    def action_export(self) -> None:
        name = corrected_name(self.workspace.run, ".csv")
        hint = "A new .csv or .jsonl file. It gets every document's id, text, label and split."
        prompt = PathPrompt("Export the corrected corpus", hint, name, self._export)
        self.app.push_screen(prompt, lambda done: tell(self, str(done)) if done else None)

    def action_retrain(self) -> None:
        with telling_faults(self):
            self.post_message(SetUp(retraining_request(self.workspace.run)))

    def show_marks(self) -> None:
        super().show_marks()
        for pane in self.query(MarksPane):
            pane.show_marks()

    def on_suspects_pane_accepted(self, event: SuspectsPane.Accepted) -> None:
        self.relabel(event.position, event.names)

    @on(Tabs.TabActivated)
    async def _show_active_pane(self) -> None:
        async with self._switching:
            tab = self._tabs.active
            if not self._panes:
                self.call_after_refresh(self.run_worker, self.workspace.warm_up)
            if tab not in self._panes:
                self._panes[tab] = self._makers[tab]()
                await self._slot.mount(self._panes[tab])
            for name, pane in self._panes.items():
                pane.display = name == tab
            if not self._panes[tab].has_focus_within:
                self.set_focus(self._panes[tab].query("Table, ConfusionMatrix").first())

    def _export(self, typed: str) -> Exported:
        path = user_path(typed)
        if path.exists():
            raise InputError(f"{path} already exists. Give a new name.")
        return export_corrected(self.workspace.run, path)
