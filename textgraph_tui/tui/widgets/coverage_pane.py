"""Accuracy against coverage, as a plot and as a table of thresholds."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual_plot import HiResMode

from textgraph_tui.classification.abstention import CoverageCurve, OperatingPoint
from textgraph_tui.tui.widgets.curves import Plot
from textgraph_tui.tui.widgets.table import Column, Table
from textgraph_tui.utils.display import percent

_ROWS = 20


class CoveragePane(Horizontal):
    """A table of thresholds, and a plot that marks the one under the cursor."""

    def __init__(self, curve: CoverageCurve, split: str) -> None:
        super().__init__()
        self._curve = curve
        self._table: Table[OperatingPoint] = Table(
            [
                Column("Threshold", lambda each: f"{each.threshold:.4f}", "number"),
                Column("Coverage", lambda each: percent(each.coverage, 0), "number"),
                Column("Accuracy", lambda each: percent(each.accuracy), "number"),
            ],
            id="thresholds",
            title=f"Abstaining, on {split}",
        )
        self._table.border_subtitle = "b: find more of one class"
        self._table.styles.width = 34
        self._plot = Plot("Accuracy against coverage, %")

    def compose(self) -> ComposeResult:
        yield self._table
        yield self._plot

    def on_mount(self) -> None:
        self._table.show(self._curve.points(_ROWS)[::-1], "No document has a label.")
        self._draw()

    @on(Table.Highlighted)
    def _draw(self) -> None:
        plot, points = self._plot, self._curve.points()
        plot.clear()
        if not (chosen := self._table.current):
            return
        ink = plot.color_of("text-primary")
        accuracies = [100 * each.accuracy for each in points]
        plot.plot([100 * each.coverage for each in points], accuracies, ink, HiResMode.BRAILLE)
        plot.scatter([100 * chosen.coverage], [100 * chosen.accuracy], "◆", "bold")
        plot.set_xlimits(0, 103)
        plot.set_ylimits(min(accuracies) // 1 - 1, 100.5)
