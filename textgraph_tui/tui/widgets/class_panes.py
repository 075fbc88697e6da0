"""How each class fares, and which are taken for which."""

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical
from textual.widgets import Static

from textgraph_tui.analysis.classes import ClassReport, ClassScore, Confusion, class_report
from textgraph_tui.analysis.query import Query
from textgraph_tui.tui.navigation import ListDocuments
from textgraph_tui.tui.text import MUTED, plain
from textgraph_tui.tui.widgets.matrix import ConfusionMatrix
from textgraph_tui.tui.widgets.table import Bar, Column, Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, percent

_ORDERS = {
    "Documents": lambda score: -score.documents,
    "F1": lambda score: score.f1,
    "Mistakes": lambda score: -score.mistakes,
    "Precision": lambda score: score.precision,
    "Recall": lambda score: score.recall,
    "Class": lambda score: score.label,
}


class _SplitPane(Vertical):
    BINDINGS = [Binding("v", "next_split", "Split", tooltip="Show the next split")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._report = class_report(workspace.review)
        self._summary = Static(classes="summary")

    def on_mount(self) -> None:
        self._show(self._report)

    def action_next_split(self) -> None:
        splits = self._workspace.review.scored_splits
        following = splits[(splits.index(self._report.split) + 1) % len(splits)]
        self._report = class_report(self._workspace.review, following)
        self._show(self._report)

    def _show(self, report: ClassReport) -> None:
        raise NotImplementedError

    def _summarise(self, detail: str) -> None:
        report = self._report
        mistakes = counted(report.mistakes, "mistake")
        documents = counted(report.documents, f"{report.split} document")
        self._summary.update(
            plain(f"{mistakes} in {documents}", "bold") + plain(f"  {detail}", MUTED)
        )

    def _list(self, query: Query) -> None:
        self.post_message(ListDocuments(self._workspace, query))


class ClassesPane(_SplitPane):
    BINDINGS = [Binding("s", "next_order", "Sort", tooltip="Sort by the next score, worst first")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._order = "Documents"
        self.table: Table[ClassScore] = Table(
            [
                Column("Class", lambda score: score.label),
                Column("Documents", lambda score: f"{score.documents:,}", "number"),
                Column("Mistakes", lambda score: f"{score.mistakes:,}", "number"),
                Column("Precision", lambda score: percent(score.precision), "number"),
                Column("Recall", lambda score: percent(score.recall), "number"),
                Column("F1", lambda score: percent(score.f1), "number"),
                Column("", lambda score: Bar(score.f1), "bar"),
            ]
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self.table

    def action_next_order(self) -> None:
        orders = list(_ORDERS)
        self._order = orders[(orders.index(self._order) + 1) % len(orders)]
        self._show(self._report)

    @on(Table.HeaderClicked)
    def _sort_by_column(self, event: Table.HeaderClicked) -> None:
        self._order = event.title or "F1"
        self._show(self._report)

    @on(Table.Selected)
    def _list_class(self, event: Table.Selected) -> None:
        score, split = event.item, self._report.split
        if not score.documents:
            self._list(Query(split=split, predicted=score.label))
        else:
            self._list(
                Query(split=split, label=score.label, outcome="wrong" if score.mistakes else None)
            )

    def _show(self, report: ClassReport) -> None:
        self._summarise(f"by {self._order.lower()}")
        self.table.show(sorted(report.classes, key=_ORDERS[self._order]))


class ConfusionsPane(_SplitPane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.matrix = ConfusionMatrix()
        self.table: Table[Confusion] = Table(
            [
                Column("Label", lambda cell: cell.label),
                Column("Taken for", lambda cell: cell.predicted),
                Column("Docs", lambda cell: f"{cell.documents:,}", "number"),
                Column("Of label", lambda cell: percent(cell.share), "number"),
            ],
            id="ranked",
            title="Commonest confusions",
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield Container(self.matrix, self.table, classes="pair")

    @on(Table.Highlighted)
    def _point_at_cell(self, event: Table.Highlighted) -> None:
        self.matrix.go_to(event.item)

    @on(Table.Selected)
    def _list_row(self, event: Table.Selected) -> None:
        self._list_cell(event.item)

    def on_confusion_matrix_selected(self, event: ConfusionMatrix.Selected) -> None:
        self._list_cell(event.cell)

    def _list_cell(self, cell: Confusion) -> None:
        split = self._report.split
        self._list(
            Query(
                split=split,
                label=cell.label,
                predicted=cell.predicted,
                sort="confidence",
                descending=True,
            )
        )

    def _show(self, report: ClassReport) -> None:
        self._summarise(f"{counted(len(report.confusions), 'kind')} of confusion")
        self.matrix.show(report)
        self.table.show(report.confusions, "There are no mistakes.")
