"""Running a sweep's trials, and ranking them by validation."""

import shutil
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from textgraph_tui.classification.metrics import Interval
from textgraph_tui.config.request import TrainRequest, differences
from textgraph_tui.config.settings import ClusterSettings, GraphSettings
from textgraph_tui.events import Listener
from textgraph_tui.experiments.trials.batch import complete_all
from textgraph_tui.experiments.trials.trial import Job, Trial, trials_by_seed

_GRAPHS = ".shared-graphs"


@dataclass(frozen=True)
class Standing:
    """One candidate's result, over its seeds."""

    model: str
    settings: str  # those that set it apart from the others
    command: str  # that makes its first seed's run
    failure: str | None
    seeds: list[int] = field(default_factory=list)  # those that have finished
    runs: list[str] = field(default_factory=list)
    validation: float | None = None  # the mean
    spread: float | None = None
    seconds: float | None = None
    measure: str | None = None  # "accuracy" or "micro-F1"
    test: float | None = None  # only the best has one, so that none is chosen by it
    test_interval: Interval | None = None  # the mean of its seeds' 95% intervals


class Sweep:
    def __init__(self, candidates: Sequence[TrainRequest], seeds: int, folder: Path) -> None:
        self._trials = {each: trials_by_seed(each, seeds, folder) for each in candidates}
        self._failures: dict[TrainRequest, str] = {}
        self._titles = dict(zip(candidates, differences(candidates), strict=True))

    def run(self, cluster: ClusterSettings, report: Listener) -> None:
        """Trials that share a graph run together, and it is kept on disk only until they end."""
        by_graph: dict[GraphSettings, list[tuple[TrainRequest, Trial]]] = defaultdict(list)
        for candidate, trials in self._trials.items():
            by_graph[candidate.graph] += [(candidate, trial) for trial in trials]
        work = {}
        for group in by_graph.values():
            first = group[0][1].folder
            shared = first.parent / _GRAPHS / first.name if len(group) > 1 else None
            for candidate, trial in group:
                title = f"{candidate.model} {self._titles[candidate]}".strip()
                work[Job(trial, title, shared)] = candidate
        users = Counter(job.shared_graphs for job in work)
        for job, failure in complete_all(list(work), cluster, report):
            if failure:
                self._failures[work[job]] = failure
            users[job.shared_graphs] -= 1
            if job.shared_graphs and not users[job.shared_graphs]:
                shutil.rmtree(job.shared_graphs, ignore_errors=True)

    def by_candidate(self) -> dict[TrainRequest, Standing]:
        """Each candidate's validation result so far."""
        return {each: self._standing(each) for each in self._trials}

    def standings(self) -> list[Standing]:
        """The best first. One with seeds missing was scored on other splits, so it comes later."""
        found = self.by_candidate()
        best, *rest = sorted(
            found, key=lambda each: (-len(found[each].seeds), -(found[each].validation or 0))
        )
        records = (trial.result() for trial in self._trials[best])
        tests = [each.test for each in records if each and each.validation and each.test]
        first = found[best]
        if tests:
            first = replace(first, test=statistics.mean(each.headline for each in tests))
        if intervals := [each.headline_interval for each in tests if each.headline_interval]:
            low, high = map(statistics.mean, zip(*intervals, strict=True))
            first = replace(first, test_interval=(low, high))
        return [first, *(found[each] for each in rest)]

    def _standing(self, candidate: TrainRequest) -> Standing:
        title, failure = self._titles[candidate], self._failures.get(candidate)
        standing = Standing(candidate.model, title, candidate.command_line, failure)
        done = {
            each.folder: record for each in self._trials[candidate] if (record := each.result())
        }
        scores = [each.validation.headline for each in done.values() if each.validation]
        return replace(
            standing,
            seeds=[each.request.protocol.seed for each in done.values()],
            measure=next((each.measure for each in done.values()), None),
            runs=list(map(str, done)),
            validation=statistics.mean(scores) if scores else None,
            spread=statistics.stdev(scores) if len(scores) > 1 else None,
            seconds=statistics.mean(each.seconds or 0 for each in done.values()) if done else None,
        )
