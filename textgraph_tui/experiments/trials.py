"""Trials: training runs in child processes, cached by their settings and their data."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ClusterSettings
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.corpus.source import files_read
from textgraph_tui.errors import INTERRUPTED, InputError, cause_in
from textgraph_tui.events import Listener, Notice, Progress
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import UNLISTED, can_resume, run_stem
from textgraph_tui.runs.journal import JournalReader, is_being_written
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.utils.cache import SHARED_GRAPHS
from textgraph_tui.utils.optional_imports import optional
from textgraph_tui.utils.paths import user_path


@dataclass(frozen=True)
class Trial:
    """One training run, in a folder that is named for its settings and its data."""

    request: TrainRequest
    folder: Path

    @classmethod
    def of(cls, request: TrainRequest, parent: Path) -> "Trial":
        """The trial in `parent`, named by a hash of its settings and its files' timestamps."""
        known = known_corpora().get(request.data)
        facts = asdict(replace(request, graph=request.graph_for(known.preset if known else None)))
        del facts["compute"]
        paths = [user_path(request.words.vectors), *files_read(request.data, request.reading)]
        paths += map(user_path, filter(None, astuple(request.supervision)))
        if request.encoder.encoder:
            paths += sorted(user_path(request.encoder.encoder).glob("*"))
        facts["files"] = [
            (path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.is_file()
        ]
        key = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:10]
        name = f"{run_stem(request.data, request.model)}-seed{request.protocol.seed}-{key}"
        return cls(request, parent.absolute() / name)

    def result(self) -> RunRecord | None:
        try:
            record = RunRecord.load(self.folder)
        except InputError:
            return None
        return record if record.status is Status.FINISHED else None

    def notices(self) -> list[Notice]:
        entries = JournalReader(self.folder).read_new() if self.result() else []
        return [entry.event for entry in entries if isinstance(entry.event, Notice)]

    def complete(
        self, report: Listener, shared_graphs: Path | None = None, cwd: Path | None = None
    ) -> str | None:
        """Train or resume, unless the run has finished. Returns the cause of any failure."""
        environment = os.environ | {SHARED_GRAPHS: str(shared_graphs or ""), UNLISTED: "1"}
        failure = self._attempt(report, environment, cwd)
        if failure and (is_being_written(self.folder) or self.result()):
            # Another process was starting on it too, and got there first.
            return self._attempt(report, environment, cwd)
        if failure and layout.DAMAGED in failure and self.folder.name in failure:
            report(Notice(f"{self.folder.name} has a damaged file, so it starts again."))
            shutil.rmtree(self.folder, ignore_errors=True)
            return self._attempt(report, environment, cwd)
        return failure

    def _attempt(
        self, report: Listener, environment: dict[str, str], cwd: Path | None
    ) -> str | None:
        # A process that outlived an earlier command, or another command's, may be on it.
        while is_being_written(self.folder):
            report(Progress(f"Waiting for {self.folder.name}"))
            time.sleep(0.5)
        if self.result():
            return None
        if can_resume(self.folder):
            arguments = ["train", "--resume", str(self.folder), *self.request.compute.arguments()]
        else:
            if (self.folder / layout.EVENTS).exists():
                shutil.rmtree(self.folder)
            arguments = [*self.request.arguments(), "--output", str(self.folder)]
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "textgraph_tui", *arguments],
            env=environment,
            cwd=cwd,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        ) as process:
            try:
                said = process.communicate()[1].decode(errors="replace")
            except KeyboardInterrupt:
                process.kill()
                raise
        if process.returncode == 0:
            return None
        if process.returncode < 0 or process.returncode == INTERRUPTED:
            return "Its process was stopped, by a signal or for want of memory."
        return cause_in(said)


@dataclass(frozen=True)
class TrialJob:
    """A trial as one of a batch, with its title for messages."""

    trial: Trial
    title: str
    shared_graphs: Path | None = None  # the folder for graphs that other jobs need too


def trials_by_seed(request: TrainRequest, seeds: int, parent: Path) -> list[Trial]:
    """One trial for each of `seeds` consecutive seeds, starting at the request's."""
    protocols = (replace(request.protocol, seed=request.protocol.seed + at) for at in range(seeds))
    return [Trial.of(replace(request, protocol=each), parent) for each in protocols]


def corpus_name(typed: str) -> str:
    """A known corpus's name in lower case, or a path made absolute. Anything else is refused."""
    if typed.lower() in known_corpora():
        return typed.lower()
    if not (user_path(typed).is_file() or user_path(typed).is_dir()):
        raise InputError(
            f"{typed} is not a file, a folder or a known corpus. See `textgraph datasets`."
        )
    return str(user_path(typed).resolve())


def complete_all(
    jobs: Sequence[TrialJob], cluster: ClusterSettings, report: Listener
) -> Iterator[tuple[TrialJob, str | None]]:
    """Run the jobs, and yield each as it ends, with any failure.

    A warning is reported only once.
    """
    said: set[Notice] = set()
    ends = _in_turn(jobs, report)
    if cluster.changed():
        optional("distributed", cluster.arguments()[0])
        from textgraph_tui.experiments.cluster import complete_on_cluster

        ends = complete_on_cluster(jobs, cluster, report)
    for job, failure in ends:
        for notice in (
            [Notice(f"{job.title} failed. {failure}")] if failure else job.trial.notices()
        ):
            if notice not in said:
                said.add(notice)
                report(notice)
        yield job, failure


def _in_turn(jobs: Sequence[TrialJob], report: Listener) -> Iterator[tuple[TrialJob, str | None]]:
    for done, job in enumerate(jobs):
        report(Progress(f"{done + 1} of {len(jobs)}: {job.title}", done / len(jobs)))
        yield job, job.trial.complete(report, job.shared_graphs)
