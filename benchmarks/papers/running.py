"""Running one missing trial, and recording it."""

import os
import shutil
import subprocess
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.common import corpus_path, processor, results_folder
from benchmarks.papers import records
from benchmarks.papers.records import Record
from benchmarks.papers.schedule import Missing
from benchmarks.papers.tables import FIRST_STAGE, PAIRS, Cell, all_cells
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ComputeSettings, EncoderSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import silent
from textgraph_tui.experiments.trials import Trial
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.locks import locked

_CODE = (":/textgraph_tui", ":/cpp", ":/datasets")


def run_trial(missing: Missing, path: Path, device: str) -> Record | None:
    """Train on one thread, or resume, and append the record. None if another process has it."""
    cell, seed, folder = missing.cell, missing.seed, results_folder() / "papers"
    folder.mkdir(exist_ok=True)
    try:
        with locked(folder / f"{cell.table} {cell.row.name} {cell.corpus} {seed}.claim", timeout=0):
            recorded = filter(cell.matches, records.read(path))
            if any(each.seed == seed for each in recorded):
                return None
            request = _request(cell, seed, device)
            if cell.is_joint:
                first_stage = _first_stage(missing, device, folder)
                _finish(first_stage)
                request = replace(request, encoder=EncoderSettings(str(first_stage.folder)))
            trial = Trial.of(request, folder)
            record = _complete(trial, missing)
            records.append(path, record)
            # A run that stayed would pass for a new one, if its record were deleted to redo it.
            if cell.row.name != FIRST_STAGE:
                shutil.rmtree(trial.folder)
            if cell.is_joint or cell.row.name == FIRST_STAGE:
                _release_first_stage(missing, device, folder, path)
            return record
    except BlockingIOError:
        return None


def _request(cell: Cell, seed: int, device: str) -> TrainRequest:
    return replace(
        cell.request,
        data=cell.corpus if cell.corpus in known_corpora() else str(corpus_path(cell.corpus)),
        # As for a corpus that is known by name.
        protocol=replace(cell.request.protocol, seed=seed, transductive=True),
        compute=ComputeSettings(1, device),
    )


def _first_stage(missing: Missing, device: str, folder: Path) -> Trial:
    """The fine-tuning that the joint models of this corpus and seed start from."""
    key = FIRST_STAGE, missing.cell.corpus
    cell = next(each for each in all_cells([]) if (each.row.name, each.corpus) == key)
    return Trial.of(_request(cell, missing.seed, device), folder)


def _release_first_stage(missing: Missing, device: str, folder: Path, path: Path) -> None:
    """Delete its run once it is recorded, and so is every model that starts from it."""
    if all(
        missing.seed in cell.trials
        for cell in all_cells(records.read(path))
        if cell.corpus == missing.cell.corpus and (cell.is_joint or cell.row.name == FIRST_STAGE)
    ):
        shutil.rmtree(_first_stage(missing, device, folder).folder, ignore_errors=True)


def _finish(trial: Trial) -> None:
    if failure := trial.complete(silent):
        raise TextgraphError(failure)


def _complete(trial: Trial, missing: Missing) -> Record:
    is_resumed, commit, started = trial.folder.exists(), _commit(), _children_seconds()
    _finish(trial)
    seconds, run, cell = round(_children_seconds() - started, 1), trial.result(), missing.cell
    assert run and run.validation and run.test
    is_paired = any(cell.row.name in pair for pair in PAIRS)
    return Record(
        row=cell.row.name,
        corpus=cell.corpus,
        flags=cell.flags,
        settings=asdict(cell.request.model_settings),
        seed=missing.seed,
        validation=round(run.validation.headline, 5),
        test=round(run.test.headline, 5),
        seconds=None if is_resumed or run.device != "cpu" else seconds,
        peak_memory=run.peak_memory,
        hardware=f"{processor()}, 1 thread, {_device_name(run.device)}",
        commit=commit,
        correct=records.packed(_correct(Run(trial.folder))) if is_paired else "",
    )


def _correct(run: Run) -> NDArray[np.bool_]:
    """Whether it gave each test document its label."""
    test = run.corpus.members(Split.TEST)
    return np.asarray(run.probabilities[test].argmax(axis=1) == run.corpus.labels[test])


def _device_name(device: str) -> str:
    if device == "cpu":
        return device
    import torch

    return torch.cuda.get_device_name(device)


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _commit() -> str:
    """HEAD, with a + if the product's code differs from it."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=records.FOLDER, text=True).strip()

    return git("rev-parse", "--short", "HEAD") + "+" * bool(git("status", "-s", "--", *_CODE))
