"""Writing a run while it trains: its record, its events, its checkpoints and its results."""

import platform
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path

from textgraph_tui.config.settings import EncoderSettings
from textgraph_tui.errors import InputError, describe
from textgraph_tui.events import Event, Listener
from textgraph_tui.models.capabilities import HasAttachments
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.arrays import load_arrays, save_arrays
from textgraph_tui.runs.journal import JournalWriter, take_stop_request
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.training.fit import FitResult
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.utils.arrays import Arrays, Floats
from textgraph_tui.utils.files import json_bytes, write_bytes
from textgraph_tui.utils.system_memory import own_peak_bytes

_LIBRARIES = ("textgraph", "numpy", "scipy", "scikit-learn", "torch", "regex", "transformers")

# Slow epochs are each saved. Quick ones wait, so that saving takes at most this share of the time.
SHARE_OF_TIME = 0.03


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: metadata.version(name) for name in _LIBRARIES
    }


class RunWriter:
    """Holds a run's folder while it trains, and writes its record and its events."""

    def __init__(
        self,
        folder: Path,
        record: RunRecord,
        started: float,
        listener: Listener,
        *,
        resuming: bool = False,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._journal = JournalWriter(folder, started, resuming=resuming)
        except (FileExistsError, BlockingIOError) as error:
            if resuming:
                raise InputError(f"The run {folder} is training already.") from error
            raise InputError(f"Another run has begun in {folder}. Give -o a new name.") from error
        if resuming:
            take_stop_request(folder)  # it was meant for the process before
        self.folder = folder
        self.record = record
        self.checkpoints = Checkpoints(folder)
        self._listener = listener

    def note(self, event: Event) -> None:
        self._journal.write(event)
        self._listener(event)

    def report(self, event: Event) -> None:
        """Note the event, then stop the job if another process has asked for that."""
        self.note(event)
        if take_stop_request(self.folder):
            raise KeyboardInterrupt

    def withdraw_model(self) -> None:
        """Record that a resumed run has no model, before its files are replaced one by one."""
        if self.record.has_model:
            self.record = replace(
                self.record, has_model=False, validation=None, test=None, parts={}, no_score=None
            )
            self.record.save(self.folder)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Save the record as the block begins, and again with its status however the block ends."""
        with closing(self._journal):
            try:
                self.record.save(self.folder)
                yield
            except KeyboardInterrupt:
                self.record = replace(self.record, status=Status.STOPPED)
            except Exception as error:
                self.record = replace(self.record, status=Status.FAILED, cause=describe(error))
                with suppress(OSError):  # a full disk must not hide the first error
                    self._close()
                raise
            self._close()

    def _close(self) -> None:
        take_stop_request(self.folder)
        self.record = replace(
            self.record,
            seconds=round(self._journal.elapsed, 3),
            peak_memory=max(own_peak_bytes(), self.record.peak_memory or 0),
        )
        self.record.save(self.folder)
        if self.record.status is Status.FINISHED:
            self.checkpoints.clear()


class Checkpoints:
    """A run's checkpoints, which it keeps until it has finished so that it can be resumed."""

    def __init__(self, run: Path) -> None:
        self._folder = run / layout.CHECKPOINTS
        self._next_due = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_due

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def save(self, name: str, arrays: Arrays) -> None:
        started = time.monotonic()
        save_arrays(self._path(name), arrays)
        self._next_due = started + (time.monotonic() - started) / SHARE_OF_TIME

    def load(self, name: str) -> Arrays:
        return load_arrays(self._path(name), migration=migrations.checkpoint)

    def save_word_vectors(self, vectors: Floats) -> None:
        """Keep the pretrained vectors, so that resuming does not need their file."""
        self.save("vectors", {"vectors": vectors})

    def load_word_vectors(self) -> Floats:
        return self.load("vectors")["vectors"]

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.safetensors"


def with_result(record: RunRecord, result: FitResult) -> RunRecord:
    """The record of a run that has ended with this result."""
    model = result.fitted.model
    name, details = model.encoders_in_use()
    if result.completed and name != model.context.encoder:  # a stopped run chooses again
        record = replace(
            record,
            request=replace(record.request, encoder=EncoderSettings(name or None)),
            encoder_revision=details.revision if details else None,
            encoder_pooling=details.pooling if details else None,
            encoder_prefix=details.prefix if details else None,
        )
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
    files = array_files(result) | {layout.WEIGHTS: result.fitted.weights()}
    return {name: save_arrays(folder / name, arrays) for name, arrays in files.items()}


def array_files(result: FitResult) -> dict[str, Arrays]:
    """The arrays that concern the run's own documents, by file name."""
    files = {layout.PREDICTIONS: result.predictions.state_dict()}
    # Kept so that a held-out document is explained by the weights that scored it.
    for holdout, state in result.earlier_states.items():
        own = {key: each for key, each in state.items() if not key.startswith(layout.ENCODER_KEYS)}
        files[layout.earlier_weights(holdout)] = own
    return files


def json_files(fitted: FittedModel) -> dict[str, bytes]:
    """What a model has beside its weights, by file name."""
    files = {}
    if fitted.thresholds:
        files[layout.THRESHOLDS] = json_bytes(asdict(fitted.thresholds))
    if isinstance(fitted.model, HasAttachments):
        for name, value in fitted.model.attachments().items():
            files[f"{name}.json"] = json_bytes(value, indent=0)
    return files
