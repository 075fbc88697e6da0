"""Estimated accuracy against the number of labels."""

from collections.abc import Sequence

from textual.color import Color
from textual_plot import HiResMode

from textgraph_tui.labelling.estimate import Estimate
from textgraph_tui.tui.widgets.curves import CurvePlot


class LabelCurve(CurvePlot):
    """The estimate is the thick line, and its 95% interval the two dotted ones."""

    def __init__(self) -> None:
        super().__init__("accuracy")
        self.border_title = "Estimated accuracy, %"
        self.border_subtitle = "by labels given"
        self._shown: Sequence[Estimate] | None = None

    def show(self, estimates: Sequence[Estimate]) -> None:
        if estimates == self._shown:
            return
        self._shown = estimates
        self.clear()
        labels = [each.labels for each in estimates]
        if estimates:
            colour = Color.parse(self.app.theme_variables["text-accent"]).rich_color.name
            for limits in zip(*(each.interval for each in estimates), strict=True):
                self.plot(labels, [100 * each for each in limits], "dim", HiResMode.BRAILLE)
            accuracies = [100 * each.accuracy for each in estimates]
            self.plot(labels, accuracies, colour, HiResMode.QUADRANT)
            self.scatter(labels[-1:], accuracies[-1:], "◆", "bold")
        self.set_xlimits(0, max(50, 1.05 * max(labels, default=0)))
        self.set_ylimits(0, 101)
