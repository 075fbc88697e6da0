"""One label for a text that several annotators have answered."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.readers.label_cells import parse_cell
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted

T = TypeVar("T", bound=Hashable)


def majority(votes: Iterable[T]) -> T | None:
    """The commonest vote, or None if there is none or a tie."""
    top = Counter(votes).most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None


def vote_of(cell: object) -> frozenset[str]:
    """The names in a label cell, so that cells which differ only in form or order are equal."""
    text = cell_text(cell).strip()
    names = parse_cell(text)
    return frozenset(filter(None, [text] if names is None else names))


def merge_rows(groups: Iterable[Sequence[Row]], column: str | None, source: str) -> Items:
    """Yield one row for each group: the first that has the majority's answer in `column`."""
    ties = 0
    for rows in groups:
        if column is None or len(rows) == 1:
            yield rows[0]
            continue
        votes = [vote_of(row.cells.get(column)) for row in rows]
        if winner := majority(filter(None, votes)):
            yield rows[votes.index(winner)]
        elif any(votes):
            ties += 1
            yield Row.of(rows[0].place, rows[0].cells | {column: None})
        else:
            yield rows[0]
    if ties:
        yield ties_notice(source, ties)


def ties_notice(source: str, ties: int) -> Notice:
    """The warning for answers that have no majority."""
    return Notice(
        f"In {source}, annotators are tied on {counted(ties, 'answer')}, which "
        "count as unlabelled. Elsewhere the ground truth or the majority is taken."
    )
