"""Writing a run's record and event log while it trains."""

import platform
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from textgraph_tui.errors import InputError, describe
from textgraph_tui.events import Event, Listener
from textgraph_tui.runs.checkpoints import Checkpoints
from textgraph_tui.runs.journal import JournalWriter, take_stop_request
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.utils.system_memory import own_peak_bytes

_LIBRARIES = ("textgraph", "numpy", "scipy", "scikit-learn", "torch", "regex", "transformers")


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: metadata.version(name) for name in _LIBRARIES
    }


class RunWriter:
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
        """Before a resumed run's files are replaced, so that no mix of old and new looks whole."""
        if self.record.has_model:
            self.record = replace(
                self.record, has_model=False, validation=None, test=None, parts={}, no_score=None
            )
            self.record.save(self.folder)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """However the body ends, run.json says so afterwards."""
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
