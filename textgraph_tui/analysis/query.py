"""A search of a run's documents, as settings. It is light, since the flags are made from it."""

from dataclasses import dataclass

from textgraph_tui.config.options import Options, option
from textgraph_tui.utils.display import quoted

SPLITS = ("train", "validation", "test", "unlabelled")
ORDERS = ("input", "id", "label", "predicted", "confidence", "length", "unknown")


@dataclass(frozen=True)
class Query(Options):
    search: str | None = option(None, "Words that the text must all hold, or a document's id.")
    split: str | None = option(None, "Only this split.", choices=SPLITS)
    outcome: str | None = option(None, "Only right or wrong answers.", choices=("right", "wrong"))
    label: str | None = option(None, "Only this true label.")
    predicted: str | None = option(None, "Only this predicted label.")
    min_confidence: float = option(0.0, "The least probability.", at_least=0, at_most=1)
    max_confidence: float = option(1.0, "The greatest probability.", at_least=0, at_most=1)
    min_length: int = option(0, "The fewest tokens.", at_least=0)
    max_length: int | None = option(None, "The most tokens.", at_least=0)
    min_unknown: int = option(0, "The fewest tokens that the vocabulary lacks.", at_least=0)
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
            parts.append(f"holding {quoted(self.search)}")
        if self.sort != "input" or self.descending:
            parts.append(f"by {self.sort} {'↓' if self.descending else '↑'}")
        return ", ".join(parts)
