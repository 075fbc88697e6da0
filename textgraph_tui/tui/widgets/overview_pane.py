"""A run's score, and the findings that say where to look first."""

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Container, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from textgraph_tui.analysis.classes import ClassScore
from textgraph_tui.analysis.findings import (
    Cost,
    Finding,
    findings,
    ranked,
    suspect_labels,
    warnings,
)
from textgraph_tui.analysis.query import Query
from textgraph_tui.errors import describe
from textgraph_tui.runs.edits import Ignore
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.navigation import ListDocuments, ShowClass
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.text import BAD, MUTED, WARNING, lines, name, plain
from textgraph_tui.tui.widgets.class_panes import class_columns
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, one_line, percent

_SLOW = Cost.SECONDS, Cost.CROSS_VALIDATION
_EXAMPLES = 24
_EXAMPLE_LENGTH = 400
_SIDE_BY_SIDE_FROM = 170  # cells


class OverviewPane(Vertical, HasSubject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._searches = len(_SLOW)
        self._found: list[Finding] = []
        self._evidence = Static()
        self.table: Table[Finding] = Table(
            [
                Column("Finding", _kind, "fixed"),
                Column(
                    "Docs",
                    lambda each: f"{len(each.documents):,}" if each.documents else "",
                    "number",
                ),
                Column("Worth", lambda each: percent(each.worth) if each.worth else "", "number"),
                Column("", lambda each: each.summary, "rest"),
            ],
            id="findings",
            title="Where to look",
        )
        self.weakest: Table[ClassScore] = Table(
            class_columns(), id="weakest", title="Classes, the lowest F1 first"
        )

    def compose(self) -> ComposeResult:
        headline, *details = self._workspace.score_lines()
        yield Static(
            lines([plain(headline, "bold"), *(plain(each, MUTED) for each in details)]), id="scores"
        )
        if doubts := self._workspace.run.record.score_warnings:
            yield Static(plain(one_line(f"! {doubts[0]}"), WARNING), id="warning")
        evidence = VerticalScroll(self._evidence, classes="panel", id="evidence", can_focus=False)
        evidence.border_title = "Evidence"
        yield Container(self.table, self.weakest, id="lists")
        yield evidence

    def on_resize(self) -> None:
        self.set_class(self.size.width >= _SIDE_BY_SIDE_FROM, "-side-by-side")

    def on_mount(self) -> None:
        report = self._workspace.class_report()
        self.weakest.show(sorted(report.classes, key=lambda score: score.f1))
        errors = f"{counted(report.mistakes, 'error')} in {report.documents:,} {report.split}"
        self.table.border_title = f"Where to look: {errors} documents"
        self._add(findings(self._workspace, [Cost.INSTANT]))
        for cost in _SLOW:
            self.call_after_refresh(self._search, cost)

    def subject(self) -> Subject | None:
        if self.weakest.has_focus and (score := self.weakest.current):
            return Subject(classes=[score.label])
        return _subject(finding) if (finding := self.table.current) else None

    @work
    async def _search(self, cost: Cost) -> None:
        try:
            found = await self._workspace.find_findings(cost)
        except EXPECTED as error:
            found = [Finding(warnings.KIND.name, describe(error), "")]
        self._searches -= 1
        self._add([each for each in found if each not in self._found])

    def _add(self, found: list[Finding]) -> None:
        """List more findings. Once it has been moved, the cursor stays on its finding."""
        self.table.border_subtitle = "still looking…" if self._searches else ""
        if found or not self.table.items:
            current = self.table.current if self.table.cursor else None
            self._found += found
            every = _with_warnings_folded(ranked(self._found))
            placeholder = "Looking…" if self._searches else "Nothing stands out."
            self.table.show(
                every, placeholder, cursor=every.index(current) if current in every else 0
            )

    @on(Table.Highlighted, "#findings")
    def _show_evidence(self, event: Table.Highlighted) -> None:
        finding, workspace = event.item, self._workspace
        parts = [plain(finding.advice or finding.summary)]
        if self.screen.has_class("-tall"):
            parts.append(Content())
        for identifier in finding.documents[:_EXAMPLES]:
            position = workspace.run.positions[identifier]
            document = workspace.document(position)
            text = one_line(workspace.excerpt(position, _subject(finding).ignore), _EXAMPLE_LENGTH)
            labels = name(document.label or "unlabelled", MUTED)
            if document.is_mistake:
                predicted = plain(" predicted as ", MUTED) + name(document.predicted, MUTED)
                labels = plain("✗ ", BAD) + labels + predicted
            parts += [labels, plain(text)]
        self._evidence.update(lines(parts))
        self.refresh_bindings()

    @on(Table.Selected, "#findings")
    async def _open_evidence(self, event: Table.Selected) -> None:
        finding, workspace = event.item, self._workspace
        if finding.kind == suspect_labels.KIND.name:
            await self.app.run_action("tab('suspects')", self.screen)
        elif finding.documents:
            positions = workspace.positions(finding.documents)
            title = finding.summary if finding.classes else finding.kind.capitalize()
            self.post_message(
                ListDocuments(workspace, Query(), title, positions, _subject(finding))
            )

    @on(Table.Selected, "#weakest")
    def _open_class(self, event: Table.Selected) -> None:
        self.post_message(ShowClass(self._workspace, event.item.label))


def _with_warnings_folded(found: list[Finding]) -> list[Finding]:
    """Replace several warnings with one last row, whose evidence has them all."""
    texts = [each.summary for each in found if each.kind == warnings.KIND.name]
    if len(texts) < 2:
        return found
    summary = f"{len(texts)} in all. {texts[0]}"
    folded = Finding(warnings.KIND.name, summary, "\n".join(f"! {text}" for text in texts))
    return [*(each for each in found if each.kind != warnings.KIND.name), folded]


def _kind(finding: Finding) -> Toned:
    if finding.kind == warnings.KIND.name:
        return Toned("! Warning", "against")
    return Toned(finding.kind.capitalize(), "for")


def _subject(finding: Finding) -> Subject:
    pattern = None if finding.pattern is None else Ignore(finding.pattern, is_pattern=True)
    return Subject(classes=finding.classes, ignore=pattern)
