"""How each class fares, and which are confused with which."""

from itertools import compress, count

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widgets import Static

from textgraph_tui.analysis.classes import ClassReport, ClassScore, ConfusedPair
from textgraph_tui.analysis.query import Query
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import ListDocuments, ShowClass
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.text import summary
from textgraph_tui.tui.widgets.document_table import DocumentsBelow
from textgraph_tui.tui.widgets.matrix import ConfusionMatrix
from textgraph_tui.tui.widgets.table import Bar, Column, Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, percent

_ORDERS = {
    "F1": lambda score: score.f1,
    "Support": lambda score: -score.documents,
    "Errors": lambda score: -score.mistakes,
    "Precision": lambda score: score.precision,
    "Recall": lambda score: score.recall,
    "Class": lambda score: score.label,
}


def class_columns() -> list[Column[ClassScore]]:
    return [
        Column("Class", lambda score: score.label, "label"),
        Column("Support", lambda score: f"{score.documents:,}", "number"),
        Column("Errors", lambda score: f"{score.mistakes:,}", "number"),
        Column("Precision", lambda score: percent(score.precision), "number"),
        Column("Recall", lambda score: percent(score.recall), "number"),
        Column("F1", lambda score: percent(score.f1), "number"),
        Column("", lambda score: Bar(score.f1), "bar"),
    ]


def errors_of_pair(workspace: Workspace, split: str, first: str, second: str) -> ListDocuments:
    """The request to list the errors between two classes, in both directions."""
    positions = workspace.search.errors_between(split, first, second)
    names = workspace.corpus.label_names
    subject = Subject(classes=[each for each in (first, second) if each in names])
    return ListDocuments(workspace, Query(), f"{first} ↔ {second}", positions, subject)


class _SplitPane(Vertical, HasSubject):
    BINDINGS = [
        bind("Split", "next_split", "Show the next split"),
        bind("Zoom out", "step_level(-1)", "Fold the classes into their parents"),
        bind("Zoom in", "step_level(1)", "Unfold the parents"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._report = workspace.class_report()
        self._level = self._depth = workspace.hierarchy.depth if workspace.hierarchy else 1
        self._summary = Static(classes="summary")
        self._errors = DocumentsBelow(workspace)

    def on_mount(self) -> None:
        self._show(self._report)

    def action_next_split(self) -> None:
        splits = self._workspace.scored_splits
        following = splits[(splits.index(self._report.split) + 1) % len(splits)]
        self._load(following)

    def action_step_level(self, step: int) -> None:
        self._level += step
        self._load(self._report.split)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "step_level":
            return self._level != (self._depth if parameters == (1,) else 1)
        return True

    def _load(self, split: str) -> None:
        level = self._level if self._level < self._depth else None
        self._report = self._workspace.class_report(split, level)
        self._show(self._report)

    def _subject_of(self, *names: str) -> Subject | None:
        """A parent is no class that could be merged."""
        are_classes = set(names) <= set(self._workspace.corpus.label_names)
        return Subject(classes=list(names)) if are_classes else None

    def _show(self, report: ClassReport) -> None:
        raise NotImplementedError

    def _summarise(self, detail: str) -> None:
        report = self._report
        mistakes = counted(report.mistakes, "error")
        documents = counted(report.documents, f"{report.split} document")
        if self._depth > 1:
            detail = f"level {self._level} of {self._depth} (- and +) · {detail}"
        self._summary.update(summary(f"{mistakes} in {documents}", detail))


class ClassesPane(_SplitPane):
    BINDINGS = [bind("Sort", "next_order", "Sort by the next score, worst first")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._order = "F1"
        self.table: Table[ClassScore] = Table(class_columns())

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self.table.add_class("above-documents")
        yield self._errors

    def action_next_order(self) -> None:
        orders = list(_ORDERS)
        self._order = orders[(orders.index(self._order) + 1) % len(orders)]
        self._show(self._report)

    @on(Table.Highlighted)
    def _list_errors(self, event: Table.Highlighted) -> None:
        label, split = event.item.label, self._report.split
        query = Query(split=split, label=label, outcome="wrong", sort="confidence", descending=True)
        self._errors.show_titled(f"Errors in {label}", self._workspace.search.find(query).tolist())

    @on(Table.HeaderClicked)
    def _sort_by_column(self, event: Table.HeaderClicked) -> None:
        self._order = event.title or "F1"
        self._show(self._report)

    @on(Table.Selected)
    def _open_class(self, event: Table.Selected) -> None:
        label, tree = event.item.label, self._workspace.hierarchy
        if tree and self._level < self._depth and not self._subject_of(label):
            self.action_step_level(1)
            children = (tree.is_within(each.label, label) for each in self.table.items)
            self.table.cursor = next(compress(count(), children), 0)
        else:
            self.post_message(ShowClass(self._workspace, label))

    def subject(self) -> Subject | None:
        return self._subject_of(score.label) if (score := self.table.current) else None

    def _show(self, report: ClassReport) -> None:
        self._summarise(f"sorted by {self._order}")
        self.table.show(sorted(report.classes, key=_ORDERS[self._order]))


class ConfusionsPane(_SplitPane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.matrix = ConfusionMatrix()
        self.table: Table[ConfusedPair] = Table(
            [
                Column("Class A", lambda pair: pair.first, "label"),
                Column("Class B", lambda pair: pair.second, "label"),
                Column("Errors", lambda pair: f"{pair.errors:,}", "number"),
                Column("A→B", lambda pair: f"{pair.first_as_second:,}", "number"),
                Column("B→A", lambda pair: f"{pair.second_as_first:,}", "number"),
                Column("Rate", lambda pair: percent(pair.share), "number"),
            ],
            id="ranked",
            title="Confused pairs",
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield Container(self.table, self.matrix, classes="pair above-documents")
        yield self._errors

    def subject(self) -> Subject | None:
        if self.matrix.has_focus and (cell := self.matrix.current):
            return self._subject_of(cell.label, cell.predicted)
        return self._subject_of(pair.first, pair.second) if (pair := self.table.current) else None

    @on(Table.Highlighted)
    def _point_at_cell(self, event: Table.Highlighted) -> None:
        pair = event.item
        self.matrix.go_to(pair.first, pair.second)
        errors = self._workspace.search.errors_between(self._report.split, pair.first, pair.second)
        self._errors.show_titled(str(pair), errors)

    @on(Table.Selected)
    def _list_pair(self, event: Table.Selected) -> None:
        pair, split = event.item, self._report.split
        self.post_message(errors_of_pair(self._workspace, split, pair.first, pair.second))

    def on_confusion_matrix_selected(self, event: ConfusionMatrix.Selected) -> None:
        query = Query(
            split=self._report.split,
            label=event.cell.label,
            predicted=event.cell.predicted,
            sort="confidence",
            descending=True,
        )
        self.post_message(ListDocuments(self._workspace, query))

    def _show(self, report: ClassReport) -> None:
        pairs = report.pairs
        self._summarise(counted(len(pairs), "confused pair"))
        self.matrix.display = bool(report.classes)
        self.matrix.show(report)
        self.table.show(pairs, "No class is predicted as another.")
