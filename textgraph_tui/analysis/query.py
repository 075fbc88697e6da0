"""The options of `documents` and `slices`. Flags are made from them, so imports stay light."""

from dataclasses import dataclass

from textgraph_tui.config.options import Options, option
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

SPLITS = ("train", "validation", "test", "unlabelled")
PERIODS = ("day", "week", "month", "quarter", "year")
ORDERS = ("input", "id", "label", "predicted", "confidence", "length", "unknown")


@dataclass(frozen=True)
class Query(Options):
    """Filters and a sort order for a run's documents."""

    search: str | None = option(None, "Words that the text must all contain, or a document's id.")
    split: str | None = option(None, "Only this split.", choices=SPLITS)
    outcome: str | None = option(
        None, "Only right or wrong predictions.", choices=("right", "wrong")
    )
    label: str | None = option(None, "Only this true label.")
    predicted: str | None = option(None, "Only this predicted label.")
    min_confidence: float = option(0.0, "The minimum probability.", at_least=0, at_most=1)
    max_confidence: float = option(1.0, "The maximum probability.", at_least=0, at_most=1)
    min_length: int = option(0, "The fewest tokens.", at_least=0)
    max_length: int | None = option(None, "The most tokens.", at_least=0)
    min_unknown: int = option(0, "The fewest out-of-vocabulary tokens.", at_least=0)
    sort: str = option("input", "The order of the list.", choices=ORDERS)
    descending: bool = option(False, "Reverse the order.")

    def __str__(self) -> str:
        """The filters and the order, in a few words."""
        parts = [
            str(value)
            if each.name in ("split", "outcome")
            else f"{each.name.replace('_', ' ')} {value}"
            for each, value in self.changed()
            if each.name not in ("search", "sort", "descending")
        ]
        if self.search:
            parts.append(f"containing {quoted(self.search)}")
        if self.sort != "input" or self.descending:
            parts.append(f"by {self.sort} {'↓' if self.descending else '↑'}")
        return ", ".join(parts)


@dataclass(frozen=True)
class Slicing(Options):
    """How a column of dates or numbers is cut into slices."""

    period: str | None = option(None, "For dates. Default: by their span.", choices=PERIODS)
    bins: int | None = option(
        None, "For numbers: this many quantile bins. Default: 5.", at_least=2, at_most=1000
    )
    each_value: bool = option(False, "Make a slice of every value, even of dates and numbers.")
    date_format: str | None = option(
        None, "The form of the dates, such as %d/%m/%Y. Default: found from the cells."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.period or self.date_format) + bool(self.bins) + self.each_value > 1:
            flags = [each.flag for each, _ in self.changed()]
            raise InputError(f"{' and '.join(flags)} conflict. Give only one.")
