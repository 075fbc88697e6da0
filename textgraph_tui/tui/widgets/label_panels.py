"""The labelling screen's panels: the text to label, a hunt's progress and the accuracy."""

from collections.abc import Mapping, Sequence

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static
from textual_plot import HiResMode

from textgraph_tui.classification.labels import shown
from textgraph_tui.corpus.documents import Document
from textgraph_tui.labelling.estimate import MIN_SAMPLE, QUESTIONS_PER_RANDOM_TEXT, AccuracyEstimate
from textgraph_tui.labelling.hunting import FEW_REMAIN, Hunt
from textgraph_tui.labelling.pool import PoolLabels
from textgraph_tui.labelling.session import Question
from textgraph_tui.labelling.suggestions import Reason
from textgraph_tui.tui.text import GOOD, MUTED, WARNING, lines, name, plain
from textgraph_tui.tui.widgets.curves import Plot
from textgraph_tui.utils.display import one_line, quoted

_MAX_CHARACTERS = 6_000  # wrapping more would delay the next text
_REASONS: dict[Reason, str] = {
    "useful": "most useful",
    "doubtful": "a model's answer, in doubt",
    "random": "drawn at random, to estimate accuracy",
    "hunted": "the best match",
    "skipped": "skipped before",
    "undone": "answer undone",
}
_HUNT_KEYS = "⏎ if it is one. If not, give its class, ^o for none of these, or ^n. Esc ends this."
_MULTI_LABEL_KEYS = "⏎ if it is one. If not, untick it with Tab, or ^n. Esc ends this."
_SEARCH_KEYS = "Label an example. Then type its class, and ^l hunts for more. Esc ends this."
_TITLE = "Estimated accuracy, %"


class QuestionView(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        super().__init__(classes="panel")
        self._body, self._precedent = Static(), Static(id="precedent")

    def compose(self) -> ComposeResult:
        yield self._body
        yield self._precedent

    def show(self, question: Question | None, cells: Mapping[str, str]) -> None:
        """Show the text above its row's other columns; with None, that nothing is left."""
        self.scroll_home(animate=False, immediate=True)
        if question is None:
            self.border_title, self.border_subtitle = "Done", ""
            self._body.update(plain("Every text has a label. ^e exports, and ^r trains.", GOOD))
            return
        document = question.document
        self.border_title = plain("Text ") + name(document.id)
        self.border_subtitle = _REASONS[question.reason]
        text = document.plain_text.strip()
        notes = [f"{key}: {one_line(cell, 60)}" for key, cell in cells.items()]
        if len(text) > _MAX_CHARACTERS:
            notes.insert(0, f"… and {len(text) - _MAX_CHARACTERS:,} more characters")
        if question.model_label is not None:
            notes.insert(0, f"The model answered {quoted(shown(question.model_label))}")
        footnote = plain(f"\n\n{one_line(' · '.join(notes))}" if notes else "", MUTED)
        self._body.update(plain(text[:_MAX_CHARACTERS]) + footnote)

    def show_precedent(self, document: Document | None) -> None:
        """Show the nearest labelled text on the last line."""
        line = plain("")
        if document:
            line = plain("Nearest label: ", MUTED) + name(shown(document.label or ()))
            line += plain(f" for {quoted(one_line(document.plain_text))}", MUTED)
        self._precedent.update(line)


class HuntPanel(Static):
    """What has been found, and what is likely to be. It is hidden outside a hunt."""

    def __init__(self) -> None:
        super().__init__(classes="panel")

    def show(self, hunt: Hunt | None, labels: PoolLabels) -> None:
        self.display = hunt is not None
        if hunt is None:
            return
        self.border_title = plain("Hunting " if hunt.label else "Texts like ") + name(hunt.name)
        if not hunt.label:
            self.update(plain(_SEARCH_KEYS, MUTED))
            return
        found = plain(f"{hunt.found(labels):,} found", "bold")
        if hunt.few_remain:
            self.update(lines([found, "", plain(FEW_REMAIN, WARNING)]))
            return
        expected, count = hunt.expected_finds(labels)
        outlook = f"About {round(expected)} in the next {count}" if round(expected) else ""
        keys = _MULTI_LABEL_KEYS if labels.is_multi_label else _HUNT_KEYS
        self.update(lines([found, outlook, "", plain(keys, MUTED)]))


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
