"""Trials on Dask. Only their settings travel: the workers share the data and the runs' folder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from distributed import KilledWorker, as_completed, get_worker

from textgraph_tui.config.settings import ClusterSettings
from textgraph_tui.errors import InputError, describe
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.experiments.trials import TrialJob
from textgraph_tui.nn.devices import count_gpus
from textgraph_tui.pipeline.cluster import connect

_NOT_SHARED = "Its run is not here. Every worker must see this folder, under the same path."


def complete_on_cluster(
    jobs: Sequence[TrialJob], settings: ClusterSettings, report: Listener
) -> Iterator[tuple[TrialJob, str | None]]:
    """Run the unfinished jobs on Dask, and yield each as it ends, with any failure.

    Dask gives a lost worker's trial to another, which goes on from its checkpoint.
    """
    waiting = []
    for job in jobs:
        if job.trial.result():
            yield job, None
        else:
            waiting.append(job)
    if not waiting:
        return
    gpus = count_gpus() if settings.workers and any(map(_may_use_gpu, waiting)) else 0
    report(Progress("Reaching the cluster"))
    with connect(settings) as client:
        futures = {
            client.submit(
                _complete, job, Path.cwd(), settings.workers, gpus, pure=False, priority=-at
            ): job
            for at, job in enumerate(waiting)
        }
        report(Progress(f"0 of {len(waiting)} trials done", 0))
        for done, future in enumerate(as_completed(futures, loop=client.loop), start=1):
            report(Progress(f"{done} of {len(waiting)} trials done", done / len(waiting)))
            job = futures[future]
            try:
                failure = future.result()
            except KilledWorker:
                failure = "Several workers died while they had it."
            except (OSError, InputError) as error:
                failure = describe(error)
            yield job, failure or (None if job.trial.result() else _NOT_SHARED)


def _may_use_gpu(job: TrialJob) -> bool:
    return job.trial.request.uses_torch and job.trial.request.compute.device in ("auto", "cuda")


def _complete(
    job: TrialJob, working_folder: Path, local_workers: int | None, gpus: int
) -> str | None:
    """Run a trial on a worker. Local workers share the machine's cores and GPUs evenly."""
    compute = job.trial.request.compute.shared_by(local_workers)
    if gpus and _may_use_gpu(job):
        compute = replace(compute, device=f"cuda:{get_worker().name % gpus}")
    trial = replace(job.trial, request=replace(job.trial.request, compute=compute))
    return trial.complete(silent, job.shared_graphs, working_folder)
