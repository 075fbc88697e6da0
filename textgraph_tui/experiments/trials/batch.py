"""Completing many trials, in turn or on a cluster."""

from collections.abc import Iterator, Sequence

from textgraph_tui.config.settings import ClusterSettings
from textgraph_tui.events import Listener, Notice, Progress
from textgraph_tui.experiments.trials.trial import Job
from textgraph_tui.utils.optional_imports import optional


def complete_all(
    jobs: Sequence[Job], cluster: ClusterSettings, report: Listener
) -> Iterator[tuple[Job, str | None]]:
    """Each job as it ends, with the cause if it failed. A warning is passed on only once."""
    said: set[Notice] = set()
    ends = _on_cluster(jobs, cluster, report) if cluster.changed() else _in_turn(jobs, report)
    for job, failure in ends:
        for notice in (
            [Notice(f"{job.title} failed. {failure}")] if failure else job.trial.notices()
        ):
            if notice not in said:
                said.add(notice)
                report(notice)
        yield job, failure


def _in_turn(jobs: Sequence[Job], report: Listener) -> Iterator[tuple[Job, str | None]]:
    for done, job in enumerate(jobs):
        report(Progress(f"{done + 1} of {len(jobs)}: {job.title}", done / len(jobs)))
        yield job, job.trial.complete(report, job.shared_graphs)


def _on_cluster(
    jobs: Sequence[Job], cluster: ClusterSettings, report: Listener
) -> Iterator[tuple[Job, str | None]]:
    optional("distributed", cluster.arguments()[0])
    from textgraph_tui.experiments.trials.cluster import complete_on_cluster

    return complete_on_cluster(jobs, cluster, report)
