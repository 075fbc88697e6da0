"""A text with its prediction, its reasons and its neighbours."""

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from textgraph_tui.analysis.explain import Reasons
from textgraph_tui.analysis.walk import Neighbor
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.labels.names import Label, names_in
from textgraph_tui.tui.navigation import OpenWord
from textgraph_tui.tui.text import MUTED, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.widgets.highlighted_text import HighlightedText
from textgraph_tui.tui.widgets.table import Bar, Column, Table, Tone, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import percent

_LEGEND = Content.from_markup(
    "[u $foreground on $primary 45%]for[/] [strike $foreground on $accent 45%]against[/] "
    "[$foreground 50%]not used[/]"
)


class ReasonsView(Vertical):
    BINDINGS = [
        Binding(
            "a",
            "toggle_against",
            "Against",
            tooltip="Explain the gap to the true label, or else to the runner-up",
        ),
        Binding(
            "s", "toggle_order", show=False, tooltip="Sort the words by effect or by edge weight"
        ),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._label: Label | None = None
        self._reasons: Reasons | None = None
        self._against: str | None = None
        self._by_weight = False
        self._weights: dict[str, float] = {}
        self._effects: dict[str, float] = {}
        self._strongest = 1.0
        self._neighbors: dict[int, Neighbor] = {}

        self.text = HighlightedText()
        self.caption = Static(id="caption")
        self.probabilities: Table[tuple[str, float]] = Table(
            [
                Column("Class", lambda row: row[0] + " ✓" * (row[0] in names_in(self._label))),
                Column("Prob.", lambda row: percent(row[1]), "number"),
                Column("", lambda row: Bar(row[1]), "bar"),
            ],
            id="probabilities",
            title="Prediction",
        )
        self.words: Table[str] = Table(
            [
                Column("Word", lambda word: word),
                Column("Weight", lambda word: f"{self._weights.get(word, 0):.1f}", "number"),
                Column("Effect", self._effect, "number"),
                Column("", self._effect_bar, "bar"),
            ],
            id="words",
            title="Words",
        )
        self.neighbors = DocumentTable(
            workspace,
            [Column("Sim.", lambda at: f"{self._neighbors[at].similarity:.2f}", "number")],
            last=Column(
                "Shared words", lambda at: " ".join(self._neighbors[at].shared_words), "rest"
            ),
            id="neighbors",
            title="Nearest training documents",
        )

    def compose(self) -> ComposeResult:
        yield Horizontal(self.text, self.probabilities, id="upper")
        yield self.caption
        yield Horizontal(self.words, self.neighbors, id="lower")

    def show_text(self, text: str, tokens: Tokens, position: int | None = None) -> None:
        """What needs no model, and so is there at once."""
        review, walker = self._workspace.review, self._workspace.walker
        self._label = None if position is None else review.given(position)
        self._reasons, self._effects = None, {}
        self._weights = walker.edge_weights(tokens)
        self._neighbors = {
            review.run.positions[each.id]: each for each in walker.neighbors(tokens, position)
        }
        self.text.show(text, list(review.corpus.vocabulary.tokenizer.spans(text)))
        self.text.border_title = "Text" if text.strip() else "The text is empty"
        self.caption.update(plain("Loading the model…", MUTED))
        self.neighbors.show(list(self._neighbors), "None shares a word with it.")
        self._list_words()

    def show_reasons(self, reasons: Reasons) -> None:
        self._reasons = reasons
        self.probabilities.show(reasons.ranked)
        self._explain(None if self._against is None else reasons.rival(self._label))

    def action_toggle_against(self) -> None:
        if self._reasons:
            self._explain(self._reasons.rival(self._label) if self._against is None else None)

    def action_toggle_order(self) -> None:
        self._by_weight = not self._by_weight
        self._list_words()

    @on(Table.HeaderClicked)
    def _sort_words(self, event: Table.HeaderClicked) -> None:
        if event.title == ("Effect" if self._by_weight else "Weight"):
            self.action_toggle_order()

    @on(Table.Selected, "#probabilities")
    def _explain_against_row(self, event: Table.Selected) -> None:
        if self._reasons:
            self._explain(None if event.item == self._reasons.ranked[0] else event.item[0])

    @on(Table.Selected, "#words")
    def _open_row(self, event: Table.Selected) -> None:
        self.post_message(OpenWord(self._workspace, event.item))

    @on(HighlightedText.WordClicked)
    def _open_clicked(self, event: HighlightedText.WordClicked) -> None:
        self.post_message(OpenWord(self._workspace, event.word))

    @on(Table.Highlighted, "#words")
    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _point_at_word(self) -> None:
        self.text.point_at(self.words.current if self.words.has_focus else None)

    def _explain(self, against: str | None) -> None:
        assert self._reasons is not None
        self._against = against
        explanation = self._reasons.about(against)
        self._effects = dict(explanation.strongest())
        self._strongest = max(map(abs, self._effects.values()), default=0) or 1
        self.text.shade(self._effects)
        self.text.border_title = plain(explanation.question)
        self.text.border_subtitle = _LEGEND
        self.caption.update(plain(explanation.caption, MUTED))
        self._list_words()

    def _list_words(self) -> None:
        by_weight = self._by_weight or self._reasons is None
        self.words.border_title = f"Words by {'edge weight' if by_weight else 'effect'}"
        self.words.show(list(self._weights if by_weight else self._effects), "No known word.")

    def _tone(self, word: str) -> Tone:
        return "for" if self._effects.get(word, 0) >= 0 else "against"

    def _effect(self, word: str) -> Toned:
        text = f"{self._effects[word]:+.2f}" if word in self._effects else ""
        return Toned(text, self._tone(word))

    def _effect_bar(self, word: str) -> Bar:
        return Bar(abs(self._effects.get(word, 0)) / self._strongest, self._tone(word))
