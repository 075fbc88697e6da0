"""The labelling screen."""

from functools import partial

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid
from textual.widgets import Static

from textgraph_tui.classification.labels import Label, shown
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.documents import Document
from textgraph_tui.errors import describe
from textgraph_tui.events import Event, Notice, Progress
from textgraph_tui.labelling.answers import in_words
from textgraph_tui.labelling.session import LabellingSession, Question
from textgraph_tui.tui.background import in_thread
from textgraph_tui.tui.faults import EXPECTED, tell, telling_faults
from textgraph_tui.tui.navigation import Train
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.screens.topics import TopicsScreen
from textgraph_tui.tui.text import BAD, MUTED, plain
from textgraph_tui.tui.widgets.dialogs import Prompt
from textgraph_tui.tui.widgets.label_dialogs import FindDialog, Found, GroupDialog
from textgraph_tui.tui.widgets.label_panels import HuntPanel, LabelCurve, QuestionView
from textgraph_tui.tui.widgets.label_search import LabelSearch
from textgraph_tui.tui.widgets.table import Column, Table
from textgraph_tui.utils.display import one_line, percent, quoted
from textgraph_tui.utils.paths import user_path

_FEW_CLASSES = 8  # which leave more of the screen to the text


def _encoder_note(encoder: str | None) -> str:
    """Name the encoder, which a resumed session may have unasked, or suggest one."""
    return f"Encoder: {encoder}" if encoder else "To need fewer labels: --encoder auto"


