"""What --encoder means for a run."""

from textgraph_tui.places import user_path
from textgraph_tui.request import TrainRequest
from textgraph_tui.runs.folders import is_run, runs_folder
from textgraph_tui.settings import DEFAULT_ENCODER, EncoderSettings


def resolve_encoder(request: TrainRequest) -> EncoderSettings:
    """As the run records it, so that it can be trained again from any folder."""
    name = request.encoder.encoder
    if name and user_path(name).exists():
        return EncoderSettings(str(user_path(name).resolve()))
    if name and is_run(runs_folder() / name):
        return EncoderSettings(str((runs_folder() / name).resolve()))
    return EncoderSettings(name or (DEFAULT_ENCODER if request.spec.uses_encoder else None))
