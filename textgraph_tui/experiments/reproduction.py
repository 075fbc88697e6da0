"""The papers' tables: models by corpora by seeds, beside the published scores."""

import statistics
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import resources
from pathlib import Path

from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ClusterSettings, EncoderSettings, VectorSettings
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener
from textgraph_tui.experiments.trials import TrialJob, complete_all, corpus_name, trials_by_seed
from textgraph_tui.utils.display import quoted

STANDARD_CORPORA = ("r8", "r52", "ohsumed", "mr", "20ng")


@dataclass(frozen=True)
class TableRow:
    """A row of the papers' table: a model with its settings, and its published scores."""

    name: str
    model: str
    source: str | None = None
    published: dict[str, float] = field(default_factory=dict)
    rerun: dict[str, float] = field(default_factory=dict)
    unconfirmed: list[str] = field(default_factory=list)
    encoder: str | None = None
    weighting: str | None = None
    vectors: str | None = None
    presets: dict[str, str] = field(default_factory=dict)  # by corpus
    set: dict[str, Value] = field(default_factory=dict)
    on: dict[str, dict[str, Value]] = field(default_factory=dict)

    def request(self, common: TrainRequest) -> TrainRequest:
        """This row's model and settings, with all else as it is for every row."""
        settings = self.set | self.on.get(common.data, {})
        common = replace(
            common,
            encoder=EncoderSettings(self.encoder or common.encoder.encoder),
            words=VectorSettings(self.vectors) if self.vectors else common.words,
            graph=replace(
                common.graph,
                preset=self.presets.get(common.data, common.graph.preset),
                weighting=self.weighting or common.graph.weighting,
            ),
        )
        return common.for_model(self.model, {key: str(value) for key, value in settings.items()})


@cache
def all_rows() -> dict[str, TableRow]:
    """The rows by name: those of papers.toml, and one for every other model."""
    tables = tomllib.loads((resources.files(__package__) / "papers.toml").read_text("utf-8"))
    tables |= {name: {} for name in MODELS if name not in tables}
    return {name: TableRow(name, **({"model": name} | table)) for name, table in tables.items()}


def find_row(name: str) -> TableRow:
    if name not in all_rows():
        raise InputError(f"There is no model {quoted(name)}. Choose from: {', '.join(all_rows())}.")
    return all_rows()[name]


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
    """One row's trials on one corpus."""

    def __init__(self, row: TableRow, common: TrainRequest, seeds: int, folder: Path) -> None:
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
        terms = [scores[0].protocol]
        if records[0].test is None:
            terms.append("on validation")
        if records[0].measure != "accuracy":
            terms.append(records[0].measure)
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
    rows: Sequence[TableRow], corpora: Sequence[str], common: TrainRequest, seeds: int, folder: Path
) -> list[Cell]:
    names = dict.fromkeys(map(corpus_name, corpora))
    return [Cell(row, replace(common, data=name), seeds, folder) for name in names for row in rows]


def fill(cells: Sequence[Cell], cluster: ClusterSettings, report: Listener) -> None:
    """Run the trials seed by seed, so that an interrupted table covers every cell first."""
    work = {
        TrialJob(
            trial, f"{cell.row.name} on {cell.request.data}, seed {trial.request.protocol.seed}"
        ): cell
        for cell in cells
        for trial in cell.trials
    }
    jobs = sorted(work, key=lambda job: job.trial.request.protocol.seed)
    for job, failure in complete_all(jobs, cluster, report):
        work[job].failure = work[job].failure or failure
