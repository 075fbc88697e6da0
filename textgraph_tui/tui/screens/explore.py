"""A run's tabs."""

import asyncio
from collections.abc import Callable

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget

from textgraph_tui.analysis.corrections import Exported, corrected_name, export_corrected
from textgraph_tui.analysis.query import Query
from textgraph_tui.tui.faults import tell, telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import Deploy, TryText, Watch
from textgraph_tui.tui.screens.run_page import RunPage
from textgraph_tui.tui.widgets.class_panes import ClassesPane, ConfusionsPane
from textgraph_tui.tui.widgets.dialogs import Prompt, new_path
from textgraph_tui.tui.widgets.document_list import DocumentList
from textgraph_tui.tui.widgets.fix_panes import MarksPane, SuspectsPane
from textgraph_tui.tui.widgets.map_pane import MapPane
from textgraph_tui.tui.widgets.overview_pane import OverviewPane
from textgraph_tui.tui.widgets.slices_pane import SlicesPane
from textgraph_tui.tui.widgets.tab_bar import TabBar
from textgraph_tui.tui.workspace import Workspace

_TABS = {
    "overview": "Show the score and the findings",
    "documents": "List the documents, starting with the mistakes",
    "classes": "Show each class's precision, recall and F1",
    "confusions": "Show the confused pairs and the confusion matrix",
    "map": "Show the map of the corpus",
    "suspects": "List the labels that may be wrong",
    "slices": "Score each value of a column",
    "marks": "List your corrections",
}


class Explore(RunPage):
    """Where the model is wrong, and what to do about it. The overview ranks the findings by their
    worth: the most macro-F1 that is at stake in each. Enter opens a finding's evidence. Corrections
    (✎ relabelled, ⊘ excluded, merged classes, ignored text) are saved in the run at once. They
    change neither your file nor this run's scores: retrain to see their effect.
    """

    AUTO_FOCUS = ""
    BINDINGS = [
        *(
            Binding(str(number), f"tab('{tab}')", show=False, tooltip=meaning)
            for number, (tab, meaning) in enumerate(_TABS.items(), start=1)
        ),
        Binding("right_square_bracket", "step_tab(1)", show=False, tooltip="Go to the next tab"),
        Binding("left_square_bracket", "step_tab(-1)", show=False, tooltip="Go to the tab before"),
        bind("Try", "try_text", "Type a text, and see its label"),
        bind("Deploy", "deploy", "Choose a recall, evaluate a file, or export the model"),
        bind("Curves", "curves", "Show the training curves", show=False),
        bind("Compare", "compare", "Compare with another run", show=False),
        bind("Export", "export", "Write the corrected corpus", show=False),
        bind("Report", "report", "Write an HTML report", show=False),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        split = workspace.scored_splits[0]
        mistakes = Query(split=split, outcome="wrong", sort="confidence", descending=True)
        # Each is made when first shown: some take seconds to fill.
        self._makers: dict[str, Callable[[], Widget]] = {
            "overview": lambda: OverviewPane(workspace),
            "documents": lambda: DocumentList(
                workspace, mistakes if workspace.class_report().mistakes else Query()
            ),
            "classes": lambda: ClassesPane(workspace),
            "confusions": lambda: ConfusionsPane(workspace),
            "map": lambda: MapPane(workspace),
            "suspects": lambda: SuspectsPane(workspace),
            "slices": lambda: SlicesPane(workspace),
            "marks": lambda: MarksPane(workspace),
        }
        self._panes: dict[str, Widget] = {}
        self._tabs = TabBar(list(_TABS))
        self._slot = Container()
        self._switching = asyncio.Lock()

    def body(self) -> ComposeResult:
        yield self._tabs
        yield self._slot

    async def on_mount(self) -> None:
        await self.action_tab("overview")

    async def action_tab(self, tab: str) -> None:
        async with self._switching:
            self._tabs.active = tab
            with self.app.batch_update():
                if tab not in self._panes:
                    self._panes[tab] = self._makers[tab]()
                    await self._slot.mount(self._panes[tab])
                for name, pane in self._panes.items():
                    pane.display = name == tab
            if not self._panes[tab].has_focus_within:
                self.set_focus(self._panes[tab].query("Table, MapView").first())

    async def action_step_tab(self, step: int) -> None:
        tabs = list(_TABS)
        await self.action_tab(tabs[(tabs.index(self._tabs.active) + step) % len(tabs)])

    def action_try_text(self) -> None:
        self.post_message(TryText(self.workspace, ""))

    def action_deploy(self) -> None:
        self.post_message(Deploy(self.workspace))

    def action_curves(self) -> None:
        self.post_message(Watch([self.workspace.run.folder]))

    async def action_compare(self) -> None:
        await self.app.run_action("runs(True)")

    def action_export(self) -> None:
        name = corrected_name(self.workspace.run, ".csv")
        hint = "A new .csv or .jsonl file. It gets every document's id, text, label and split."
        prompt = Prompt("Export the corrected corpus", hint, name, self._export)
        self.app.push_screen(prompt, lambda done: tell(self, str(done)) if done else None)

    @work
    async def action_report(self) -> None:
        run = self.workspace.run
        hint = "A new .html file, with the overview, the map and the errors."
        prompt = Prompt("Write a report", hint, f"{run.name}.html", new_path)
        if path := await self.app.push_screen_wait(prompt):
            tell(self, "Writing the report…")
            with telling_faults(self):
                job = self.workspace.start("export-run", "report", f"--output={path}")
                tell(self, await job.finish())

    def show_marks(self) -> None:
        super().show_marks()
        if self._tabs.active == "marks":
            for pane in self.query(MarksPane):
                pane.show_marks()

    def on_suspects_pane_accepted(self, event: SuspectsPane.Accepted) -> None:
        self.mark(self.workspace.editor.accept_suggestions, event.positions)

    def _export(self, typed: str) -> Exported:
        return export_corrected(self.workspace.run, new_path(typed))
