"""A screen about one open run. On any of them, the document at hand can be marked."""

from collections.abc import Iterable

from textual import events, on
from textual.binding import Binding

from textgraph_tui.analysis.explain import ranked
from textgraph_tui.labels.names import names_in
from textgraph_tui.runs.marks import Mark, summary_of
from textgraph_tui.tui.faults import tell, telling_faults
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.screens.dialogs import LabelPicker
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import one_line


class RunPage(Page):
    BINDINGS = [
        Binding("l", "relabel", "Label", tooltip="Give the document another label"),
        Binding("x", "exclude", "Exclude", tooltip="Leave the document out, or take it back in"),
        Binding("u", "undo", "Undo", tooltip="Take back the last mark"),
        Binding("o", "app.overview", show=False, tooltip="Return to the run's overview"),
    ]

    def __init__(self, workspace: Workspace, *trail: str) -> None:
        super().__init__(workspace.run.name, *trail)
        self.workspace = workspace

    def document_at_hand(self) -> int | None:
        table = self.focused
        return table.current if isinstance(table, DocumentTable) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("relabel", "exclude"):
            return self.document_at_hand() is not None
        return action != "undo" or self.workspace.marks.can_undo

    def action_relabel(self) -> None:
        if (position := self.document_at_hand()) is None:
            return
        run, marks = self.workspace.run, self.workspace.marks.current
        likelihoods: dict[str, float | None] = dict(
            ranked(run.corpus.label_names, run.probabilities[position])
        )
        marked = (name for mark in marks.values() for name in names_in(mark.label))
        for label in (*run.corpus.label_names, *marked):
            likelihoods.setdefault(label, None)
        identifier, held = run.corpus.ids[position], None
        if run.record.multi_label:
            now = marks.get(identifier, Mark(identifier)).label
            held = set(names_in(self.workspace.review.given(position) if now is None else now))

        def relabel(name: str | None) -> None:
            if name is not None:
                self.relabel(position, (held or set()) ^ {name})

        self.app.push_screen(LabelPicker(identifier, likelihoods, held), relabel)

    def relabel(self, position: int, names: Iterable[str]) -> None:
        """Its own label clears the document's mark."""
        review = self.workspace.review
        label = review.corpus.as_label(names)
        is_its_own = label == review.given(position)
        self._add(Mark(review.corpus.ids[position], None if is_its_own else label))

    def action_exclude(self) -> None:
        if (position := self.document_at_hand()) is not None:
            identifier = self.workspace.run.corpus.ids[position]
            mark = self.workspace.marks.current.get(identifier)
            self._add(Mark(identifier, excluded=not (mark and mark.excluded)))

    def action_undo(self) -> None:
        with telling_faults(self):
            if undone := self.workspace.marks.undo():
                tell(self, one_line(f"Took back: {summary_of(undone)}"))
            self.show_marks()

    @on(events.ScreenResume)
    def _resumed(self) -> None:
        with telling_faults(self):
            self.workspace.marks.reload()
        self.show_marks()

    def show_marks(self) -> None:
        for table in self.query(DocumentTable):
            table.refresh()
        self.refresh_bindings()

    def _add(self, mark: Mark) -> None:
        with telling_faults(self):
            self.workspace.marks.add(mark)
            self.show_marks()
