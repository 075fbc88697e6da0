"""The curves of one run or several: by epoch, by base learner, or else by coverage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.color import Color
from textual.containers import Horizontal
from textual.content import Content
from textual_plot import HiResMode, NumericAxisFormatter, PlotWidget

from textgraph_tui.analysis.coverage import RankedScores
from textgraph_tui.analysis.history import History
from textgraph_tui.events import LearnerAdded
from textgraph_tui.tui.text import MUTED, name, plain
from textgraph_tui.tui.widgets.table import Column, Table
from textgraph_tui.utils.display import percent

_INKS = ("text-accent", "text-primary", "text-success", "text-error", "foreground")
_MOST_POINTS = 400
_BEST = "◆"


@dataclass(frozen=True)
class Curve:
    """One line of a plot. Lines differ by stroke or by number as well as by colour."""

    title: str
    history: History
    split: str
    ink: str
    marker: str  # at the best epoch


def curves_of(histories: dict[str, History]) -> list[Curve]:
    """One run's training and validation, or the validation of several."""
    if len(histories) == 1:
        [history] = histories.values()
        return [
            Curve("training", history, "train", _INKS[1], ""),
            Curve("validation", history, "validation", _INKS[0], _BEST),
        ]
    return [
        Curve(title, history, "validation", _INKS[at % len(_INKS)], str(at + 1)[-1])
        for at, (title, history) in enumerate(histories.items())
    ]


def legend(curves: Sequence[Curve]) -> Content:
    training, validation = (
        name(f"{stroke} {each.title}", f"${each.ink}")
        for stroke, each in zip(("⠒⠒", "▀▀"), curves, strict=True)
    )
    marks = [name(f"{_BEST} best epoch")]
    if len(stages := curves[0].history.stage_starts) > 1:
        marks.append(plain(" │ ".join(stages), MUTED))
    return Content("   ").join([training, validation, *marks])


class _WholeNumbers(NumericAxisFormatter):
    def get_ticks(self, min_: float, max_: float, max_ticks: int = 8) -> list[float]:
        return [tick for tick in super().get_ticks(min_, max_, 5) if tick == round(tick)]

    def get_labels_for_ticks(self, ticks: Sequence[float]) -> list[str]:
        return [f"{tick:.0f}" for tick in ticks]


class _Values(NumericAxisFormatter):
    def get_ticks(self, min_: float, max_: float, max_ticks: int = 8) -> list[float]:
        return super().get_ticks(min_, max_, 5)

    def get_labels_for_ticks(self, ticks: Sequence[float]) -> list[str]:
        return [f"{tick:.4g}" for tick in ticks]


class Plot(PlotWidget, can_focus=False, inherit_bindings=False):
    def __init__(self, title: str = "") -> None:
        super().__init__(allow_pan_and_zoom=False, classes="panel plot")
        self.border_title = title

    def on_mount(self) -> None:
        self.margin_top, self.margin_bottom, self.margin_left = 0, 1, 6
        self.set_x_formatter(_WholeNumbers())
        self.set_y_formatter(_Values())

    def draw_with_point(
        self, line: Sequence[tuple[float, float]], point: tuple[float, float]
    ) -> None:
        """Draw a line through shares, as percentages, and mark one point."""
        self.clear()
        xs, ys = ([100 * each[axis] for each in line] for axis in (0, 1))
        self.plot(xs, ys, self.color_of("text-primary"), HiResMode.BRAILLE)
        self.scatter([100 * point[0]], [100 * point[1]], _BEST, "bold")
        self.set_xlimits(0, 103)

    def color_of(self, variable: str) -> str:
        return Color.parse(self.app.theme_variables[variable]).rich_color.name


