"""Estimated accuracy against the number of labels."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static
from textual_plot import HiResMode

from textgraph_tui.labelling.estimate import MIN_SAMPLE, QUESTIONS_PER_RANDOM_TEXT, AccuracyEstimate
from textgraph_tui.tui.text import MUTED, plain
from textgraph_tui.tui.widgets.curves import Plot

_TITLE = "Estimated accuracy, %"


class LabelCurve(Vertical):
    """The estimated accuracy as labels are added, with its 95% interval dotted.

    Until there are two estimates to join, a note stands in for the plot.
    """

    def __init__(self) -> None:
        super().__init__()
        self._plot, self._note = Plot(), Static(classes="panel")
        self._plot.border_title = self._note.border_title = _TITLE
        self._plot.border_subtitle = "by labels given"
        self._plot.display = False
        self._shown: tuple[Sequence[AccuracyEstimate], int] | None = None

    def compose(self) -> ComposeResult:
        yield self._note
        yield self._plot

    def show(self, estimates: Sequence[AccuracyEstimate], sample: int) -> None:
        """Draw the estimates. `sample` is how many random texts have a label."""
        if (estimates, sample) == self._shown:
            return
        self._shown, has_curve = (estimates, sample), len(estimates) > 1
        self._plot.display, self._note.display = has_curve, not has_curve
        if has_curve:
            self._draw(estimates)
        elif estimates:
            follows = plain("\n\nA curve follows, as you give more labels.", MUTED)
            self._note.update(plain(str(estimates[0])) + follows)
        else:
            self._note.update(plain(_awaited(sample), MUTED))

    def _draw(self, estimates: Sequence[AccuracyEstimate]) -> None:
        plot, labels = self._plot, [each.labels for each in estimates]
        plot.clear()
        for limits in zip(*(each.interval for each in estimates), strict=True):
            plot.plot(labels, [100 * each for each in limits], "dim", HiResMode.BRAILLE)
        accuracies = [100 * each.accuracy for each in estimates]
        plot.plot(labels, accuracies, plot.color_of("text-accent"), HiResMode.QUADRANT)
        plot.scatter(labels[-1:], accuracies[-1:], "◆", "bold")
        plot.set_xlimits(0, max(50, 1.05 * labels[-1]))
        plot.set_ylimits(0, 101)


def _awaited(sample: int) -> str:
    method = f"One text in {QUESTIONS_PER_RANDOM_TEXT} is drawn at random, to measure accuracy."
    if sample < MIN_SAMPLE:
        return f"{method}\n\nThe first estimate needs {MIN_SAMPLE} of them. You have {sample}."
    return f"{method}\n\nAn estimate follows once the model is ready, and has two classes."
