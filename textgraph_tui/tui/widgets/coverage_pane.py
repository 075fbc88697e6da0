"""Accuracy against coverage, as a plot and as a table of thresholds."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal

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
        self._plot = Plot("Accuracy against coverage, %")

    def compose(self) -> ComposeResult:
        yield self._table
        yield self._plot

    def on_mount(self) -> None:
        self._table.show(self._curve.points(_ROWS)[::-1], "No document has a label.")

    @on(Table.Highlighted)
    def _draw(self, event: Table.Highlighted) -> None:
        line = [(each.coverage, each.accuracy) for each in self._curve.points()]
        self._plot.draw_with_point(line, (event.item.coverage, event.item.accuracy))
        self._plot.set_ylimits(100 * min(accuracy for _, accuracy in line) // 1 - 1, 100.5)
