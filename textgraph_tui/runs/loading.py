"""Opening a MODEL argument, which names a run or a model file."""

from pathlib import Path

from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.runs.classifier import Classifier, ExportedModel, StoredModel
from textgraph_tui.runs.folders import find_run, is_run, runs_folder
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.paths import user_path
from textgraph_tui.utils.permissions import note_input


def find_model_path(name: str | Path) -> Path:
    """A model file's path, or a run's folder."""
    path = user_path(name)
    if is_run(runs_folder() / name):
        return find_run(name)
    if path.suffix == ".safetensors" and not path.exists():
        raise InputError(f"There is no model file {name}. Make one with `textgraph export-model`.")
    if not path.is_file():
        return find_run(name)
    note_input(path)
    return path


def load_model(
    name: str | Path, compute: ComputeSettings | None = None, report: Listener = warn_of_notices
) -> StoredModel:
    """Load a model file, a run's folder, or a run by its name in `textgraph runs`."""
    if (path := find_model_path(name)).is_file():
        return ExportedModel(path, compute, report)
    return Classifier(Run(name), compute, report)
