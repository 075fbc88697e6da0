"""The app: it opens screens when asked, and owns the child processes."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from textual import on, work
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.filter import LineFilter
from textual.screen import Screen

from textgraph_tui.analysis.compare import compare
from textgraph_tui.analysis.corrections import corrected_name
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.errors import InputError
from textgraph_tui.labelling.session import LabellingSession
from textgraph_tui.runs.folders import find_run, holds_runs, is_run, new_run_folder
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.tui import navigation as go
from textgraph_tui.tui.activity import Activity
from textgraph_tui.tui.emoji import SimpleEmoji
from textgraph_tui.tui.faults import telling_faults
from textgraph_tui.tui.inks import NullStyles
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.screens.choose import Choose
from textgraph_tui.tui.screens.class_page import ClassPage
from textgraph_tui.tui.screens.comparison import ComparisonScreen
from textgraph_tui.tui.screens.document import DocumentPage
from textgraph_tui.tui.screens.documents import Documents
from textgraph_tui.tui.screens.explore import Explore
from textgraph_tui.tui.screens.help import Help, described_keys
from textgraph_tui.tui.screens.label import LabelScreen
from textgraph_tui.tui.screens.runs import Runs
from textgraph_tui.tui.screens.service import ServicePage
from textgraph_tui.tui.screens.setup import Setup
from textgraph_tui.tui.screens.try_text import TryScreen
from textgraph_tui.tui.screens.watch import Watch
from textgraph_tui.tui.screens.word import WordScreen
from textgraph_tui.tui.widgets.dialogs import Choice
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted
from textgraph_tui.utils.paths import user_path

_STOP, _LEAVE = "Stop, keep the best weights and quit", "Quit and leave it training"
_NULL_STYLES, _SIMPLE_EMOJI = NullStyles(), SimpleEmoji()
_SECONDS_PER_POLL = 0.25


class TextgraphApp(App[None]):
    TITLE = "textgraph"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]
    BINDINGS = [
        bind("Help", "help", "Explain this screen and list its keys", show=False),
        Binding("f1", "help", show=False),
        bind("Runs", "runs", "List the saved runs", show=False),
        bind("Theme", "toggle_dark", "Switch between dark and light", show=False),
        bind("Quit", "quit", "Leave the app", show=False),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(self, target: str | go.Label | None = None) -> None:
        super().__init__()
        self.jobs = Jobs(Activity(self._show_activity))
        self._first = _request_for(target) if isinstance(target, str) else target
        self._opened_runs: set[Path] = set()

    async def on_mount(self) -> None:
        await self.push_screen(Choose(self.jobs))
        self.set_interval(_SECONDS_PER_POLL, self._show_activity)
        if self._first:
            self.post_message(self._first)

    def _show_activity(self) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, Page):
                screen.set_activity(str(self.jobs.activity))

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = [*super().get_line_filters(), _SIMPLE_EMOJI]
        return [_NULL_STYLES, *filters] if self.no_color else filters

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for active in described_keys(screen):
            key = self.get_key_display(active.binding)
            run = partial(self.run_action, active.binding.action, active.node)
            yield SystemCommand(active.binding.tooltip, f"Key: {key}".replace("[", r"\["), run)
        yield SystemCommand("Choose a theme", "From all of Textual's", self.action_change_theme)

    def action_help(self) -> None:
        if isinstance(self.screen, Page):
            self.push_screen(Help(self.screen))

    def action_runs(self, tick_open_run: bool = False) -> None:
        screen = self.screen
        if isinstance(screen, Page) and not isinstance(screen, Runs):
            ticked = (
                [screen.workspace.run.folder]
                if tick_open_run and isinstance(screen, Explore)
                else []
            )
            self.push_screen(Runs(self._opened_runs, ticked))

    async def action_overview(self) -> None:
        overviews = [screen for screen in self.screen_stack if isinstance(screen, Explore)]
        if overviews:
            overviews[-1].pop_until_active()
            await overviews[-1].action_tab("overview")

    async def action_quit(self) -> None:
        if not (training := self.jobs.training):
            self.exit()
        elif not isinstance(self.screen, Choice):
            question = f"{counted(len(training), 'run is', 'runs are')} still training"
            self.push_screen(Choice(question, [_STOP, _LEAVE]), self._quit_as_chosen)

    def _quit_as_chosen(self, answer: str | None) -> None:
        if answer == _LEAVE:
            self.jobs.leave_training()
        if answer:
            self.exit()

    @on(go.SetUp)
    def _set_up(self, event: go.SetUp) -> None:
        self.push_screen(Setup(event.request, self.jobs))

    @on(go.Label)
    def _label(self, event: go.Label) -> None:
        def prepare() -> Callable[[], Page]:
            if isinstance(event.source, LabellingSession):
                return partial(LabelScreen, event.source)
            session = LabellingSession(LabellingRequest.from_training(event.source))
            session.check_editable()
            return partial(LabelScreen, session, event.source)

        self._open(prepare)

    @on(go.Train)
    def _train(self, event: go.Train) -> None:
        with telling_faults(self):
            folder = new_run_folder(event.request.data, event.request.model).resolve()
            self.jobs.start([*event.request.arguments(), "--output", str(folder)], folder)
            self.push_screen(Watch([folder], self.jobs))

    @on(go.Retrain)
    def _retrain(self, event: go.Retrain) -> None:
        with telling_faults(self):
            run = event.workspace.run
            folder = new_run_folder(corrected_name(run, ""), run.record.request.model).resolve()
            self.jobs.start(["retrain", str(run.folder), "--output", str(folder)], folder)
            self.push_screen(Watch([folder], self.jobs, compare_with=run.folder))

    @on(go.Resume)
    def _resume(self, event: go.Resume) -> None:
        with telling_faults(self):
            folder = event.folder.resolve()
            self.jobs.start(["train", "--resume", str(folder)], folder)
            self.switch_screen(Watch([folder], self.jobs))

    @on(go.ShowRun)
    def _open_run(self, event: go.ShowRun) -> None:
        def prepare() -> Callable[[], Page]:
            workspace = Workspace(folder, self.jobs)
            workspace.build_indices()
            return partial(Explore, workspace)

        with telling_faults(self):
            self._opened_runs.add(folder := event.folder.resolve())
            if RunRecord.load(folder).has_model:
                self._open(prepare)
            else:
                self.push_screen(Watch([folder], self.jobs))

    @on(go.ListRuns)
    def _list_runs(self, event: go.ListRuns) -> None:
        self.push_screen(Runs((), folder=event.folder))

    @on(go.Watch)
    def _watch(self, event: go.Watch) -> None:
        self.push_screen(Watch(event.folders, self.jobs))

    @on(go.Compare)
    def _compare(self, event: go.Compare) -> None:
        def prepare() -> Callable[[], Page]:
            first, second = Workspace(event.first, self.jobs), Workspace(event.second, self.jobs)
            return partial(ComparisonScreen, first, second, compare(first, second))

        self._open(prepare)

    @on(go.ListDocuments)
    def _list_documents(self, event: go.ListDocuments) -> None:
        self.push_screen(Documents(event))

    @on(go.ShowDocument)
    def _open_document(self, event: go.ShowDocument) -> None:
        self.push_screen(DocumentPage(event.workspace, event.position, event.origin))

    @on(go.ShowWord)
    def _open_word(self, event: go.ShowWord) -> None:
        def prepare() -> Callable[[], Page]:
            profile = event.workspace.word_graph.word_profile(event.word)
            drawn = event.workspace.word_neighborhood(profile)
            return partial(WordScreen, event.workspace, profile, drawn)

        self._open(prepare)

    @on(go.ShowClass)
    def _open_class(self, event: go.ShowClass) -> None:
        def prepare() -> Callable[[], Page]:
            return partial(ClassPage, event.workspace, event.workspace.class_profile(event.label))

        self._open(prepare)

    @on(go.Deploy)
    def _deploy(self, event: go.Deploy) -> None:
        with telling_faults(self):
            self.push_screen(ServicePage(event.workspace))

    @on(go.TryText)
    def _try_text(self, event: go.TryText) -> None:
        self.push_screen(TryScreen(event.workspace, event.text))

    @work(exclusive=True, group="opening")
    async def _open(self, prepare: Callable[[], Callable[[], Page]]) -> None:
        """Compute a page's contents off the event loop, and show it unless the user has left."""
        asked_on = self.screen
        with telling_faults(self):
            make_page = await asyncio.to_thread(prepare)
            if self.screen is asked_on:
                self.push_screen(make_page())


