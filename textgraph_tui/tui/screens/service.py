"""Putting a run into service: its operating point, evaluation on new data, and the model file."""

import shlex
from pathlib import Path

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from textgraph_tui.analysis.class_coverage import class_coverage, classes_by_rarity, given_documents
from textgraph_tui.analysis.coverage import coverage_curve
from textgraph_tui.analysis.drift import Drift
from textgraph_tui.analysis.query import Query
from textgraph_tui.deployment.saved_evaluation import stored_drift
from textgraph_tui.errors import InputError
from textgraph_tui.runs.folders import new_run_folder
from textgraph_tui.tui.faults import tell, telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import ListDocuments, ShowDocument, ShowRun
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.widgets.coverage_pane import CoveragePane
from textgraph_tui.tui.widgets.dialogs import LabelPicker, Prompt, new_path
from textgraph_tui.tui.widgets.drift_pane import DriftPane
from textgraph_tui.tui.widgets.recall_pane import RecallPane
from textgraph_tui.tui.widgets.table import Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import counted
from textgraph_tui.utils.paths import user_path

_ABSTAINING = "(all classes: abstain when unsure)"


class ServicePage(Page):
    """A model that abstains below a threshold (predict --min-probability) answers a share of the
    documents, its coverage, and is more accurate on those. Enter lists the documents that it would
    leave. By class, each row gives that class to more of the texts, so as to find more of it, and
    an exported file keeps to the row under the cursor (export-model --recall). Evaluating a file
    makes a run with that file as its test split, and this page then shows how its texts have
    drifted from the training data.
    """

    AUTO_FOCUS = "#thresholds, #offers"
    BINDINGS = [
        bind("By", "choose_class", "Choose a class, and how much of it to find"),
        bind("Evaluate", "evaluate", "Score the model on a new file, and test that for drift"),
        bind("Export", "export", "Write the model to one file"),
        bind("Words only", "export(True)", "Export a words-only model, distilled from this one"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.run.name, "Deploy")
        self._workspace = workspace
        self._split, self._drift = workspace.scored_splits[0], stored_drift(workspace.run)
        self._slot = Container()
        record = workspace.run.record
        is_about_one = not record.scores or record.scores[self._split].is_skewed
        self._pane = self._pane_for(classes_by_rarity(workspace)[0] if is_about_one else None)

    def body(self) -> ComposeResult:
        with self._slot:
            yield self._pane
        if self._drift:
            yield DriftPane(self._drift)

    def _pane_for(self, label: str | None) -> Widget:
        if label is None:
            return CoveragePane(coverage_curve(self._workspace, self._split), self._split)
        return RecallPane(class_coverage(self._workspace, label))

    @work
    async def action_choose_class(self) -> None:
        names = dict.fromkeys([*classes_by_rarity(self._workspace), _ABSTAINING])
        picker = LabelPicker("", names, question="Find more of which class?", allows_new=False)
        if label := await self.app.push_screen_wait(picker):
            with telling_faults(self):
                self._pane = self._pane_for(None if label == _ABSTAINING else label)
                await self._slot.remove_children()
                await self._slot.mount(self._pane)
                self._pane.query_one(Table).focus()

    @work
    async def action_evaluate(self) -> None:
        hint = "A table with texts, and labels if you have them; or a text a line."
        if path := await self.app.push_screen_wait(
            Prompt("Evaluate on a file", hint, "", _existing)
        ):
            await self._evaluate(path)

    @work
    async def action_export(self, words_only: bool = False) -> None:
        title, name = "Export the model", self._workspace.run.name
        hint = "A new file, which predict, evaluate and serve take in place of the run."
        offer = self._pane.table.current if isinstance(self._pane, RecallPane) else None
        flags = offer.settings.arguments() if offer else []
        if words_only:
            title, name = "Export a words-only model", f"{name}-words"
            hint = "A new file. It learns from this model, and needs no encoder or torch."
            if offer and flags and not offer.promised:
                hint, flags = f"{hint} It has other probabilities, so it keeps no threshold.", []
        if flags:
            hint += f" It keeps to {shlex.join(flags)}."
        prompt = Prompt(title, hint, f"{name}.safetensors", new_path)
        if path := await self.app.push_screen_wait(prompt):
            flags += ["--without-encoder"] * words_only
            with telling_faults(self):
                job = self._workspace.start("export-model", f"--output={path}", *flags)
                tell(self, await job.finish())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "export" and parameters:
            return self._workspace.run.record.request.uses_torch
        return super().check_action(action, parameters)

    async def _evaluate(self, path: Path) -> None:
        run = self._workspace.run
        folder = new_run_folder(str(path), run.record.request.model).resolve()
        with telling_faults(self):
            job = self._workspace.start("evaluate", str(path), "-o", str(folder), "--json")
            evaluation = await job.result()
            drift = Drift.from_json(evaluation["drift"])
            left_out = evaluation["trained_on"]
            sentences = [drift.verdict, drift.cannot_tell or "Press D for the details."]
            if left_out:
                sentences.append(f"Left out as training data: {counted(left_out, 'document')}.")
            tell(self, " ".join(sentences))
            self.post_message(ShowRun(folder))

    @on(Table.Selected, "#thresholds")
    def _list_unanswered(self, event: Table.Selected) -> None:
        workspace = self._workspace
        members = workspace.labelled(self._split)
        below = members[workspace.confidence[members] < event.item.threshold]
        title = f"Below {event.item.threshold:.4f}"
        self.post_message(ListDocuments(self._workspace, Query(), title, below.tolist()))

    @on(Table.Selected, "#offers")
    def _list_given(self, event: Table.Selected) -> None:
        label = self.query_one(RecallPane).coverage.label
        given = given_documents(self._workspace, label, event.item.point.threshold).tolist()
        title = f"Given {label}, least likely first"
        self.post_message(ListDocuments(self._workspace, Query(), title, given))

    @on(Table.Selected, "#drift-words")
    def _list_with_word(self, event: Table.Selected) -> None:
        self.post_message(ListDocuments(self._workspace, Query(search=event.item.word)))

    @on(Table.Selected, "#novel")
    def _open_document(self, event: Table.Selected) -> None:
        self.post_message(
            ShowDocument(self._workspace, self._workspace.run.positions[event.item.id])
        )


def _existing(typed: str) -> Path:
    if not (typed and user_path(typed).exists()):
        raise InputError(f"There is no file {typed}.")
    return user_path(typed).absolute()