class LabelScreen(Page):
    """Label the text that helps the model most. Enter accepts the class under the cursor; type to
    find another, or to make a new one. Every answer is saved at once, and your file is never
    changed. One text in five is random, and the accuracy is estimated on those alone: stop when
    the curve is flat. For a rare class, find one example by its words, and then hunt for more.
    """

    BINDINGS = [
        Binding("enter", "accept", "Accept", key_display="⏎", tooltip="Give the text this class"),
        Binding("ctrl+o", "none", "None", tooltip='Label the text "none of these"'),
        Binding("ctrl+n", "skip", "Skip", tooltip="Skip this text"),
        Binding("ctrl+z", "undo", "Undo", tooltip="Take back the last answer"),
        Binding("ctrl+f", "find", "Find", tooltip="Search the texts by words or meaning"),
        Binding("ctrl+l", "hunt", "Hunt", tooltip="Ask for more texts of this class"),
        Binding("ctrl+e", "export", "Export", tooltip="Write the table with its labels"),
        Binding("ctrl+r", "train", "Train", tooltip="Train a classifier on these labels"),
        Binding("ctrl+t", "topics", "Topics", tooltip="Find topics, and name them"),
        Binding("ctrl+g", "group", "Group", tooltip="Give this class to similar texts too"),
        Binding("ctrl+c", "app.quit", "Quit", tooltip="Leave the app. Your answers are saved"),
        Binding("tab", "tick", show=False, tooltip="Tick or untick this class"),
        Binding("f2", "rename", show=False, tooltip="Rename this class, or merge it into another"),
        Binding("escape", "back", "Back", show=False, tooltip="Clear, end a hunt, or go back"),
        Binding("pagedown", "page(1)", show=False, tooltip="Scroll a long text"),
        Binding("pageup", "page(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
    ]

    def __init__(self, session: LabellingSession, training: TrainRequest | None = None) -> None:
        """`training` is what the set-up screen had chosen, if the user comes from there."""
        super().__init__(session.name, "Label")
        self._session, self._training = session, training
        self._question: Question | None = None
        self._shown_labels = session.labels
        self._is_learning, self._can_learn = False, True
        self._awaits_model = False  # whether the classes in view were ranked for other labels
        self._totals, self._activity = Static(classes="summary"), Static(classes="summary")
        self._text = QuestionView()
        self._neighbours: Table[Document] = Table(
            [Column("Text", lambda each: each.plain_text, "rest")],
            id="similar",
            title="Similar texts (^g labels them too)",
            cursor="none",
        )
        self._search, self._curve, self._hunt = LabelSearch(), LabelCurve(), HuntPanel()

    def body(self) -> ComposeResult:
        yield self._totals
        yield Grid(self._text, self._neighbours, self._search, self._curve, self._hunt)
        yield self._activity

    def on_mount(self) -> None:
        if self._session.warnings:
            tell(self, " ".join(self._session.warnings), "warning")
        self._advance()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "tick" or self._session.labels.is_multi_label

    @on(Table.Selected)
    def _double_clicked(self) -> None:
        if self._session.labels.is_multi_label:
            self.action_tick()
        else:
            self.action_accept()

    def action_accept(self) -> None:
        if self._question and self._search.chosen and (label := self._search.answer) is not None:
            self._label([self._question.document.id], label)

    def action_none(self) -> None:
        if self._question:
            self._label([self._question.document.id], ())

    def action_tick(self) -> None:
        self._search.tick()

    def action_skip(self) -> None:
        if self._question:
            with telling_faults(self):
                self._session.skip(self._question.document.id)
                self._awaits_model = False
                self._advance()

    def action_undo(self) -> None:
        with telling_faults(self):
            step, self._awaits_model = self._session.undo(), True
            undone = step and f"Undone: {in_words(step, self._session.pool.visible)}"
            self._advance(undone or "There is nothing to undo.")

    async def action_hunt(self) -> None:
        label, hunting = self._search.chosen, self._session.hunting
        if not label:
            tell(self, "Choose or type a class first.")
        elif hunting and hunting.label == label:
            self._end_hunt()
        elif self._has_model():
            await self._start_hunt(label, None)

    def action_find(self) -> None:
        async def show(found: Found | None) -> None:
            if found:
                await self._start_hunt(None, found.words, found.document.id)

        if self._has_model():
            self.app.push_screen(FindDialog(self._session), show)

    def action_group(self) -> None:
        if not (self._question and (label := self._search.answer)):
            tell(self, "Choose or type a class first.")
        elif self._has_model():
            document = self._question.document
            group = [document, *self._session.neighbours(document.id)]
            dialog = GroupDialog(shown(label), group, self._session.agreeing(group, label))
            self.app.push_screen(dialog, partial(self._label, label=label))

    def action_topics(self) -> None:
        if self._has_model():
            self.app.push_screen(TopicsScreen(self._session))

    def on_screen_resume(self) -> None:
        if self._session.labels is not self._shown_labels:
            self._awaits_model = True
            self._advance()

    def action_rename(self) -> None:
        def rename(new: str) -> None:
            self._session.rename(old, new)

        if old := self._search.chosen or "":
            hint = "A name that is in use merges the two classes."
            self.app.push_screen(Prompt(f"Rename {quoted(old)} to", hint, old, rename))

    def action_export(self) -> None:
        def export(typed: str) -> None:
            tell(self, str(self._session.export(user_path(typed))))

        hint, start = "A .csv or .jsonl file.", self._session.export_name(".csv")
        self.app.push_screen(Prompt("Export the labelled table to", hint, start, export))

    def action_train(self) -> None:
        with telling_faults(self):
            self.post_message(Train(self._session.training_request(self._training)))

    def action_back(self) -> None:
        if self._search.input.value:
            self._search.input.clear()
        elif self._session.hunting:
            self._end_hunt()
        else:
            super().action_back()

    def action_move(self, rows: int) -> None:
        self._search.move(rows)

    def action_page(self, pages: int) -> None:
        self._text.scroll_relative(y=pages * (self._text.size.height - 1), animate=False)

    def _has_model(self) -> bool:
        if not self._session.has_model:
            tell(self, "That needs the document graph, which has not been built yet.")
        return self._session.has_model

    async def _start_hunt(self, label: str | None, like: str | None, first: str = "") -> None:
        """Keys wait for this, so that none of them answers for the text that it replaces."""
        with telling_faults(self):
            await in_thread(lambda report: self._session.hunt(label, like=like, report=report))
            if first:
                self._session.ask_next(first)
            self._advance()

    def _end_hunt(self) -> None:
        self._session.end_hunt()
        self._advance()

    def _label(self, ids: list[str] | None, label: Label) -> None:
        if ids:
            with telling_faults(self):
                self._session.label(ids, label)
                self._awaits_model = False
                self._advance()

    def _advance(self, message: str = "") -> None:
        """Show the next text at once, and refit in the background."""
        session = self._session
        self._shown_labels, self._question = session.labels, (question := session.next_question())
        self._text.show(question, session.other_cells(question.document) if question else {})
        self._show_classes()
        self._show_neighbours()
        self._show_totals()
        last = [f"Saved: {in_words(step, session.pool.visible)}" for step in session.log.steps[-1:]]
        self._say(message or "".join(last))
        if self._can_learn and not self._is_learning:
            self._is_learning = True
            self.call_after_refresh(self._learn)  # so that it does not delay the text

    @work
    async def _learn(self) -> None:
        session = self._session
        try:
            while not session.is_up_to_date:
                is_first = not session.has_model
                await in_thread(session.catch_up, self._show_event)
                if is_first or (self._awaits_model and session.has_learnt):
                    self._show_awaited_model(is_first)
                session.record_estimate()
                self._show_totals()
        except EXPECTED as error:
            self._say(f"✗ {describe(error)}", BAD)
            tell(self, describe(error), "error")
            self.set_status("no model" if not session.has_model else "")
            # A graph that could not be built would fail again after every answer.
            self._can_learn = session.has_model
        finally:
            self._is_learning = False

    def _show_awaited_model(self, is_first: bool) -> None:
        """Show a fit that was waited for. Others leave the classes in place, under Enter."""
        self._awaits_model &= not self._session.has_learnt
        if is_first:
            self._say(_encoder_note(self._session.request.encoder.encoder))
        self._show_neighbours()
        if self._search.is_untouched:
            self._show_classes()

    def _show_event(self, event: Event) -> None:
        match event:
            case Notice(text):
                tell(self, text, "warning")
            case Progress(task, fraction) if not self._session.has_model:
                done = "" if fraction is None else f" {percent(fraction, 0)}"
                self._say(f"{task}…{done} You can start: texts are random until then.")

    def _show_classes(self) -> None:
        question, session = self._question, self._session
        counts = session.labels.class_counts()
        self.set_class(len(counts) <= _FEW_CLASSES, "-few-classes")
        ranked = session.probabilities(question.document.id) if question else dict.fromkeys(counts)
        proposal = session.proposal(question.document.id) if question else None
        self._search.show(ranked, counts, proposal if isinstance(proposal, tuple) else None)

    def _show_neighbours(self) -> None:
        if self._question and self._session.has_model:
            identifier = self._question.document.id
            self._neighbours.show(self._session.neighbours(identifier), "None is left.")
            self._text.show_precedent(self._session.nearest_labelled(identifier))
        else:
            self._neighbours.show([])
            self._text.show_precedent(None)

    def _show_totals(self) -> None:
        session = self._session
        if self._can_learn:
            self.set_status("" if session.has_learnt else "learning…")
        self._totals.update(plain(session.summary()))
        self._curve.show(session.estimates, session.sample_size)
        self._hunt.show(session.hunting, session.labels)
        self._curve.display = not session.hunting

    def _say(self, message: str, style: str = MUTED) -> None:
        self._activity.update(plain(one_line(message), style))