def _request_for(target: str) -> go.SetUp | go.ShowRun | go.ListRuns:
    if target.lower() in known_corpora() or user_path(target).is_file():
        return go.SetUp(TrainRequest(target))
    if holds_runs(user_path(target)):
        return go.ListRuns(user_path(target))
    if user_path(target).is_dir() and not is_run(user_path(target)):
        return go.SetUp(TrainRequest(target))
    try:
        folder = find_run(target)
    except InputError as error:
        raise InputError(
            f"{target} is not a file, a folder, a known corpus or a run. "
            "See `textgraph datasets` and `textgraph runs`."
        ) from error
    RunRecord.load(folder)  # a damaged run is refused before the screen is taken over
    return go.ShowRun(folder)


def run_app(target: str | go.Label | None) -> int:
    """Run the app and return its exit code. Its children end with it, unless left by choice."""
    app = TextgraphApp(target)
    # At Python's usual 5 ms, a thread that is loading the model would make every key lag.
    sys.setswitchinterval(0.0005)
    # A frame makes thousands of short-lived objects, and a full collection would delay the next.
    gc.set_threshold(50_000, 20, 100)

    async def run() -> None:
        loop = asyncio.get_running_loop()
        with ExitStack() as stack:
            # Each system has only some of these, and Windows's loop takes no signal handlers.
            for ending in signal.Signals:
                if ending.name in ("SIGHUP", "SIGTERM", "SIGBREAK"):
                    before = signal.signal(ending, lambda *_: loop.call_soon_threadsafe(app.exit))
                    stack.callback(signal.signal, ending, before)
            stack.callback(app.jobs.end_all)
            await app.run_async()

    asyncio.run(run())
    return app.return_code or 0