class StackingCurves(Horizontal):
    """A stacked model's cross-validated accuracy as each base learner joins the blend."""

    def __init__(self) -> None:
        super().__init__()
        self._learners: Sequence[LearnerAdded] = ()
        self._plot = Plot()
        self._table: Table[LearnerAdded] = Table(
            [
                Column("", lambda each: str(each.step), "number"),
                Column("Learner", lambda each: each.learner),
                Column("Alone", lambda each: percent(each.accuracy_alone), "number"),
                Column("Blend", lambda each: percent(each.accuracy), "number"),
                Column("Adds", self._gain, "number"),
            ],
            id="learners",
            title="Base learners, cross-validated",
            cursor="none",
        )

    def compose(self) -> ComposeResult:
        yield self._plot
        yield self._table

    def draw(self, learners: Sequence[LearnerAdded], *, multi_label: bool) -> None:
        self._learners, plot = learners, self._plot
        plot.border_title = f"{'Subset accuracy' if multi_label else 'Accuracy'} of the blend, %"
        self._table.show(learners, cursor=len(learners))
        steps, blend = [each.step for each in learners], [100 * each.accuracy for each in learners]
        ink = plot.color_of(_INKS[0])
        plot.clear()
        plot.plot(steps, blend, ink, HiResMode.BRAILLE)
        plot.scatter(steps, blend, "●", ink)
        plot.set_xlimits(0.5, learners[-1].steps + 0.5)
        plot.set_ylimits(math.floor(min(blend) - 0.5), math.ceil(max(blend) + 0.5))

    def _gain(self, added: LearnerAdded) -> str:
        before = [each.accuracy for each in self._learners if each.step < added.step]
        return f"{100 * (added.accuracy - before[-1]):+.1f}" if before else ""


class CoveragePlot(Plot):
    """Accuracy against coverage, for a fit with no epochs or for runs of different models."""

    def draw(self, runs: Sequence[RankedScores | None]) -> None:
        """Draw the runs' curves: one with its confidence as well, or several, numbered."""
        self.clear()
        drawn: list[float] = []

        def line(run: RankedScores, values: list[float], ink: str, stroke: HiResMode) -> None:
            drawn.extend(percents := [100 * each for each in values])
            self.plot([100 * each for each in run.coverage], percents, self.color_of(ink), stroke)

        match runs:
            case [RankedScores() as run]:
                line(run, run.confidence, _INKS[1], HiResMode.BRAILLE)
                if run.accuracy:
                    line(run, run.accuracy, _INKS[0], HiResMode.QUADRANT)
                self.border_title = (
                    "▀▀ Accuracy and ⠒⠒ confidence, %" if run.accuracy else "Confidence, %"
                )
                self.border_subtitle = f"by coverage of {run.split} documents"
            case _:
                for at, each in enumerate(runs):
                    if each and each.accuracy:
                        line(each, each.accuracy, ink := _INKS[at % len(_INKS)], HiResMode.BRAILLE)
                        style = f"bold reverse {self.color_of(ink)}"
                        self.scatter([100], drawn[-1:], str(at + 1)[-1], style)
                self.border_title, self.border_subtitle = "Accuracy, %", "by coverage"
        self.display = bool(drawn)
        self.set_xlimits(0, 103)
        self.set_ylimits(math.floor(min(drawn, default=0)) - 1, 100.5)


class CurvePlot(Plot):
    def __init__(self, measure: str) -> None:
        super().__init__("Loss" if measure == "loss" else "Accuracy, %")
        self._measure = measure

    def draw(self, curves: Sequence[Curve]) -> None:
        self.clear()
        scale = 100 if self._measure == "accuracy" else 1
        drawn: list[float] = []
        for curve in curves:
            values = [
                getattr(each, f"{curve.split}_{self._measure}") for each in curve.history.epochs
            ]
            if not values or None in values:
                continue
            values = [scale * value for value in values]
            drawn += values
            ink = self.color_of(curve.ink)
            step = math.ceil(len(values) / _MOST_POINTS)
            stroke = HiResMode.QUADRANT if curve.marker == _BEST else HiResMode.BRAILLE
            self.plot(range(1, len(values) + 1, step), values[::step], ink, stroke)
            if curve.marker and (best := curve.history.best) is not None:
                style = "bold" if curve.marker == _BEST else f"bold reverse {ink}"
                self.scatter([best + 1], [values[best]], curve.marker, style)
        if len({id(curve.history) for curve in curves}) == 1:
            for start in list(curves[0].history.stage_starts.values())[1:]:
                self.add_v_line(start + 0.5, "dim")
        self.display = bool(drawn)
        epochs = max(len(curve.history.epochs) for curve in curves)
        self.set_xlimits(0, max(5, epochs * 1.03))
        if self._measure == "accuracy":
            self.set_ylimits(min(drawn, default=0) // 10 * 10 - 1, 101)
        else:
            self.set_ylimits(0, 1.02 * (max(drawn, default=0) or 1))
