"""Training curves: live, finished, replayed or overlaid."""

import asyncio
import time
from pathlib import Path

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import ProgressBar, Static

from textgraph_tui.analysis.coverage import RankedScores, ranked_scores
from textgraph_tui.analysis.history import History
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.tui.faults import telling_faults
from textgraph_tui.tui.follower import Follower
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import Compare, Resume, ShowRun
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.text import BAD, GOOD, MUTED, WARNING, lines, name, plain
from textgraph_tui.tui.widgets.curves import (
    CoveragePlot,
    CurvePlot,
    StackingCurves,
    curves_of,
    legend,
)
from textgraph_tui.tui.widgets.training_log import TrainingLog
from textgraph_tui.utils.display import duration, percent

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_OF_REPLAY = 6


class Watch(Page):
    """Loss and accuracy by epoch. The weights of the epoch that did best on validation are kept,
    also when you stop early. The default model has no epochs: its curve is the cross-validated
    accuracy as each base learner is added, and Adds is that learner's gain in points. A fit of one
    step is plotted by coverage, which is the share of documents answered, the most confident first.
    Going back leaves the run training: it is in the list of runs.
    """

    AUTO_FOCUS = ""
    BINDINGS = [
        Binding("enter", "explore", "Explore", tooltip="See where and why the model is wrong"),
        bind("Stop", "stop", "Stop, and keep the best weights"),
        bind("Continue", "resume", "Go on training from the last checkpoint"),
        bind("Compare", "compare", "Compare with the run before the corrections"),
        bind("Replay", "replay", "Play the training again"),
        bind("Runs", "app.runs", "List the saved runs"),
    ]

    def __init__(self, folders: list[Path], jobs: Jobs, compare_with: Path | None = None) -> None:
        super().__init__(folders[0].name if len(folders) == 1 else f"{len(folders)} runs", "Curves")
        self.followers = [Follower(folder, jobs.of_run(folder)) for folder in folders]
        self._plots = [CurvePlot("loss"), CurvePlot("accuracy")]
        self._curves, self._stacking = Horizontal(*self._plots), StackingCurves()
        self._coverage, self._log = CoveragePlot(), TrainingLog()
        self._one_step = Horizontal(self._coverage, self._log)
        self._curves.display = self._stacking.display = self._coverage.display = False
        self._status, self._facts = Static(id="status"), Static(id="facts")
        self._bar = ProgressBar(show_eta=False)
        self._legend, self._notices = Static(id="legend"), Static()
        self._compare_with, self._has_compared = compare_with, False
        self._replay_began = 0.0
        self._drawn: object = None

    def body(self) -> ComposeResult:
        yield HorizontalGroup(self._status, self._bar)
        yield self._facts
        yield self._curves
        yield self._stacking
        yield self._one_step
        yield self._legend
        yield VerticalScroll(self._notices, id="notices")

    def on_mount(self) -> None:
        self.call_after_refresh(self._look)
        self.set_interval(_SECONDS_BETWEEN_LOOKS, self._look)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        training = any(each.status is Status.RUNNING for each in self.followers)
        record, alone = self.followers[0].record, len(self.followers) == 1
        return {
            "explore": alone and record is not None and record.has_model,
            "compare": bool(self._compare_with and record and record.has_model),
            "stop": alone and training,
            "resume": alone and self.followers[0].can_resume,
            "replay": not training and any(each.seconds for each in self.followers),
        }.get(action, True)

    def action_explore(self) -> None:
        self.post_message(ShowRun(self.followers[0].folder))

    def action_compare(self) -> None:
        if self._compare_with:
            self._has_compared = True
            self.post_message(Compare(self._compare_with, self.followers[0].folder))

    def action_stop(self) -> None:
        with telling_faults(self):
            self.followers[0].stop()

    def action_resume(self) -> None:
        self.post_message(Resume(self.followers[0].folder))

    def action_replay(self) -> None:
        self._replay_began = time.monotonic()
        for follower in self.followers:
            follower.rewind()

    def _look(self) -> None:
        if not self.is_current:
            return
        played = (time.monotonic() - self._replay_began) / _SECONDS_OF_REPLAY
        for follower in self.followers:
            follower.poll()
            follower.play_to(played * max(each.seconds for each in self.followers))
        state = [
            (each.status, each.stop_requested, each.history.elapsed) for each in self.followers
        ]
        if (state, self.app.theme) != self._drawn:
            self._drawn = state, self.app.theme
            self._draw()
        if (
            self.followers[0].status is Status.FINISHED
            and self.is_active
            and not self._has_compared
        ):
            self.action_compare()

    def _draw(self) -> None:
        curves = curves_of({str(each.folder): each.history for each in self.followers})
        first, alone = self.followers[0], len(self.followers) == 1
        has_curves = any(each.history.has_curves for each in self.followers)
        self._curves.display = has_curves
        self._stacking.display = alone and not has_curves and bool(first.history.learners)
        self._one_step.display = not (has_curves or self._stacking.display)
        self._log.display = alone
        if self._one_step.display:
            self._draw_coverage()
        if self._stacking.display:
            multi_label = bool(first.record and first.record.multi_label)
            self._stacking.draw(first.history.learners, multi_label=multi_label)
        if has_curves:
            for plot in self._plots:
                plot.draw(curves)
        self.refresh_bindings()
        is_live = _is_live(first)
        self._bar.display = alone and is_live
        self._facts.display = alone
        if not alone:
            self._status.update(
                "Validation curves. A run's number marks its best epoch."
                if has_curves
                else "These models have no epochs, so they are compared by coverage."
            )
            self._legend.update(
                lines(
                    name(f"{curve.marker} {each.folder.name}", f"${curve.ink}")
                    + "  "
                    + _status(each)
                    for curve, each in zip(curves, self.followers, strict=True)
                )
            )
            return
        _, fraction = first.history.activity
        self._bar.update(total=None if fraction is None else 1, progress=fraction or 0)
        self._status.update(_status(first))
        stage, costs = _facts(first.history, is_live)
        if not (stage or is_live) and self.check_action("explore", ()):
            stage = "Enter shows where and why it is wrong."
        self._facts.update(lines([stage, costs]))
        self._legend.update(legend(curves) if has_curves else "")
        self._log.show(first.history, None if is_live else first.record)
        notices = [plain(f"! {text}", WARNING) for text in first.history.notices]
        self._notices.update(lines([*_remarks(first.record), *notices]))

    @work(exclusive=True)
    async def _draw_coverage(self) -> None:
        with telling_faults(self):
            self._coverage.draw(await asyncio.to_thread(list, map(_ranked_scores, self.followers)))


