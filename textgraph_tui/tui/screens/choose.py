"""The first screen."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.suggester import Suggester

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import STANDARD_INPUT
from textgraph_tui.corpus.known.manifests import KnownCorpus, known_corpora
from textgraph_tui.corpus.readers.formats import is_data_file
from textgraph_tui.errors import InputError
from textgraph_tui.runs.folders import is_run
from textgraph_tui.tui.faults import telling_faults
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import Label, SetUp, ShowRun
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.text import fitted, plain
from textgraph_tui.tui.widgets.corpus_preview import CorpusPreview
from textgraph_tui.tui.widgets.dialogs import Prompt
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.utils.display import printable
from textgraph_tui.utils.paths import user_path


class _Entry(NamedTuple):
    title: str
    path: Path
    is_folder: bool


class _Paths(Suggester):
    """Completes the last part of a path, with the first name that matches."""

    def __init__(self, folder: Path) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._folder = folder

    async def get_suggestion(self, value: str) -> str | None:
        parent, start = os.path.split(value)
        with suppress(OSError, ValueError, InputError):
            paths = (self._folder / user_path(parent or ".")).iterdir()
            names = [each.name for each in paths if each.name.startswith(start)]
            return value + printable(min(names)[len(start) :])
        return None


class Choose(Page, inherit_bindings=False):
    """Choose what to classify: a known corpus, a file of texts, labelled or not, or a folder
    with a folder for each class. The summary shows what was read, and what will hurt training.
    """

    BINDINGS = [
        Binding("tab", "app.focus_next", "Next panel"),
        Binding("shift+tab", "app.focus_previous", show=False),
        bind("Find", "type_path", "Type the path of a file, a folder or a run"),
        bind("Use folder", "use_folder", "Read this folder's folders as classes"),
        bind("Labelling", "label", "Label the file's documents, the most useful first"),
        bind("Runs", "app.runs", "List the saved runs"),
        bind("Quit", "app.quit", "Leave the app"),
    ]

    def __init__(self, jobs: Jobs) -> None:
        super().__init__("Choose a corpus")
        self.preview = CorpusPreview(jobs)
        self.corpora: Table[KnownCorpus] = Table(
            [
                Column("Name", lambda corpus: corpus.name),
                Column(
                    "Docs", lambda each: f"{each.documents:,}" if each.documents else "", "number"
                ),
                Column("State", lambda corpus: Toned(corpus.state, "muted")),
            ],
            id="corpora",
            title="Known corpora",
        )
        self.files: Table[_Entry] = Table(
            [Column("Name", lambda entry: entry.title, "rest")], id="files", title="Your files"
        )
        self._folder = Path.cwd()

    def body(self) -> ComposeResult:
        yield Horizontal(Vertical(self.corpora, self.files, id="sources"), self.preview)

    def on_mount(self) -> None:
        self.corpora.styles.height = len(known_corpora()) + 3
        self.corpora.show(list(known_corpora().values()))
        self._browse(self._folder)

    def on_screen_suspend(self) -> None:
        self.preview.abandon()

    def action_type_path(self) -> None:
        hint = "A data file, a folder to browse, or a run. → completes the name."
        prompt = Prompt("Find by path", hint, "", self._existing, _Paths(self._folder))
        self.app.push_screen(prompt, self._open)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        entry = self.files.current if self.focused is self.files else None
        return action != "label" or bool(entry and not entry.is_folder)

    def action_label(self) -> None:
        if entry := self.files.current:
            self.post_message(Label(TrainRequest(str(entry.path))))

    def action_use_folder(self) -> None:
        entry = self.files.current if self.focused is self.files else None
        self._set_up(
            entry.path if entry and entry.is_folder and self.files.cursor else self._folder
        )

    @on(Table.Highlighted)
    @on(events.DescendantFocus)
    @on(events.ScreenResume)
    def _preview(self) -> None:
        if not self.is_active:
            return
        self.refresh_bindings()
        if self.focused is self.corpora and (corpus := self.corpora.current):
            self.preview.check(TrainRequest(corpus.name))
        elif self.focused is self.files and (entry := self.files.current):
            if entry.is_folder:
                self.preview.say(
                    f"Enter opens {entry.path}\nIf it has a folder for each class, F trains on it."
                )
            else:
                self.preview.check(TrainRequest(str(entry.path)))

    @on(Table.Selected, "#corpora")
    def _corpus_chosen(self, event: Table.Selected) -> None:
        self.post_message(SetUp(TrainRequest(event.item.name)))

    @on(Table.Selected, "#files")
    def _file_chosen(self, event: Table.Selected) -> None:
        self._open(event.item.path)

    def _existing(self, typed: str) -> Path:
        path = self._folder / user_path(typed)
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        return path.resolve()

    def _open(self, path: Path | None) -> None:
        if path is None:
            return
        with telling_faults(self):
            if is_run(path):
                self.post_message(ShowRun(path))
            elif path.is_dir():
                self._browse(path)
                self.files.focus()
            else:
                self._set_up(path)

    def _set_up(self, path: Path) -> None:
        here = Path.cwd()
        shortest = str(path.relative_to(here) if path.is_relative_to(here) else path)
        is_taken = shortest.lower() in (*known_corpora(), STANDARD_INPUT)
        self.post_message(SetUp(TrainRequest(f"./{shortest}" if is_taken else shortest)))

    def _browse(self, folder: Path) -> None:
        entries = []
        with telling_faults(self):
            for path in folder.iterdir():
                is_folder = os.path.isdir(path)  # noqa: PTH112 (no error without permission)
                if not path.name.startswith(".") and (is_folder or is_data_file(path)):
                    entries.append(
                        _Entry(f"{path.name}/" if is_folder else path.name, path, is_folder)
                    )
        entries.sort(key=lambda entry: (entry.is_folder, entry.title.casefold()))
        self._folder = folder
        self.files.border_subtitle = plain(fitted(str(folder), 24, keep_end=True).strip())
        self.files.show([_Entry("../", folder.parent, True), *entries], cursor=bool(entries))
