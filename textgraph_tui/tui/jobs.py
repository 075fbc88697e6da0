"""Long work as child processes, so that neither a crash nor a cancel reaches the app."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

from textgraph_tui.errors import TextgraphError, cause_in
from textgraph_tui.runs.folders import is_run
from textgraph_tui.runs.journal import is_being_written, request_stop
from textgraph_tui.tui.activity import Activity
from textgraph_tui.utils import progress_file

_SECONDS_TO_SAVE = 30

# Training outlives the terminal. Every job has a low priority, so that keys come first.
if sys.platform == "win32":
    _CREATION_FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    _LOW_PRIORITY = psutil.BELOW_NORMAL_PRIORITY_CLASS
else:
    _CREATION_FLAGS = 0
    _LOW_PRIORITY = 10


class Job:
    """One `textgraph` command in a child process which, unlike asyncio's, can outlive the loop."""

    def __init__(self, arguments: Sequence[str], run: Path | None, activity: Activity) -> None:
        self.run, self._activity = run, activity
        self.stop_requested = False
        # Files, since a pipe that nobody reads any longer would end a run that was left going.
        self._printed = self._said = ""
        self._output, self._errors = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        # Training reports to its run's folder.
        self._folder = None if run else tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._progress = self._folder and Path(self._folder.name, "progress.json")
        self.process = subprocess.Popen(
            # -P keeps a folder named textgraph_tui in the working directory from being imported.
            [sys.executable, "-P", "-m", "textgraph_tui", *arguments],
            env=os.environ
            | {progress_file.VARIABLE: str(self._progress or ""), "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._errors,
            # Linux may share the cores between sessions first, so `nice` holds only within ours.
            start_new_session=run is not None,  # Windows ignores both
            process_group=None if run else 0,
            creationflags=_CREATION_FLAGS,
        )
        with suppress(psutil.Error):
            psutil.Process(self.process.pid).nice(_LOW_PRIORITY)

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    @property
    def cause(self) -> str:
        """Why it failed, once it has."""
        if (code := self.process.returncode) < 0:
            return f"The process was killed ({signal.strsignal(-code)})."
        self.close()
        return cause_in(self._said) or f"It ended with code {code}."

    async def finish(self) -> str:
        """Return what the command printed. To cancel the wait is to end the command."""
        try:
            with self._activity.showing("Working") as report:
                while self.is_running:
                    await asyncio.sleep(0.03)
                    if progress := self._progress and progress_file.read_progress(self._progress):
                        report(progress)
        finally:
            self.kill()
        if self.process.returncode:
            raise TextgraphError(self.cause)
        return self._printed.strip()

    async def result(self) -> Any:
        """What the command printed, as JSON."""
        return json.loads(await self.finish())

    def stop(self) -> None:
        """Ask the command to end. A run that has begun keeps its best weights."""
        self.stop_requested = True
        if self.run and is_run(self.run) and is_being_written(self.run):
            request_stop(self.run)
        else:
            self.process.terminate()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.close()

    def close(self) -> None:
        """Close our ends of its output, keeping what it wrote if it has ended."""
        if self._folder:
            self._folder.cleanup()
        if not self._output.closed:
            with self._output, self._errors:
                if not self.is_running:  # or else seeking would move its own position
                    self._printed, self._said = _text_of(self._output), _text_of(self._errors)


class Jobs:
    def __init__(self, activity: Activity | None = None) -> None:
        self.activity = activity or Activity()
        self._jobs: list[Job] = []

    @property
    def training(self) -> list[Job]:
        return [job for job in self._jobs if job.run and job.is_running]

    def start(self, arguments: Sequence[str], run: Path | None = None) -> Job:
        job = Job(arguments, run, self.activity)
        self._jobs = [*(each for each in self._jobs if each.run or each.is_running), job]
        return job

    def of_run(self, folder: Path) -> Job | None:
        return next((job for job in reversed(self._jobs) if job.run == folder), None)

    def leave_training(self) -> None:
        for job in self._jobs:
            if job.run:
                job.close()
        self._jobs = [job for job in self._jobs if not job.run]

    def end_all(self) -> None:
        try:
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt, OSError):
                for job in (training := self.training):
                    job.stop()
                for job in training:
                    job.process.wait(_SECONDS_TO_SAVE)
        finally:
            for job in self._jobs:
                job.kill()


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
