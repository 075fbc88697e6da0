"""A run as the app follows it: before its folder exists, live, finished or replayed."""

from pathlib import Path

from textgraph_tui.analysis.history import History
from textgraph_tui.errors import InputError
from textgraph_tui.runs.folders import can_resume, is_run
from textgraph_tui.runs.journal import Entry, JournalReader, request_stop
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.tui.jobs import Job


class Follower:
    def __init__(self, folder: Path, job: Job | None) -> None:
        """Only a run that the app itself started has a job."""
        self.folder = folder
        self.history = History()
        self.record: RunRecord | None = None
        self.status = Status.RUNNING
        self.cause: str | None = None
        self.stop_requested = False
        self._job = job
        self._journal = JournalReader(folder)
        self._entries: list[Entry] = []
        self._shown = 0

    @property
    def is_replaying(self) -> bool:
        return self._shown < len(self._entries)

    @property
    def can_resume(self) -> bool:
        return self.status in (Status.STOPPED, Status.FAILED) and can_resume(self.folder)

    @property
    def seconds(self) -> float:
        return self._entries[-1].elapsed if self._entries else 0

    def poll(self) -> None:
        if self.status is not Status.RUNNING:
            return
        # Asked first, so that nothing written by a job on its way out is missed.
        job_ended = self._job is not None and not self._job.is_running
        try:
            if self._job is None or is_run(self.folder):
                self.record = RunRecord.load(self.folder)
                self.status, self.cause = self.record.status, self.record.cause
                self._entries += self._journal.read_new()
                if self._job and self.status is not Status.FINISHED:
                    self._heed_job(self._job, job_ended)
            elif job_ended and self._job.stop_requested:
                self.status = Status.STOPPED
            elif job_ended:
                self.status, self.cause = Status.FAILED, self._job.cause
        except InputError as error:
            self.status, self.cause = Status.FAILED, str(error)
        self.play_to(self.seconds)

    def _heed_job(self, job: Job, has_ended: bool) -> None:
        """Let the job decide the status, since a resumed run's record is stale until it begins."""
        if not has_ended:
            self.status, self.cause = Status.RUNNING, None
        elif job.process.returncode == InputError.exit_code:
            self.status, self.cause = Status.FAILED, job.cause

    def stop(self) -> None:
        self.stop_requested = True
        if self._job:
            self._job.stop()
        else:
            request_stop(self.folder)

    def rewind(self) -> None:
        self.history, self._shown = History(), 0

    def play_to(self, elapsed: float) -> None:
        while self.is_replaying and self._entries[self._shown].elapsed <= elapsed:
            self.history.add(self._entries[self._shown])
            self._shown += 1
