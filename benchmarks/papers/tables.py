"""The page's tables, and the stored results that each of their cells stands on."""

import shlex
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from benchmarks.papers.records import Record
from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.hyperparameters import BertSettings, JointSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ProtocolSettings, VectorSettings
from textgraph_tui.errors import InputError
from textgraph_tui.experiments.reproduction import STANDARD_CORPORA, TableRow, find_row
from textgraph_tui.runs import migrations

VECTORS = "en_core_web_lg"
# The joint models of a corpus and a seed all start from that run of this row.
FIRST_STAGE = "bert"
# Each row, and the one that it is tested against.
PAIRS = (
    ("bertgcn", "bert"),
    ("bertgat", "bert"),
    ("bertgcn-fixed", "bert"),
    ("mfegcn", "bertgcn"),
    ("mfegcn", "bertgcn-fixed"),
    ("mfegcn", "mfegcn-no-twins"),
    ("mfegcn", "mfegcn-tfidf"),
)


class Table(NamedTuple):
    rows: Sequence[str]
    corpora: Sequence[str] = STANDARD_CORPORA
    labels_per_class: int | None = None


_GRAPH_MODELS = ("textgcn", "sgc", "hetegcn", "tensorgcn", "text-level-gnn", "texting", "gfn")
TABLES = {
    "models": Table(
        (
            *("linear", "textgcn", "textgcn-attention", "textgcn-vectors", "sgc", "sgc-authors"),
            *("hetegcn", "tensorgcn", "tensorgcn-merged", "text-level-gnn", "texting", "texting-m"),
            *("gfn", "pte", "pte-pretrain", "cnn", "lstm"),
        )
    ),
    "variants": Table(
        (
            *("s2gc", "hetegcn-tx-x", "hetegcn-x-tx-x", "hetegcn-x-n", "tensorgcn-intra"),
            *("tensorgcn-shared", "tensorgcn-no-sequential", "tensorgcn-no-semantic"),
            *("tensorgcn-no-syntactic", "tensorgcn-mean", "tensorgcn-max"),
            *("cnn-random", "lstm-random"),
        ),
        ("r8", "mr"),
    ),
    "frozen": Table(("texting-encoder", "texting-e5"), ("ohsumed", "mr")),
    "encoders": Table(("bert", "bertgcn", "bertgat")),
    "mfegcn": Table(
        ("bertgcn-fixed", "mfegcn", "mfegcn-no-twins", "mfegcn-tfidf"),
        ("r8", "r52", "ohsumed", "mr"),
    ),
    "few-labels": Table(
        ("linear", DEFAULT_MODEL, *_GRAPH_MODELS, "pte"), ("snippets", "mr", "ohsumed"), 20
    ),
}
# One schedule for the fine-tuned rows, which a CPU can finish. BertGCN's paper reads 128 subwords.
_FINE_TUNING: dict[str, Any] = {"epochs": 3, "max_tokens": 128, "bfloat16_inference": True}
# After the first stage only MfeGCN fine-tunes, once over its augmented copies.
_JOINT = _FINE_TUNING | {"epochs": 1, "joint_epochs": 1}


class Aggregate(NamedTuple):
    mean: float
    spread: float | None
    seeds: int


class Cost(NamedTuple):
    seconds: float
    peak_memory: int


@dataclass
class Cell:
    table: str
    row: TableRow
    request: TrainRequest  # with the corpus by name, and seed 0
    trials: dict[int, Record] = field(default_factory=dict)  # by seed

    @property
    def corpus(self) -> str:
        return self.request.data

    @property
    def is_joint(self) -> bool:
        return isinstance(self.request.settings, JointSettings)

    @property
    def flags(self) -> str:
        request = self.request
        groups = request.words, request.encoder, request.graph, request.protocol
        return shlex.join(word for group in groups for word in group.arguments())

    @property
    def published(self) -> float | None:
        """In per cent."""
        is_comparable = not TABLES[self.table].labels_per_class
        return self.row.published.get(self.corpus) if is_comparable else None

    @property
    def rerun(self) -> float | None:
        """The independent rerun's figure, in per cent."""
        return self.row.rerun.get(self.corpus) if self.published else None

    def matches(self, record: Record) -> bool:
        """Whether the record was made with this cell's present settings.

        Its settings are read as a stored run's are, so adding a setting outdates no record.
        """
        if (record.row, record.corpus) != (self.row.name, self.corpus):
            return False
        stored = migrations.model_settings(self.request.model, record.settings)
        try:
            settings = self.request.spec.settings(**stored)
        except (TypeError, InputError):  # one has since been removed or restricted
            return False
        return record.flags == self.flags and settings == self.request.settings

    def aggregate(self) -> Aggregate | None:
        if not (trials := self.trials.values()):
            return None
        scores = [each.test for each in trials]
        spread = statistics.stdev(scores) if len(scores) > 1 else None
        return Aggregate(statistics.mean(scores), spread, len(scores))

    def cost(self) -> Cost | None:
        """On one core: of the trials that were timed there."""
        if timed := [each for each in self.trials.values() if each.seconds]:
            seconds = statistics.median(each.seconds or 0 for each in timed)
            return Cost(seconds, max(each.peak_memory or 0 for each in timed))
        return None


def all_cells(trials: Sequence[Record]) -> list[Cell]:
    """Every table's cells, row by row. A later record replaces an earlier one of its seed."""
    cells = []
    for name, table in TABLES.items():
        protocol = ProtocolSettings(labels_per_class=table.labels_per_class)
        for row in map(find_row, table.rows):
            for corpus in table.corpora:
                common = TrainRequest(corpus, protocol=protocol, words=VectorSettings(VECTORS))
                cell = Cell(name, row, row.request(common))
                if isinstance(settings := cell.request.settings, BertSettings):
                    schedule = _JOINT if cell.is_joint else _FINE_TUNING
                    cell.request = replace(cell.request, settings=replace(settings, **schedule))
                cell.trials = {each.seed: each for each in filter(cell.matches, trials)}
                cells.append(cell)
    return cells
