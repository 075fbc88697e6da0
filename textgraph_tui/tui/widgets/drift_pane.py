"""The drift tests of a saved evaluation, and the words and texts most responsible."""

from operator import itemgetter

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from textgraph_tui.analysis.drift import Drift
from textgraph_tui.analysis.drift_tables import TEST_HEADER, drift_rows
from textgraph_tui.analysis.observations import NovelText
from textgraph_tui.analysis.word_drift import WordShift
from textgraph_tui.tui.text import plain
from textgraph_tui.tui.widgets.table import Column, Table
from textgraph_tui.utils.display import percent


class DriftPane(Vertical):
    def __init__(self, drift: Drift) -> None:
        super().__init__()
        self._drift = drift
        self._tests: Table[list[str]] = Table(
            [
                Column(
                    title.removeprefix(">"), itemgetter(at), "number" if title[0] == ">" else "name"
                )
                for at, title in enumerate(TEST_HEADER)
            ],
            id="tests",
            title=drift.verdict,
            cursor="none",
        )
        self._words: Table[WordShift] = Table(
            [
                Column("Word", lambda each: each.word),
                Column("Before", lambda each: percent(each.reference_share), "number"),
                Column("Now", lambda each: percent(each.share), "number"),
            ],
            id="drift-words",
            title="Words now more common",
        )
        self._texts: Table[NovelText] = Table(
            [Column("Text", lambda each: each.text, "rest")], id="novel", title="Most novel texts"
        )

    def compose(self) -> ComposeResult:
        yield self._tests
        if self._drift.cannot_tell:
            yield Static(plain(self._drift.cannot_tell))
        yield Horizontal(self._words, self._texts)

    def on_mount(self) -> None:
        self._tests.show(rows := drift_rows(self._drift))
        # On a small screen, the tables below keep a row or two.
        self.styles.min_height = len(rows) + (9 if self._drift.cannot_tell else 8)
        self._words.show(self._drift.words, "No word is much more common.")
        self._texts.show(self._drift.texts)
