"""Running a table's trials, and aggregating their scores over the seeds."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ClusterSettings
from textgraph_tui.events import Listener
from textgraph_tui.experiments.reproduction.rows import Row
from textgraph_tui.experiments.trials.batch import complete_all
from textgraph_tui.experiments.trials.trial import Job, corpus_name, trials_by_seed


@dataclass(frozen=True)
class Result:
    """One model on one corpus. Scores are fractions, and are the validation's under --no-test."""

    model: str
    corpus: str
    published: float | None
    published_confirmed: bool
    published_source: str | None
    command: str  # that makes the first seed's run
    failure: str | None
    seeds: list[int] = field(default_factory=list)  # those that have finished
    runs: list[str] = field(default_factory=list)
    accuracies: list[float] = field(default_factory=list)
    mean: float | None = None
    spread: float | None = None  # the sample standard deviation
    seconds: float | None = None  # the mean
    peak_memory: int | None = None  # the most, in bytes
    protocol: str | None = None
    vectors: str | None = None
    encoder: str | None = None
    devices: list[str] = field(default_factory=list)


class Cell:
    def __init__(self, row: Row, common: TrainRequest, seeds: int, folder: Path) -> None:
        self.row, self.request = row, row.request(common)
        self.trials = trials_by_seed(self.request, seeds, folder)
        self.failure: str | None = None

    def result(self) -> Result:
        row, corpus, protocol = self.row, self.request.data, self.request.protocol
        comparable = not (protocol.no_test or protocol.hides_labels)
        published = row.published.get(corpus) if comparable else None
        result = Result(
            row.name,
            corpus,
            published=published and round(published / 100, 4),
            published_confirmed=published is not None and corpus not in row.unconfirmed,
            published_source=row.source if published else None,
            command=self.request.command_line,
            failure=self.failure,
        )
        done = {trial.folder: record for trial in self.trials if (record := trial.result())}
        records = list(done.values())
        scores = [score for each in records if (score := each.test or each.validation)]
        if not scores:
            return result
        accuracies = [score.headline for score in scores]
        terms = [scores[0].protocol, *["on validation"] * (records[0].test is None)]
        terms += [records[0].measure] * records[0].multi_label
        if protocol.label_share:
            terms.append(f"{100 * protocol.label_share:g}% of the labels")
        if protocol.labels_per_class:
            terms.append(f"{protocol.labels_per_class} labels a class")
        return replace(
            result,
            seeds=[each.request.protocol.seed for each in records],
            runs=list(map(str, done)),
            accuracies=accuracies,
            mean=statistics.mean(accuracies),
            spread=statistics.stdev(accuracies) if len(accuracies) > 1 else None,
            seconds=statistics.mean(each.seconds or 0 for each in records),
            peak_memory=max(each.peak_memory or 0 for each in records),
            protocol=", ".join(terms),
            vectors=records[0].vectors,
            encoder=records[0].request.encoder.encoder,
            devices=sorted({each.device for each in records}),
        )


def plan(
    rows: Sequence[Row], corpora: Sequence[str], common: TrainRequest, seeds: int, folder: Path
) -> list[Cell]:
    names = dict.fromkeys(map(corpus_name, corpora))
    return [Cell(row, replace(common, data=name), seeds, folder) for name in names for row in rows]


def fill(cells: Sequence[Cell], cluster: ClusterSettings, report: Listener) -> None:
    """Run the trials seed by seed, so that an interrupted table covers every cell first."""
    work = {
        Job(
            trial, f"{cell.row.name} on {cell.request.data}, seed {trial.request.protocol.seed}"
        ): cell
        for cell in cells
        for trial in cell.trials
    }
    jobs = sorted(work, key=lambda job: job.trial.request.protocol.seed)
    for job, failure in complete_all(jobs, cluster, report):
        work[job].failure = work[job].failure or failure