def _ranked_scores(follower: Follower) -> RankedScores | None:
    if _is_live(follower) or not (follower.record and follower.record.has_model):
        return None
    return ranked_scores(ScoredRun(follower.folder))


def _is_live(follower: Follower) -> bool:
    return follower.status is Status.RUNNING or follower.is_replaying


def _status(follower: Follower) -> Content:
    if _is_live(follower):
        task = follower.history.activity[0]
        if follower.is_replaying:
            return plain(f"Replay: {task}", "bold")
        return plain("Stopping…" if follower.stop_requested else task, "bold")
    if follower.status is Status.FAILED:
        return plain(f"✗ Failed. {follower.cause}", BAD)
    if not (follower.record and follower.record.has_model):
        return plain("Stopped before it had saved a model.", WARNING)
    scores = [
        f"{split} {percent(score.headline, 2)}"
        for split, score in follower.record.shown_scores.items()
    ]
    measure = follower.record.measure
    protocol = f" ({follower.record.test.protocol})" if follower.record.test else ""
    return plain(f"✓ {follower.status.capitalize()}. ", GOOD) + plain(
        f"{measure[0].upper()}{measure[1:]}: {', '.join(scores)}{protocol}"
        if scores
        else "No split is scored."
    )


def _remarks(record: RunRecord | None) -> list[Content]:
    if record is None:
        return []
    alone = [
        f"On {split}, alone: "
        + ", ".join(f"{part} {percent(score.headline, 2)}" for part, score in scores.items())
        for split, scores in record.parts.items()
    ]
    return [plain(text, MUTED) for text in (*alone, *record.remarks)]


def _facts(history: History, is_live: bool) -> list[str]:
    costs = [f"{duration(history.elapsed)} elapsed", f"memory {history.memory / 1e9:.1f} GB"]
    if is_live and (left := history.most_seconds_left):
        costs.insert(1, f"at most {duration(left)} left")
    if history.stage is None or history.best is None or history.stage.max_epochs == 1:
        return ["", " · ".join(costs) if history.memory else ""]
    best = history.epochs[history.best]
    epoch = (
        f"Stage {history.stage.stage} · epoch {len(history.stage_epochs)} of "
        f"{history.stage.max_epochs} · best {best.epoch}"
    )
    if best.validation_loss is not None:
        epoch += (
            f": validation {percent(best.validation_accuracy)}, loss {best.validation_loss:.3f}"
        )
    return [epoch, " · ".join(costs)]
