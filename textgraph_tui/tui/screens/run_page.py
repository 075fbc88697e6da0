"""A screen about one open run. On any of them, what is under the cursor can be corrected."""

from collections.abc import Callable, Collection

from textual import events, on

from textgraph_tui.tui.faults import tell, telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import Retrain
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.widgets.dialogs import LabelPicker, Prompt
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted, one_line, quoted


class RunPage(Page):
    BINDINGS = [
        bind("Retrain", "retrain", "Train again with the corrections, and compare"),
        bind("Undo", "undo", "Undo the last correction"),
        bind("Label", "relabel", "Give the document, or the selection, another label"),
        bind("Merge", "merge", "Merge the class into another, or rename it"),
        bind("Ignore", "ignore", "Remove the word or the pattern from every text"),
        bind("Exclude", "exclude", "Leave the documents out, or take them back in", show=False),
        bind("Overview", "app.overview", "Return to the run's overview", show=False),
    ]

    def __init__(self, workspace: Workspace, *trail: str) -> None:
        super().__init__(workspace.run.name, *trail)
        self.workspace = workspace

    def subject(self) -> Subject:
        """Find what the correcting keys act on: each part from the nearest widget that has one."""
        nodes = self.focused.ancestors_with_self if self.focused else []
        offered = [node.subject() for node in nodes if isinstance(node, HasSubject)]
        subjects = [*filter(None, offered), self.own_subject()]
        return Subject(
            next((each.documents for each in subjects if each.documents), ()),
            next((each.classes for each in subjects if each.classes), ()),
            next((each.ignore for each in subjects if each.ignore), None),
        )

    def own_subject(self) -> Subject:
        return Subject()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("relabel", "exclude"):
            return bool(self.subject().documents)
        if action == "merge":
            return bool(self.subject().classes)
        if action == "ignore":
            return self.subject().ignore is not None
        return action not in ("undo", "retrain") or bool(self.workspace.marks.steps)

    def action_relabel(self) -> None:
        positions, editor = list(self.subject().documents), self.workspace.editor

        def relabel(name: str | None) -> None:
            if name is not None:
                self.mark(lambda each: editor.choose_label(each, name), positions)

        picker = LabelPicker(
            self.workspace.corpus.ids[positions[0]],
            editor.label_choices(positions),
            editor.shared_labels(positions),
            question=f"Label for {len(positions):,} documents" if len(positions) > 1 else None,
        )
        self.app.push_screen(picker, relabel)

    def action_exclude(self) -> None:
        self.mark(self.workspace.editor.toggle_exclusion, self.subject().documents)

    def mark(self, edit: Callable[[Collection[int]], None], positions: Collection[int]) -> None:
        """Make one of the editor's changes to these documents, and show it."""
        with telling_faults(self):
            edit(positions)
            for table in self.query(DocumentTable):
                table.selected = set()
            if len(positions) > 1:
                self._confirm()
            else:
                self.show_marks()

    def action_merge(self) -> None:
        editor = self.workspace.editor
        source, *likely = (editor.marks.renames.get(each, each) for each in self.subject().classes)
        targets = dict.fromkeys(name for name in (*likely, *editor.classes) if name != source)

        def merge(target: str | None) -> None:
            if target is not None:
                with telling_faults(self):
                    editor.merge([source], target)
                    self._confirm()

        question = f"Merge {quoted(source)} into, or rename it"
        self.app.push_screen(LabelPicker(source, targets, question=question), merge)

    def action_ignore(self) -> None:
        ignored = self.subject().ignore
        if ignored is None or ignored.is_pattern:
            self.ask_for_pattern(ignored.text if ignored else "")
            return
        with telling_faults(self):
            self.workspace.editor.ignore(ignored.text, is_pattern=False)
            self._confirm()

    def ask_for_pattern(self, start: str) -> None:
        def use(pattern: str) -> bool:
            self.workspace.editor.ignore(pattern, is_pattern=True)
            return True

        hint = "A regular expression. Its matches are removed from every text when you retrain."
        prompt = Prompt("Ignore a pattern", hint, start, use)
        self.app.push_screen(prompt, lambda done: self._confirm() if done else None)

    def action_undo(self) -> None:
        with telling_faults(self):
            if undone := self.workspace.marks.undo():
                tell(self, one_line(f"Undid: {undone}"))
            self.show_marks()

    def action_retrain(self) -> None:
        self.post_message(Retrain(self.workspace))

    @on(events.ScreenResume)
    def _resumed(self) -> None:
        with telling_faults(self):
            self.workspace.marks.reload()
        self.show_marks()

    def show_marks(self) -> None:
        steps = len(self.workspace.marks.steps)
        self.set_status(f"✎ {counted(steps, 'correction')}" if steps else "")
        for table in self.query(DocumentTable):
            table.refresh()
        self.refresh_bindings()

    def _confirm(self) -> None:
        done = one_line(str(self.workspace.marks.steps[-1]), 160)
        tell(self, f"Saved: {done}. R retrains, and u undoes.")
        self.show_marks()


class GraphPage(RunPage):
    """A page with a drawn neighbourhood, and tables that take its place on a short terminal."""

    AUTO_FOCUS = "NeighborhoodView"
    BINDINGS = [bind("Layout", "toggle_layout", "Show the text and the tables, or the graph")]

    def action_toggle_layout(self) -> None:
        self.toggle_class("-tables")
        wanted = (
            "HighlightedText, .tables Table" if self.has_class("-tables") else "NeighborhoodView"
        )
        self.set_focus(self.query(wanted).first())
