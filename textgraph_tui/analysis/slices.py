"""A run's accuracy on each slice of its documents: a column's values, periods or ranges."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.query import Slicing
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.classification.labels import shown
from textgraph_tui.classification.metrics import Interval, accuracy_interval
from textgraph_tui.corpus.dates_and_numbers import Dates, NotADateError, parse_dates, parse_numbers
from textgraph_tui.corpus.documents import canonical, find_column
from textgraph_tui.corpus.origins import is_provenance_column
from textgraph_tui.errors import InputError
from textgraph_tui.training.scoring import majority_class
from textgraph_tui.utils.display import quoted

_BUILT_IN = ("label", "predicted", "length")
_MAX_VALUES = 12  # a column with no more than these is not binned, unless that is asked for
_BINS = 5
_IDENTIFIER = re.compile(r"(^|_)(id|code|zip|version)$")
_COMPACT_DATE = re.compile(r"((19|20)\d\d[01]\d[0-3]\d)?")


@dataclass(frozen=True)
class Slice:
    """The score of the documents that share a value.

    Attributes:
        value: The cell, period or range. It is empty for the documents whose cell is.
        accuracy: Subset accuracy, if multi-label.
        interval: Its 95% confidence interval.
        baseline: The accuracy of always predicting the training split's majority class.
    """

    value: str
    documents: int
    accuracy: float
    interval: Interval
    baseline: float


def slice_columns(scored: ScoredRun) -> list[str]:
    """The names that `slice_scores` can slice this run by."""
    return list(dict.fromkeys([*data_columns(scored), *_BUILT_IN]))


def data_columns(scored: ScoredRun) -> list[str]:
    """The corpus's other columns, less its texts and those that say where its labels came from."""
    names = (name for name in scored.run.documents.columns if not is_text_column(scored, name))
    return [name for name in names if not is_provenance_column(name)]


def is_text_column(scored: ScoredRun, name: str) -> bool:
    """Whether a column is one of those that were joined into the text, or an export's join."""
    joined = list(map(canonical, scored.run.record.request.reading.text_column))
    return canonical(name) in joined or (name == "text" and len(joined) > 1)


def slice_scores(
    scored: ScoredRun, by: str, split: str | None = None, slicing: Slicing | None = None
) -> list[Slice]:
    """Score each slice of a split, worst first.

    Args:
        scored: The run.
        by: One of its corpus's other columns, or label, predicted or length (in tokens).
        split: By default test, or else validation.
        slicing: How to group dates and numbers. By default that is chosen from the cells.
    """
    sample, column = scored.sample(split), find_column(by, slice_columns(scored), "The run")
    members = sample.positions
    values = slice_values(scored, column, slicing or Slicing(), members.tolist())
    if not len(members):
        raise InputError("The run has no labelled documents to score. Label some, and train again.")
    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[value].append(row)
    majority, found = majority_class(scored.corpus), []
    for value, own_rows in rows.items():
        own, weights = members[own_rows], sample.weights[own_rows]
        labels = scored.truth[own]
        correct = labels == scored.predicted[own]
        interval = accuracy_interval(correct, scored.corpus.sampling_units(own), weights)
        accuracy, baseline = (
            float(np.average(each, weights=weights)) for each in (correct, labels == majority)
        )
        found.append(Slice(value, len(own), accuracy, interval, baseline))
    return sorted(found, key=lambda each: (each.accuracy, -each.documents, each.value))


def slice_values(scored: ScoredRun, column: str, slicing: Slicing, members: list[int]) -> list[str]:
    """The slice of each of `members`. The whole column decides what kind it is."""
    if column in scored.run.documents.columns:
        cells = [cell.strip() for cell in scored.run.documents.columns[column]]
    elif column == "length":
        cells = list(map(str, scored.lengths.tolist()))
    else:
        answers = scored.truth if column == "label" else scored.predicted
        return [shown(scored.answers[number]) for number in answers[members]]

    reading, name = scored.run.record.request.reading, canonical(column)
    is_time = name == canonical(reading.time_column or "")
    date_format = slicing.date_format or (reading.date_format if is_time else None)
    if slicing.period or slicing.date_format:
        return _periods(parse_dates(cells, column, date_format)[members], slicing.period)
    numbers = parse_numbers(cells)
    if slicing.bins:
        if numbers is None:
            raise InputError(f"The column {quoted(column)} is not all numbers. Drop --bins.")
        return _ranges(numbers[members], slicing.bins)

    is_identifier = _IDENTIFIER.search(name) or name == canonical(reading.group_column or "")
    if not (slicing.each_value or is_identifier) and len(set(cells)) > _MAX_VALUES:
        if numbers is None or is_time or all(map(_COMPACT_DATE.fullmatch, cells)):
            with suppress(NotADateError):
                return _periods(parse_dates(cells, column, date_format)[members], None)
        if numbers is not None:
            return _ranges(numbers[members], _BINS)
    return [cells[at] for at in members]


def _periods(dates: Dates, period: str | None) -> list[str]:
    days = dates.astype("datetime64[D]")
    known = days[~np.isnat(days)]
    if period is None:
        span = int(np.ptp(known).astype(int)) if len(known) else 0
        period = "day" if span < 14 else "week" if span < 45 else "month" if span < 1500 else "year"
    names = {}
    for day in np.unique(known).tolist():
        year, week, _ = day.isocalendar()
        names[day] = {
            "day": day.isoformat(),
            "week": f"{year}-W{week:02}",
            "month": f"{day:%Y-%m}",
            "quarter": f"{day.year}-Q{(day.month + 2) // 3}",
            "year": str(day.year),
        }[period]
    return [names.get(day, "") for day in days.tolist()]


def _ranges(numbers: NDArray[np.float64], bins: int) -> list[str]:
    """Quantile bins, each named by the least and the greatest number in it."""
    is_known = ~np.isnan(numbers)
    if not is_known.any():
        return [""] * len(numbers)
    edges = np.quantile(numbers[is_known], np.arange(1, bins) / bins, method="lower")
    indices = np.where(is_known, np.searchsorted(edges, numbers), -1)
    names = {
        at: _range_name(numbers[indices == at].tolist()) for at in set(indices.tolist()) - {-1}
    }
    return [names.get(at, "") for at in indices.tolist()]


def _range_name(numbers: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.12g}" for end in (min(numbers), max(numbers))))


def slice_members(
    scored: ScoredRun, column: str, value: str, split: str | None = None
) -> list[int]:
    """The positions of a slice's documents, the errors first."""
    members = scored.labelled(split).tolist()
    values = slice_values(scored, column, Slicing(), members)
    own = [at for at, each in zip(members, values, strict=True) if each == value]
    return sorted(own, key=lambda at: bool(scored.labels[at] == scored.predicted[at]))
