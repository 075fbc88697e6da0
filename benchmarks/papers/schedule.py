"""Which trials are missing, and the order to run them in."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.papers.records import Record
from benchmarks.papers.tables import Cell
from textgraph_tui.experiments.reproduction import all_rows

_SECONDS_FOR_ONE_SEED = 600
# Guesses, which only order the trials: a run's time next to that on MR, and the time on MR of a
# model that has no record yet.
_RELATIVE_COST = {"mr": 1, "snippets": 1, "r8": 2, "ohsumed": 2.5, "r52": 3, "20ng": 15}
_SECONDS_WITH_ENCODER, _SECONDS_WITHOUT = 1200, 15


class Missing(NamedTuple):
    cell: Cell
    seed: int
    seconds: float  # expected

    @property
    def title(self) -> str:
        return f"{self.cell.table}: {self.cell.row.name} on {self.cell.corpus}, seed {self.seed}"


def missing_trials(
    cells: Sequence[Cell], records: Sequence[Record], seeds: int, on_gpu: bool = False
) -> list[Missing]:
    """The cheapest first, with every cell's first seed before any second.

    On a CPU, a slow cell gets only one seed.
    """
    missing = []
    for cell in cells:
        seconds = expected_seconds(cell, records)
        wanted = range(seeds if on_gpu or seconds < _SECONDS_FOR_ONE_SEED else 1)
        missing += [Missing(cell, seed, seconds) for seed in wanted if seed not in cell.trials]
    # A joint model waits for its first stage.
    return sorted(missing, key=lambda each: (each.seed > 0, each.cell.is_joint, each.seconds))


def expected_seconds(cell: Cell, records: Sequence[Record]) -> float:
    """The cell's own time, or else its model's on this corpus, or else scaled from others."""
    if own := cell.cost():
        return own.seconds
    rows = {name for name, row in all_rows().items() if row.model == cell.row.model}
    times = [(each.corpus, each.seconds) for each in records if each.seconds and each.row in rows]
    here = [seconds for corpus, seconds in times if corpus == cell.corpus]
    on_mr = [seconds / _RELATIVE_COST[corpus] for corpus, seconds in times] or [
        _SECONDS_WITH_ENCODER if cell.request.spec.uses_encoder else _SECONDS_WITHOUT
    ]
    return statistics.median(here or [each * _RELATIVE_COST[cell.corpus] for each in on_mr])
