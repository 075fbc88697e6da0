"""Every setting but the data, the columns and the model, folded away."""

from dataclasses import replace
from typing import Any

from textual import on
from textual.containers import VerticalGroup
from textual.widgets import Collapsible

from textgraph_tui.config.catalog import ModelSpec
from textgraph_tui.config.options import as_text
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.tui.widgets.form import Form

_TITLES = {
    "words": "Word vectors",
    "encoder": "Encoder",
    "supervision": "Class names and links",
    "reading": "Reading",
    "ignored": "Text to ignore",
    "protocol": "Protocol",
    "graph": "Graph",
    "compute": "Hardware",
}


class MoreSettings(Collapsible):
    """The forms of all the settings, made when first unfolded since they take a second."""

    def __init__(self, request: TrainRequest) -> None:
        self._model_slot, self._slot = VerticalGroup(), VerticalGroup()
        super().__init__(self._model_slot, self._slot, title="More settings")
        self._start, self._spec = request, request.spec
        self._forms: dict[str, Form[Any]] = {}
        self._model_forms: dict[str, Form[Any]] = {}

    def request(self) -> TrainRequest:
        """Read the forms. Raises InputError for a value that its setting does not allow."""
        spec, start, groups = self._spec, self._start, self._groups()
        if self._forms:
            values = {name: self._forms[name].read() for name in groups}
            return TrainRequest(
                start.data, spec.name, self._model_forms[spec.name].read(), **values
            )
        settings = start.settings if spec.name == start.model else None
        return TrainRequest(
            start.data, spec.name, settings, **{name: getattr(start, name) for name in groups}
        )

    def choose_model(self, spec: ModelSpec) -> None:
        """Show a model's form. Each keeps its values while another is in view."""
        self._spec = spec
        if not self._forms:
            return
        if spec.name not in self._model_forms:
            is_first = spec.name == self._start.model
            values = self._start.model_settings if is_first else spec.settings()
            self._model_forms[spec.name] = Form(spec.name, values)
            self._model_slot.mount(self._model_forms[spec.name])
        for model, form in self._model_forms.items():
            form.display = model == spec.name
        for name, form in self._forms.items():
            form.display = name in self._groups()

    def choose_columns(self, role: str, columns: tuple[str, ...]) -> None:
        if self._forms:
            self._forms["reading"].fill(f"{role}_column", as_text(columns))
        else:
            change: dict[str, Any] = {f"{role}_column": columns}
            self._start = replace(self._start, reading=replace(self._start.reading, **change))

    @on(Collapsible.Expanded)
    def _make_forms(self) -> None:
        if not self._forms:
            self._forms = {
                name: Form(title, getattr(self._start, name)) for name, title in _TITLES.items()
            }
            self._slot.mount_all(self._forms.values())
            self.choose_model(self._spec)

    def _groups(self) -> list[str]:
        """Name the groups of settings that apply to this model and this data."""
        applies = {
            "words": self._spec.uses_vectors,
            "encoder": self._spec.takes_encoder,
            "supervision": self._spec.takes_supervision,
            "reading": self._start.data.lower() not in known_corpora(),
        }
        return [name for name in _TITLES if applies.get(name, True)]
