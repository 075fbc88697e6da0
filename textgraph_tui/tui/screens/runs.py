"""The list of runs."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from textual import on
from textual.app import ComposeResult
from textual.widgets import Static

from textgraph_tui.config.request import differences
from textgraph_tui.errors import InputError
from textgraph_tui.events import Event, Notice
from textgraph_tui.runs.folders import is_run, list_runs
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.training.scores import Score
from textgraph_tui.tui.faults import tell
from textgraph_tui.tui.inks import Tone
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import Compare, ShowRun, Watch
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.text import BAD, MUTED, WARNING, lines, plain
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.utils.display import duration, percent

_TONES: dict[Status, Tone] = {Status.FAILED: "bad", Status.RUNNING: "for"}
_SECONDS_BETWEEN_LOOKS = 2


class Runs(Page):
    """Saved runs, with those that are still training. Select several to overlay their curves, or
    two to compare them. The last column has the settings in which a run differs from the others
    of its corpus and model.
    """

    BINDINGS = [
        bind("Select", "tick", "Select the run, for overlaying or comparing"),
        bind("Curves", "watch", "Show the selected runs' curves, or this run's"),
        bind("Compare", "compare", "Compare two selected runs, or one with this"),
        bind("Sort", "toggle_order", "Sort by validation, or by when they began"),
    ]

    def __init__(
        self, elsewhere: Collection[Path], ticked: Collection[Path] = (), folder: Path | None = None
    ) -> None:
        super().__init__("Runs")
        self._folder, self._is_ranked = folder, folder is not None
        self._differences: dict[Path, str] = {}
        self._elsewhere = elsewhere
        self._ticked = list(ticked)
        self._records: dict[Path, RunRecord] = {}
        self._unreadable: list[str] = []
        self._detail = Static(id="detail")

        def score(value: Score | None) -> str:
            mark = "F1 " if value and value.is_skewed else ""
            return mark + percent(value.headline if value else None)

        def started(run: Path) -> str:
            return f"{datetime.fromisoformat(records[run].created).astimezone():%b %d %H:%M}"

        records = self._records
        tested: list[Column[Path]] = [
            Column("Test", lambda run: score(records[run].test), "number"),
            Column("Protocol", lambda run: getattr(records[run].test, "protocol", "")),
        ]
        self.table: Table[Path] = Table(
            [
                Column("", lambda run: "[x]" if run in self._ticked else "[ ]", "number"),
                Column("Corpus", lambda run: records[run].corpus),
                Column("Model", lambda run: records[run].request.model),
                Column("Status", self._status),
                Column("Valid.", lambda run: score(records[run].validation), "number"),
                *([] if folder else tested),  # a sweep's settings are not to be chosen by it
                Column("Time", lambda run: duration(records[run].seconds or 0), "number", 110),
                Column("Started", started, needs=110 if folder else 0),
                Column(
                    "Differs by", self._differences.__getitem__, "rest", needs=0 if folder else 110
                ),
            ]
        )

    def body(self) -> ComposeResult:
        yield self.table
        yield self._detail

    def on_mount(self) -> None:
        self.set_interval(_SECONDS_BETWEEN_LOOKS, self._look)

    def on_screen_resume(self) -> None:
        self._look()

    def action_tick(self) -> None:
        if run := self.table.current:
            (self._ticked.remove if run in self._ticked else self._ticked.append)(run)
            self.table.refresh()
            self.table.action_move(1)

    def action_toggle_order(self) -> None:
        self._is_ranked = not self._is_ranked
        self._list(None)

    def action_watch(self) -> None:
        if run := self.table.current:
            self.post_message(Watch(list(self._ticked) or [run]))

    def action_compare(self) -> None:
        pair = list(self._ticked)
        if len(pair) == 1 and self.table.current and self.table.current not in pair:
            pair.append(self.table.current)
        if len(pair) == 2:
            self.post_message(Compare(*sorted(pair, key=lambda run: self._records[run].created)))
        else:
            tell(self, "Select two runs with the space bar, then press c.")

    @on(Table.Selected)
    def _open(self, event: Table.Selected) -> None:
        self.post_message(ShowRun(event.item))

    @on(Table.Highlighted)
    def _describe(self) -> None:
        parts = [plain(f"! {text}", WARNING) for text in self._unreadable[:1]]
        if run := self.table.current:
            record = self._records[run]
            if record.cause:
                parts.append(plain(f"✗ {record.cause}", BAD))
            parts += [plain(run.name), plain(record.request.command_line, MUTED)]
        self._detail.update(lines(parts))

    def _status(self, run: Path) -> Toned:
        status = self._records[run].status
        return Toned(status, _TONES.get(status, "plain"))

    def _look(self) -> None:
        if not self.is_active:
            return
        self._unreadable = []
        found = {run.resolve(): record for run, record in list_runs(self._folder, self._noticed)}
        for run in filter(is_run, set(self._elsewhere) - found.keys()):
            try:
                found[run] = RunRecord.load(run)
            except InputError as error:
                self._unreadable.append(str(error))
        if found != self._records or not found:
            current = self.table.current
            self._records.clear()
            self._records.update(found)
            self._ticked = [run for run in self._ticked if run in found]
            self._list(current)
        self._describe()

    def _list(self, current: Path | None) -> None:
        records, alike = self._records, defaultdict(list)
        for run, record in records.items():
            alike[record.corpus, record.request.model].append(run)
        for group in alike.values():
            told = differences([records[run].request for run in group])
            self._differences.update(zip(group, told, strict=True))
        runs = sorted(records, key=lambda run: records[run].created, reverse=True)
        if self._is_ranked:
            scores = {run: getattr(records[run].validation, "headline", 0) for run in runs}
            runs.sort(key=lambda run: (records[run].corpus, -scores[run]))
        cursor = runs.index(current) if current in records else 0
        self.table.show(runs, "No runs yet. Go back and choose a corpus.", cursor=cursor)

    def _noticed(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._unreadable.append(event.text)
