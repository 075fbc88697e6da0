"""One class's operating points, beside its precision-recall curve."""

import math

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from textgraph_tui.analysis.class_coverage import ClassCoverage, Offer
from textgraph_tui.classification.recall import ClassPoint
from textgraph_tui.tui.text import MUTED, WARNING, lines, plain
from textgraph_tui.tui.widgets.curves import Plot
from textgraph_tui.tui.widgets.table import Column, Table
from textgraph_tui.utils.display import counted, one_line, percent


class RecallPane(Vertical):
    """A table of operating points, and a plot that marks the one under the cursor.

    With chosen labels there is no precision, and the share of all the texts stands in its place.
    """

    def __init__(self, coverage: ClassCoverage) -> None:
        super().__init__()
        self.coverage = coverage
        self._has_precision = any(each.precision is not None for each in coverage.points)
        columns: list[Column[Offer]] = [
            Column("Promise", lambda each: _promise(each.promised), "number"),
            Column("Threshold", _threshold, "number"),
            Column("Recall", lambda each: percent(each.point.recall, 0), "number"),
            Column("Precision", lambda each: percent(each.point.precision, 0), "number"),
            Column("Of all", lambda each: percent(each.point.coverage), "number"),
        ]
        if not self._has_precision:
            columns = [columns[1], columns[2], columns[4]]
        self.table: Table[Offer] = Table(columns, id="offers", title=" ")
        self.table.border_title = plain(f"Finding {one_line(coverage.label, 22)}")
        self.table.border_subtitle = "b: another class"
        self.table.styles.width = 46 if self._has_precision else 34
        measure = "Precision" if self._has_precision else "Of all texts"
        self._plot = Plot(f"{measure} against recall, %")
        self._note = Static(id="conclusion")

    def compose(self) -> ComposeResult:
        yield Horizontal(self.table, self._plot)
        yield self._note

    def on_mount(self) -> None:
        self.table.show(self.coverage.offers, "No example was held out.")
        self._draw()

    @on(Table.Highlighted)
    def _draw(self) -> None:
        offer = self.table.current
        caveat = plain(self.coverage.caveat or "", MUTED if self._has_precision else WARNING)
        parts: list[Content | str] = [self._describe(offer) if offer else "", caveat]
        self._note.update(lines(filter(None, parts)))
        if offer:
            line, point = list(map(_place, self.coverage.points)), _place(offer.point)
            self._plot.draw_with_point(line, point)
            highest = 1 if self._has_precision else max(0.001, *(y for _, y in (*line, point)))
            self._plot.set_ylimits(0, 103 * highest)

    def _describe(self, offer: Offer) -> str:
        examples = self.coverage.examples
        found = f"{round(offer.point.recall * examples):,} of {counted(examples, 'example')}"
        share = percent(offer.point.coverage)
        effect = f"It finds {found}, by giving the class to {share} of all texts.\n"
        if not offer.settings.changed():
            return f"{effect}Move down to find more, and then press e to export."
        if offer.promised:
            least = percent(offer.promised, 0)
            return f"{effect}Press e for a file that finds {least} or more in new text."
        return f"{effect}Press e for a file that keeps this threshold."


def _place(point: ClassPoint) -> tuple[float, float]:
    return point.recall, point.coverage if point.precision is None else point.precision


def _promise(recall: float | None) -> str:
    return "" if recall is None else f"≥ {percent(recall, 0)}"


def _threshold(offer: Offer) -> str:
    return "as it is" if math.isinf(offer.point.threshold) else f"{offer.point.threshold:.3g}"
