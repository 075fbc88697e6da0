"""Running one missing trial, and recording it."""

import os
import shutil
import subprocess
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.common import corpus_path, processor, results_folder
from benchmarks.papers import records
from benchmarks.papers.records import TrialRecord
from benchmarks.papers.schedule import Missing
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import ignore
from textgraph_tui.experiments.trials.trial import Trial
from textgraph_tui.utils.locks import locked

_CODE = (":/textgraph_tui", ":/cpp", ":/datasets")


def run_trial(missing: Missing, path: Path, device: str) -> TrialRecord | None:
    """Train on one thread, or resume, and append the record. None if another process has it."""
    cell, folder = missing.cell, results_folder() / "papers"
    request = replace(
        cell.request,
        data=cell.corpus if cell.corpus in known_corpora() else str(corpus_path(cell.corpus)),
        protocol=replace(cell.request.protocol, seed=missing.seed),
        compute=ComputeSettings(1, device),
    )
    trial = Trial.of(request, folder)
    folder.mkdir(exist_ok=True)
    try:
        with locked(folder / f"{trial.folder.name}.claim", timeout=0):
            recorded = filter(cell.matches, records.read(path, TrialRecord))
            if any(each.seed == missing.seed for each in recorded):
                return None
            record = _complete(trial, missing)
            records.append(path, record)
            # A run that stayed would pass for a new one, if its record were deleted to redo it.
            shutil.rmtree(trial.folder)
            return record
    except BlockingIOError:
        return None


def _complete(trial: Trial, missing: Missing) -> TrialRecord:
    is_resumed, commit, started = trial.folder.exists(), _commit(), _children_seconds()
    if failure := trial.complete(ignore):
        raise TextgraphError(failure)
    run, cell = trial.result(), missing.cell
    assert run and run.validation and run.test
    return TrialRecord(
        row=cell.row.name,
        corpus=cell.corpus,
        flags=cell.flags,
        settings=asdict(cell.request.model_settings),
        seed=missing.seed,
        validation=round(run.validation.headline, 5),
        test=round(run.test.headline, 5),
        seconds=None if is_resumed else round(_children_seconds() - started, 1),
        peak_memory=run.peak_memory,
        hardware=f"{processor()}, 1 thread, {run.device}",
        commit=commit,
    )


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _commit() -> str:
    """HEAD, with a + if the product's code differs from it."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=records.FOLDER, text=True).strip()

    return git("rev-parse", "--short", "HEAD") + "+" * bool(git("status", "-s", "--", *_CODE))
