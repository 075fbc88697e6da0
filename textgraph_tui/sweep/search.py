"""Running a sweep's trials, and ranking them by validation."""

import shutil
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from textgraph_tui.events import Notice, Progress, Report
from textgraph_tui.request import TrainRequest, differences
from textgraph_tui.trials import Trial, trials_by_seed

_GRAPHS = ".shared-graphs"


@dataclass(frozen=True)
class Standing:
    """One choice of settings, over its seeds."""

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


class Sweep:
    def __init__(self, candidates: Sequence[TrainRequest], seeds: int, folder: Path) -> None:
        self._folder = folder
        self._trials = {each: trials_by_seed(each, seeds, folder) for each in candidates}
        self._failures: dict[TrainRequest, str] = {}
        self._titles = dict(zip(candidates, differences(candidates), strict=True))

    def run(self, report: Report) -> None:
        """Trials that share a graph run together, and it is kept on disk only until they end."""
        candidates, done = list(self._trials), 0
        said: set[Notice] = set()
        graphs = list(dict.fromkeys(each.graph for each in candidates))
        candidates.sort(key=lambda each: graphs.index(each.graph))
        total = sum(map(len, self._trials.values()))
        for _, group in groupby(candidates, lambda each: each.graph):
            work = [(each, trial) for each in group for trial in self._trials[each]]
            shared = self._folder / _GRAPHS / Trial.of(work[0][0], Path()).folder.name
            for candidate, trial in work:
                title = f"{candidate.model} {self._titles[candidate]}".strip()
                report(Progress(f"{done + 1} of {total}: {title}", done / total))
                if failure := trial.complete(report, shared if len(work) > 1 else None):
                    self._failures[candidate] = failure
                    report(Notice(f"{title} failed. {failure}"))
                for notice in trial.notices():
                    if notice not in said:
                        said.add(notice)
                        report(notice)
                done += 1
            shutil.rmtree(shared, ignore_errors=True)

    def standings(self) -> list[Standing]:
        """The best first. One with seeds missing was scored on other splits, so it comes later."""
        found = {each: self._standing(each) for each in self._trials}
        best, *rest = sorted(
            found, key=lambda each: (-len(found[each].seeds), -(found[each].validation or 0))
        )
        records = (trial.result() for trial in self._trials[best])
        tests = [each.test.headline for each in records if each and each.validation and each.test]
        first = replace(found[best], test=statistics.mean(tests) if tests else None)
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
