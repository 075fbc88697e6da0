"""A text with its prediction, its explanation and its neighbourhood."""

from textual import events, on, work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from textgraph_tui.analysis.explain import Attribution, Explanation
from textgraph_tui.analysis.label_sources import LabelSource
from textgraph_tui.analysis.neighborhood import Neighbor
from textgraph_tui.classification.labels import Label, names_in, shown
from textgraph_tui.errors import describe
from textgraph_tui.runs.edits import Ignore
from textgraph_tui.tui.inks import Tone
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import ShowWord
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.text import BAD, MUTED, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable, SourcesTable
from textgraph_tui.tui.widgets.highlighted_text import HighlightedText
from textgraph_tui.tui.widgets.neighborhood_view import NeighborhoodView
from textgraph_tui.tui.widgets.table import Bar, Column, Table, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import percent

_LEGEND = Content.from_markup(
    "Words: [u $foreground on $primary 45%]for[/] [strike $foreground on $accent 45%]against[/] "
    "[$foreground 50%]not used[/]"
)

_LEAST_ROWS, _BORDER_ROWS = 5, 2
_ROWS_BELOW, _ROWS_BELOW_IF_SHORT = 19, 11  # the least in which the graph and the tables are of use
_CLASSES_SHOWN = {True: 3, False: 6}  # by whether the terminal is short


