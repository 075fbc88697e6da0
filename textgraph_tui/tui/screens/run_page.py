"""A screen about one open run. On any of them, what is under the cursor can be corrected."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from textual import events, on

from textgraph_tui.analysis.explain import ranked
from textgraph_tui.classification.labels import names_in
from textgraph_tui.runs.marks import CLEARED, EXCLUDED, Outcome
from textgraph_tui.tui.faults import tell, telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import Retrain
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.subject import HasSubject, Subject
from textgraph_tui.tui.widgets.dialogs import LabelPicker, PathPrompt
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.arrays import Indices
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
        """Each part comes from the nearest widget that has one, and else from the page."""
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
        positions = np.fromiter(self.subject().documents, np.int64)
        run, editor = self.workspace.run, self.workspace.editor
        mean = run.probabilities[positions].mean(axis=0)
        choices: dict[str, float | None] = {}
        for name, probability in ranked(run.corpus.label_names, mean):
            now = editor.marks.renames.get(name, name)
            choices[now] = (choices.get(now) or 0) + probability
        choices |= dict.fromkeys(name for name in editor.classes if name not in choices)
        # In a multi-label run, the answer is removed if every document has it, and else added.
        shared = None
        if run.record.multi_label:
            shared = frozenset.intersection(
                *(self._names(each[0]) for each in self._alike(positions))
            )

        def answered(own: int, name: str) -> frozenset[str]:
            if shared is None:
                return frozenset([name])
            return self._names(own) - {name} if name in shared else self._names(own) | {name}

        def relabel(name: str | None) -> None:
            if name is not None:
                self.relabel((each, answered(each[0], name)) for each in self._alike(positions))

        several = f"Label for {len(positions):,} documents" if len(positions) > 1 else None
        picker = LabelPicker(run.corpus.ids[positions[0]], choices, shared, question=several)
        self.app.push_screen(picker, relabel)

    def relabel(self, groups: Iterable[tuple[Sequence[int], frozenset[str]]]) -> None:
        """Give each group, of one label in the run, its names. That label clears their marks."""
        review, ids = self.workspace.review, defaultdict[Outcome, list[str]](list)
        as_label = cache(review.corpus.as_label)
        for positions, names in groups:
            label, given = as_label(names), review.given(positions[0])
            is_own = given is not None and label == self.workspace.marks.renamed(given)
            ids[CLEARED if is_own else Outcome(label)] += self._ids(positions)
        self._mark(ids)

    def action_exclude(self) -> None:
        ids, outcomes = self._ids(self.subject().documents), self.workspace.marks.outcomes
        were_excluded = all(outcomes.get(each) == EXCLUDED for each in ids)
        self._mark({CLEARED if were_excluded else EXCLUDED: ids})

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
            self.workspace.editor.ignore_word(ignored.text)
            self._confirm()

    def ask_for_pattern(self, start: str) -> None:
        def use(pattern: str) -> bool:
            self.workspace.editor.ignore_pattern(pattern)
            return True

        hint = "A regular expression. Its matches are removed from every text when you retrain."
        prompt = PathPrompt("Ignore a pattern", hint, start, use)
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

    def _ids(self, positions: Iterable[int]) -> list[str]:
        return list(map(self.workspace.run.corpus.ids.__getitem__, positions))

    def _alike(self, positions: Indices) -> list[list[int]]:
        """The documents in groups, within which an answer leads to the same mark."""
        review, outcomes = self.workspace.review, self.workspace.marks.outcomes
        keys = review.labels[positions].astype(np.int64)
        if review.run.record.multi_label and outcomes:  # the answer changes the marked labels
            numbers = {each: at for at, each in enumerate({None, *outcomes.values()})}
            marks = [numbers[outcomes.get(each)] for each in self._ids(positions.tolist())]
            keys = keys * len(numbers) + marks
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order])) + 1
        return [each.tolist() for each in np.split(positions[order], starts)]

    def _names(self, position: int) -> frozenset[str]:
        review = self.workspace.review
        identifier, given = review.corpus.ids[position], review.given(position)
        return frozenset(names_in(self.workspace.editor.label_of(identifier, given)))

    def _mark(self, ids: Mapping[Outcome, Sequence[str]]) -> None:
        with telling_faults(self):
            self.workspace.editor.mark(ids)
            for table in self.query(DocumentTable):
                table.selected = set()
            if sum(map(len, ids.values())) > 1:
                self._confirm()
            else:
                self.show_marks()

    def _confirm(self) -> None:
        done = one_line(str(self.workspace.marks.steps[-1]), 160)
        tell(self, f"Saved: {done}. R retrains, and u undoes.")
        self.show_marks()
