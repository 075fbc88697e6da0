"""Where a neighbourhood's nodes go in a grid of cells: five columns, with the centre between.

Where that would leave too little of each text, a word's documents hang beneath it instead.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from rich.cells import cell_len

from textgraph_tui.analysis.neighborhood import Branch, DocumentEdge, Neighborhood
from textgraph_tui.tui.text import clipped
from textgraph_tui.utils.display import one_line

_ROWS_PER_WORD = 3
_SPACED_FROM = 16  # rows, from which each word gets one more, to set it apart from the next
_FIVE_COLUMNS_FROM = 110  # cells
# The least share of the heaviest edge's weight for a line of one, two and three dots.
_THICKNESS_FROM = (0.12, 0.4, 0.75)
BULLET = "●"  # stands for the label's letter, at the end of a document that faces the centre


@dataclass(frozen=True, eq=False)
class Node:
    kind: Literal["word", "document"]
    name: str  # the word, or the document's id
    label: str | None
    column: int  # 0 for the centre, ±1 for words, ±2 for their documents
    x: int
    y: int
    text: str
    parent: "Node | None" = None
    weight: float = 0  # of the edge to the parent
    thickness: int = 0

    @property
    def edge(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The cells at which the edge leaves the parent and meets this node."""
        assert self.parent is not None
        side = 1 if self.column > 0 else -1
        return self.parent.beside(side), self.beside(-side)

    def beside(self, side: int) -> tuple[int, int]:
        return (self.x + cell_len(self.text) if side > 0 else self.x - 1), self.y

    def covers(self, x: int, y: int) -> bool:
        return y == self.y and self.x <= x < self.x + cell_len(self.text)


def is_stacked(width: int) -> bool:
    """Whether documents go beneath their word, and not beyond it."""
    return width < _FIVE_COLUMNS_FROM


def arrange(
    neighborhood: Neighborhood,
    label: str | None,
    width: int,
    height: int,
    excerpt: Callable[[str, str, int], str],
) -> list[Node]:
    """Place as many of the strongest branches as fit, the more positive half on the right.

    Args:
        neighborhood: What to place.
        label: The centre's label.
        width: In cells.
        height: In cells.
        excerpt: Gives the text of a document, by its id, around a word and for a width.

    Returns:
        The nodes, the centre first.
    """
    name = one_line(neighborhood.center)
    if neighborhood.measure == "pmi":
        text = clipped(name, width // 6)
        center = Node("word", name, None, 0, (width - cell_len(text)) // 2, (height - 1) // 2, text)
    else:
        center = Node("document", name, label, 0, width // 2 - 1, (height - 1) // 2, f"({BULLET})")
    rows = _ROWS_PER_WORD + (height >= _SPACED_FROM and not is_stacked(width))
    shown = neighborhood.branches[: 2 * max(1, height // rows)]
    shown = sorted(shown, key=lambda branch: -branch.weight)
    split = math.ceil(len(shown) / 2)
    nodes = [center]
    for side, branches in (1, shown[:split]), (-1, shown[split:][::-1]):
        if branches:
            nodes += _side(center, side, branches, shown, (width, height), excerpt)
    return nodes


def _side(
    center: Node,
    side: int,
    branches: list[Branch],
    every: list[Branch],
    size: tuple[int, int],
    excerpt: Callable[[str, str, int], str],
) -> list[Node]:
    width, height = size
    origin, stacked = center.beside(side)[0], is_stacked(width)
    span = width - 1 - origin if side > 0 else origin
    word_start = max(4, round(0.17 * span))
    if stacked:
        word_width, document_start = span // 2, word_start + 2
    else:
        word_width = min(span // 3, max(5, *(cell_len(one_line(each.word)) for each in branches)))
        document_start = word_start + word_width + max(4, round(0.07 * span))
    text_width = span - document_start - 2
    rows = height / len(branches)
    heaviest_word = max(abs(each.weight) for each in every)
    heaviest_document = max(
        (edge.edge_weight for each in every for edge in each.documents), default=0
    )

    def left_of(start: int, text: str) -> int:
        return origin + start if side > 0 else origin - start - cell_len(text) + 1

    def word_node(branch: Branch, y: int) -> Node:
        text = clipped(one_line(branch.word), word_width)
        x, thickness = left_of(word_start, text), _thickness(abs(branch.weight), heaviest_word)
        return Node("word", branch.word, None, side, x, y, text, center, branch.weight, thickness)

    def document_node(edge: DocumentEdge, word: Node, y: int) -> Node:
        text = clipped(one_line(excerpt(edge.id, word.name, text_width)), text_width)
        text = f"{BULLET} {text}" if side > 0 else f"{text} {BULLET}"
        x, weight = left_of(document_start, text), edge.edge_weight
        thickness = _thickness(weight, heaviest_document)
        return Node("document", edge.id, edge.label, 2 * side, x, y, text, word, weight, thickness)

    nodes = []
    for number, branch in enumerate(branches):
        edges = branch.documents[: max(0, int(rows) - (stacked or rows >= 4))]
        top = int(number * rows + (rows - max(1, len(edges) + stacked)) / 2)
        beside = min(top + max(0, len(edges) - 1) // 2, height - 2)  # its weight is a row below
        word = word_node(branch, top if stacked else beside)
        nodes.append(word)
        nodes += (document_node(edge, word, y) for y, edge in enumerate(edges, top + stacked))
    return nodes


def _thickness(weight: float, heaviest: float) -> int:
    return sum(weight > share * heaviest for share in _THICKNESS_FROM)
