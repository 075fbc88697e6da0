"""A list's preview pane: the document under the cursor, its evidence and its neighbours."""

import asyncio
from collections.abc import Mapping

from rich.cells import cell_len
from textual import on, work
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content, Span
from textual.geometry import Size
from textual.widget import Widget

from textgraph_tui.analysis.explain import Explanation
from textgraph_tui.analysis.neighborhood import Neighbor
from textgraph_tui.analysis.scored_run import ScoredDocument
from textgraph_tui.errors import describe
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.text import BAD, GOOD, MUTED, clipped, elided, fitted, lines, name, plain
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.widgets.highlighted_text import LINED_FROM, SHADED_FROM
from textgraph_tui.tui.widgets.neighborhood_view import NeighborhoodView
from textgraph_tui.tui.widgets.table import Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import one_line, percent

_SECONDS_AT_REST = 0.05  # so that scrolling past a document does not explain it
_CHARACTERS_SHOWN = 3000
_WORDS_SHOWN = 8
_CELL_LENGTH = 120
_ROWS_WITH_HEADINGS = 12
_NEIGHBORS_SHOWN = 5
_ROWS_BESIDE_TEXT = 7 + _NEIGHBORS_SHOWN  # the prediction, the columns, the words and the headings


def prediction_line(document: ScoredDocument) -> Content:
    if document.label is None:
        line = plain("Predicted ")
    elif document.is_mistake:
        line = plain("✗ ", BAD) + name(document.label, "bold") + " predicted as "
    else:
        line = plain("✓ ", GOOD)
    return line + name(document.predicted, "bold") + f" ({percent(document.probability)})"


def columns_line(columns: Mapping[str, str]) -> Content:
    return Content("  ").join(
        name(f"{column}:", MUTED) + " " + plain(one_line(cell, _CELL_LENGTH))
        for column, cell in columns.items()
    )


class _Summary(Widget):
    """A document's text, strongest words and neighbours, in whatever height there is."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(classes="panel")
        self._workspace = workspace
        self.position: int | None = None
        self.explanation: Explanation | None = None
        self.neighbors: list[Neighbor] = []
        self.failure = ""

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if self.position is None or not width:
            return 0
        return _ROWS_BESIDE_TEXT + len(self._text().wrap(width))

    def render(self) -> Content:
        width, height = self.size
        if self.position is None or not width:
            return Content()
        is_tall = height >= _ROWS_WITH_HEADINGS
        line = prediction_line(self._workspace.document(self.position))
        head = line.wrap(width)[: 1 + is_tall]
        evidence = [self._evidence().truncate(width, ellipsis=True)]
        if is_tall:
            if columns := self._workspace.columns_of(self.position):
                head.append(columns_line(columns).truncate(width, ellipsis=True))
            question = self.explanation.question if self.explanation else ""
            title = plain("Nearest training documents", "bold")
            evidence = [
                Content(),
                plain(clipped(question, width), "bold"),
                *evidence,
                Content(),
                title,
            ]
        spare = height - len(head) - len(evidence)
        text = self._text().wrap(width)[: max(1, spare - min(spare // 3, _NEIGHBORS_SHOWN))]
        neighbors = [
            self._neighbor(each, width) for each in self.neighbors[: max(0, spare - len(text))]
        ]
        return lines([*head, *text, *evidence, *neighbors])

    def _text(self) -> Content:
        assert self.position is not None
        text = one_line(self._workspace.text_or_cause(self.position), _CHARACTERS_SHOWN)
        styles = _word_styles(self.explanation.words if self.explanation else {})
        spans = self._workspace.corpus.vocabulary.tokenizer.spans(text)
        return Content(
            text,
            [Span(start, end, styles[token]) for token, start, end in spans if token in styles],
        )

    def _evidence(self) -> Content:
        if self.explanation is None:
            return plain(self.failure or "Explaining…", BAD if self.failure else MUTED)
        return Content("  ").join(
            name(word) + plain(f" {value:+.2f}", "$text-primary" if value >= 0 else "$text-accent")
            for word, value in self.explanation.top_words(_WORDS_SHOWN)
        )

    def _neighbor(self, neighbor: Neighbor, width: int) -> Content:
        text = self._workspace.text_or_cause(self._workspace.run.positions[neighbor.id])
        longest = max(cell_len(one_line(each.label)) for each in self.neighbors)
        room = min(longest, width // 3)
        label = fitted(elided(one_line(neighbor.label), room), room)
        line = plain(f"{neighbor.similarity:.2f} {label}  ", MUTED) + plain(one_line(text))
        return line.truncate(width, ellipsis=True)


def _word_styles(contributions: Mapping[str, float]) -> dict[str, str]:
    largest = max(map(abs, contributions.values()), default=0) or 1
    styles = {}
    for word, value in contributions.items():
        if (strength := abs(value) / largest) >= SHADED_FROM:
            line, ink = ("underline", "$primary") if value > 0 else ("strike", "$accent")
            styles[word] = f"{line * (strength >= LINED_FROM)} on {ink} {12 + 50 * strength:.0f}%"
    return styles


class DocumentBrowser(Container):
    """A table of documents, with the preview beside it or, on a narrow terminal, under it."""

    def __init__(self, table: DocumentTable) -> None:
        super().__init__(classes="pair")
        self.table, self._workspace = table, table.workspace
        self._summary = _Summary(table.workspace)
        self._graph = NeighborhoodView(table.workspace)
        self._graph.can_focus = False
        self._preview = Vertical(self._summary, self._graph, classes="preview")
        self._preview.display = False

    def compose(self) -> ComposeResult:
        yield self.table
        yield self._preview

    @on(Table.Highlighted)
    @on(Table.Emptied)
    def _follow_cursor(self) -> None:
        summary, position = self._summary, self.table.current
        self._preview.display = position is not None
        if position is not None and position != summary.position:
            summary.position, summary.explanation, summary.neighbors = position, None, []
            document, summary.failure = self._workspace.document(position), ""
            summary.border_title = name(f"{document.id} · {document.split}")
            summary.refresh(layout=True)
            self._graph.say("")
            self._explain(position)

    @work(exclusive=True)
    async def _explain(self, position: int) -> None:
        await asyncio.sleep(_SECONDS_AT_REST)
        workspace, summary = self._workspace, self._summary
        try:
            summary.neighbors = await workspace.compute(workspace.neighbors, position)
            summary.refresh()
            attribution = await workspace.attribute(position)
            summary.explanation = explanation = await workspace.compute(attribution.explain)
            summary.refresh()
            drawn = await workspace.compute(workspace.neighborhood, position, explanation)
            self._graph.show(
                drawn, "Neighbourhood", workspace.label_of(position), explanation.label
            )
        except EXPECTED as error:
            summary.failure = f"✗ {describe(error)}"
            summary.refresh()
