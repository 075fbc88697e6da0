"""The screen between choosing a corpus and training on it."""

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, HorizontalGroup, VerticalScroll
from textual.widgets import Button, Collapsible, Input, Static

from textgraph_tui.config.catalog import MODELS, ModelSpec
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.errors import InputError
from textgraph_tui.tui.faults import tell, telling_faults
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import Label, Train
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.text import BAD, MUTED, plain
from textgraph_tui.tui.widgets.columns_picker import ColumnsPicker
from textgraph_tui.tui.widgets.corpus_preview import CorpusPreview
from textgraph_tui.tui.widgets.form import Form
from textgraph_tui.tui.widgets.more_settings import MoreSettings
from textgraph_tui.tui.widgets.table import Column, Table, Toned


class _ModelTable(Table[ModelSpec]):
    BINDINGS = [Binding("enter", "select", "Train", tooltip="Train the model under the cursor")]


class Setup(Page):
    """Check the data and its columns, choose a model, and press Enter. A column chosen under
    "and" is joined to the text, or taken out again. Every other setting is under More settings,
    where a blank field takes its default. The shell command at the bottom makes the same run.
    """

    AUTO_FOCUS = "#models"
    BINDINGS = [
        Binding("ctrl+r", "train", "Train", show=False, tooltip="Train with these settings"),
        Binding("ctrl+y", "copy", "Copy command", tooltip="Copy the shell command"),
        Binding("tab", "app.focus_next", "Next field"),
        bind("Labelling", "label", "Label the documents, the most useful first"),
    ]

    def __init__(self, request: TrainRequest, jobs: Jobs) -> None:
        super().__init__(request.data, "Set up")
        self._start = request
        self.preview = CorpusPreview(jobs)
        self.models = _ModelTable(
            [
                Column("Name", lambda spec: spec.name, "fixed"),
                Column("What it is", lambda spec: Toned(spec.summary, "muted"), "rest"),
            ],
            id="models",
            title="3 Model",
        )
        self.more = MoreSettings(request)
        self.columns = ColumnsPicker(
            request.data, has_columns=request.data.lower() not in known_corpora()
        )
        self._hint = Static(id="hint")
        self._command = Static(id="command")

    def body(self) -> ComposeResult:
        yield self.columns
        with Horizontal():
            with VerticalScroll(id="settings", can_focus=False):
                yield self.models
                yield self.more
            yield self.preview
        yield self._hint
        train = Button("Train", "primary", compact=True, action="screen.train")
        yield HorizontalGroup(self._command, train)

    def on_mount(self) -> None:
        self.models.show(list(MODELS.values()), cursor=list(MODELS).index(self._start.model))

    def on_screen_suspend(self) -> None:
        self.preview.abandon()

    def request(self) -> TrainRequest:
        self.more.choose_model(self.models.current or self._start.spec)
        return self.more.request()

    @on(Table.Selected)
    def action_train(self) -> None:
        with telling_faults(self):
            self.post_message(Train(self.request()))

    def action_label(self) -> None:
        with telling_faults(self):
            self.post_message(Label(self.request()))

    def action_copy(self) -> None:
        with telling_faults(self):
            self.app.copy_to_clipboard(self.request().command_line)
            tell(self, "Copied the command.")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.focus_next()

    def on_columns_picker_chosen(self, event: ColumnsPicker.Chosen) -> None:
        self.more.choose_columns(event.role, event.columns)
        self._settings_changed()

    @on(Collapsible.Expanded)
    @on(Collapsible.Collapsed)
    def _fold(self, event: Collapsible.Toggled) -> None:
        self.set_class(not event.collapsible.collapsed, "-unfolded")

    def on_form_field_focused(self, event: Form.FieldFocused) -> None:
        self._hint.update(plain(event.option.help, MUTED))

    @on(Table.Highlighted, "#models")
    def _model_highlighted(self, event: Table.Highlighted) -> None:
        self._hint.update(plain(event.item.paper or event.item.summary, MUTED))
        self._settings_changed()

    @on(Form.Changed)
    def _settings_changed(self) -> None:
        try:
            request = self.request()
        except InputError as error:
            self._command.update(plain(f"✗ {error}", BAD))
        else:
            self._command.update(plain(f"$ {request.command_line}"))
            if self.is_active:
                self.columns.read(request)
                self.preview.check(request)