class ExplanationView(Vertical, HasSubject):
    """A text with its explanation. A short terminal shows either the graph or the tables."""

    BINDINGS = [
        bind(
            "Contrast", "toggle_against", "Explain the gap to the true label, or to the runner-up"
        ),
        bind("Sort", "toggle_order", "Sort the words by contribution or edge weight", show=False),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._label: Label | None = None
        self._attribution: Attribution | None = None
        self._against: str | None = None
        self._by_weight = False
        self._weights: dict[str, float] = {}
        self._effects: dict[str, float] = {}
        self._unshared: set[str] = set()
        self._strongest = 1.0
        self._neighbors: dict[int, Neighbor] = {}
        self._document: int | str = ""  # a position, or a new text

        self.text = HighlightedText(workspace.corpus.vocabulary.tokenizer)
        self.graph = NeighborhoodView(workspace)
        self.caption = Static(id="caption")
        self.probabilities: Table[tuple[str, float]] = Table(
            [
                Column("Class", self._class_name, "label"),
                Column("Prob.", lambda row: percent(row[1]), "number"),
                Column("", lambda row: Bar(row[1]), "bar"),
            ],
            id="probabilities",
            title="Prediction",
        )
        self.words: Table[str] = Table(
            [
                Column("Word", self._word),
                Column("Weight", self._weight, "number"),
                Column("Contrib.", self._effect, "number"),
                Column("", self._effect_bar, "bar"),
            ],
            id="words",
            title="Words",
        )
        self.neighbors = DocumentTable(
            workspace,
            [
                Column("Sim.", lambda at: f"{self._neighbors[at].similarity:.2f}", "number"),
                Column("Shared words", self._shared_words, needs=120),
            ],
            id="neighbors",
            title="Nearest training documents",
        )
        self.sources = SourcesTable(workspace)
        self.sources.display = False
        self._upper = Horizontal(self.text, self.probabilities, id="upper")

    def compose(self) -> ComposeResult:
        yield self._upper
        yield self.graph
        yield Horizontal(self.words, self.neighbors, self.sources, id="lower", classes="tables")
        yield self.caption

    def show_text(self, text: str, document: int | str) -> None:
        """Show what needs no model, for the document at a position or for a new text."""
        self._label = None if isinstance(document, str) else self._workspace.given(document)
        self._document, self._attribution, self._effects = document, None, {}
        self.workers.cancel_group(self, "graph")
        self.sources.show([])
        self._unshared, self.words.border_subtitle = set(), None
        self.text.show(text)
        self.graph.border_subtitle = None
        self.text.border_title = "Text" if text and not text.isspace() else "The text is empty"
        self.graph.say("Explaining…")
        self.caption.update(plain("Explaining…", MUTED))
        self._find_neighbors(document)

    def show_sources(self, sources: list[LabelSource]) -> None:
        """Show where a propagated label came from, in place of the neighbours."""
        self.sources.show_sources(sources)
        self.sources.display, self.neighbors.display = bool(sources), not sources
        if sources and self.screen.has_class("-short"):
            self.graph.border_subtitle = "z: where its label came from"

    def show_failure(self, error: BaseException) -> None:
        self.graph.say("There is no explanation to draw.")
        self.caption.update(plain(f"✗ {describe(error)}", BAD))

    def subject(self) -> Subject | None:
        word = self.words.current if self.words.has_focus else None
        return None if word is None else Subject(ignore=Ignore(word))

    def show_attribution(self, attribution: Attribution) -> None:
        self._attribution = attribution
        self.probabilities.show(attribution.ranked)
        self._explain(None if self._against is None else attribution.foil(self._label))

    def action_toggle_against(self) -> None:
        if self._attribution:
            self._explain(self._attribution.foil(self._label) if self._against is None else None)

    def action_toggle_order(self) -> None:
        self._by_weight = not self._by_weight
        self._list_words()

    @on(Table.HeaderClicked)
    def _sort_words(self, event: Table.HeaderClicked) -> None:
        if event.title == ("Contrib." if self._by_weight else "Weight"):
            self.action_toggle_order()

    @on(Table.Selected, "#probabilities")
    def _explain_against_row(self, event: Table.Selected) -> None:
        if self._attribution:
            self._explain(None if event.item == self._attribution.ranked[0] else event.item[0])

    @on(Table.Selected, "#words")
    def _open_row(self, event: Table.Selected) -> None:
        self.post_message(ShowWord(self._workspace, event.item))

    @on(HighlightedText.WordClicked)
    def _open_clicked(self, event: HighlightedText.WordClicked) -> None:
        self.post_message(ShowWord(self._workspace, event.word))

    @on(Table.Highlighted, "#words")
    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _point_at_word(self) -> None:
        self.text.point_at(self.words.current if self.words.has_focus else None)

    def on_neighborhood_view_word_highlighted(
        self, event: NeighborhoodView.WordHighlighted
    ) -> None:
        self.text.point_at(event.word)

    @on(events.Resize)
    @on(HighlightedText.Wrapped)
    def _make_room(self) -> None:
        """Give the text the rows that it needs, if the graph and the tables can spare them."""
        is_short = self.screen.has_class("-short")
        spare = self.size.height - (_ROWS_BELOW_IF_SHORT if is_short else _ROWS_BELOW)
        classes = min(len(self._workspace.corpus.label_names), _CLASSES_SHOWN[is_short])
        needed = max(self.text.virtual_size.height, 1 + classes) + _BORDER_ROWS
        self._upper.styles.height = max(_LEAST_ROWS, min(needed, spare))

    def _explain(self, against: str | None) -> None:
        assert self._attribution is not None
        self._against = against
        explanation = self._attribution.contrast(against)
        self._effects = dict(explanation.top_words())
        self._strongest = max(map(abs, self._effects.values()), default=0) or 1
        self.text.shade(self._effects)
        self.text.border_title = plain(explanation.question)
        self.text.border_subtitle = _LEGEND
        self.caption.update(plain(explanation.caption, MUTED))
        self._list_words()
        self._draw_graph(explanation)

    @work(exclusive=True, group="graph")
    async def _draw_graph(self, explanation: Explanation) -> None:
        workspace = self._workspace
        neighborhood = await workspace.compute(workspace.neighborhood, self._document, explanation)
        label = None if self._label is None else shown(self._label)
        self.graph.show(
            neighborhood, "Neighbourhood: words by contribution", label, explanation.label
        )
        self._unshared = set(neighborhood.unshared)
        self.words.border_subtitle = "* in no other training text" if self._unshared else None
        self.words.refresh()

    @work(exclusive=True, group="neighbors")
    async def _find_neighbors(self, document: int | str) -> None:
        workspace = self._workspace
        self._weights = await workspace.compute(workspace.edge_weights, document)
        found = await workspace.compute(workspace.neighbors, document)
        self._neighbors = {workspace.run.positions[each.id]: each for each in found}
        self.neighbors.show(list(self._neighbors), "None shares a word with it.")
        self._list_words()

    def _class_name(self, row: tuple[str, float]) -> str:
        return f"{row[0]} ✓" if row[0] in names_in(self._label) else row[0]

    def _shared_words(self, position: int) -> str:
        return " ".join(self._neighbors[position].shared_words[:4])

    def _list_words(self) -> None:
        by_weight = self._by_weight or self._attribution is None
        self.words.border_title = f"Words by {'edge weight' if by_weight else 'contribution'}"
        self.words.show(list(self._weights if by_weight else self._effects), "No known word.")

    def _word(self, word: str) -> Toned:
        return Toned(f"{word}*", "muted") if word in self._unshared else Toned(word, "plain")

    def _weight(self, word: str) -> str:
        """The weight of its edge, unless that leads to no other document."""
        return "" if word in self._unshared else f"{self._weights.get(word, 0):.1f}"

    def _tone(self, word: str) -> Tone:
        return "for" if self._effects.get(word, 0) >= 0 else "against"

    def _effect(self, word: str) -> Toned:
        text = f"{self._effects[word]:+.2f}" if word in self._effects else ""
        return Toned(text, self._tone(word))

    def _effect_bar(self, word: str) -> Bar:
        return Bar(abs(self._effects.get(word, 0)) / self._strongest, self._tone(word))
