"""The files in which a run keeps what training gave: weights, predictions and thresholds."""

from dataclasses import asdict, replace
from pathlib import Path

from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import save_arrays
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.training.fit import FitResult
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.files import json_bytes, write_bytes

# A model that is refitted never changes its encoder, so a run keeps that once.
FROZEN = "encoder."


def with_result(record: RunRecord, result: FitResult) -> RunRecord:
    """The record of a run that has ended with this result."""
    model = result.fitted.model
    return replace(
        record,
        status=Status.FINISHED if result.completed else Status.STOPPED,
        has_model=True,
        validation=result.scores.by_split.get("validation"),
        test=result.scores.by_split.get("test"),
        parts=result.scores.parts,
        no_score=result.scores.no_score,
        learnt_test=result.learnt_test,
        findings=model.findings(),
        **model.record_fields(),
    )


def save_result(result: FitResult, folder: Path) -> dict[str, str]:
    """Write all but the record, and return the checksums that belong in that."""
    for name, content in json_files(result.fitted).items():
        write_bytes(folder / name, content)
    files = array_files(result) | {layout.WEIGHTS: result.fitted.model.state_dict()}
    return {name: save_arrays(folder / name, arrays) for name, arrays in files.items()}


def array_files(result: FitResult) -> dict[str, Arrays]:
    """The arrays that concern the run's own documents, by file name."""
    files = {layout.PREDICTIONS: result.predictions.state_dict()}
    # Kept so that a held-out document is explained by the weights that scored it.
    for holdout, state in result.earlier_states.items():
        own = {key: each for key, each in state.items() if not key.startswith(FROZEN)}
        files[layout.earlier_weights(holdout)] = own
    return files


def json_files(fitted: FittedModel) -> dict[str, bytes]:
    """What a model has beside its weights, by file name."""
    files = {}
    if fitted.thresholds:
        files[layout.THRESHOLDS] = json_bytes(asdict(fitted.thresholds))
    for name, value in fitted.model.attachments().items():
        files[f"{name}.json"] = json_bytes(value, indent=0)
    return files
