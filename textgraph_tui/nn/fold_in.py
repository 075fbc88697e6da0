"""How a document meets a word-document graph that is no longer held.

A document links only to its words and to itself, so its row of Â = D^-1/2 A D^-1/2 is

    a_w = x_w / √(d D_w)  for its words,  and  1 / d  for itself,        d = 1 + Σ_w x_w

with x its edge weights. That needs only the words' statistics, and holds for a new text too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import EdgeWeigher, build_graph, normalize
from textgraph_tui.graphs.sharing import shared
from textgraph_tui.graphs.sizes import ENTRY_BYTES, GraphSize
from textgraph_tui.nn.stages import Context, Task
from textgraph_tui.ops.matrices import rows_of
from textgraph_tui.utils.arrays import Arrays


@dataclass(frozen=True)
class FrozenGraph:
    weigher: EdgeWeigher
    word_degrees: NDArray[np.float64]

    def rows(self, tokens: Tokens) -> tuple[csr_array, NDArray[np.float32]]:
        """The documents' rows of Â over the words, and their self-loops as a column."""
        edges = self.weigher.edges(tokens)
        degrees = 1 + edges.sum(axis=1, dtype=np.float64)
        edges.data /= np.sqrt(degrees[rows_of(edges)] * self.word_degrees[edges.indices])
        return edges, (1 / degrees[:, None]).astype(np.float32)

    def state_dict(self) -> Arrays:
        return self.weigher.state_dict() | {"word_degrees": self.word_degrees}

    @classmethod
    def restore(cls, context: Context, state: Arrays) -> Self:
        return cls(EdgeWeigher.restore(context.graph, state), state["word_degrees"])


def bytes_to_propagate(size: GraphSize, width: float, context: Context) -> float:
    """Â and its tiles; and for each node its weights, their moments, and what a step holds."""
    on_host = 2 * ENTRY_BYTES * size.entries + 11 * 4 * width * size.nodes
    return max(size.bytes_to_build, on_host * (context.device == "cpu"))


def normalized_graph(task: Task, context: Context) -> tuple[csr_array, FrozenGraph]:
    """TextGCN's Â."""
    tokens, settings, threads = task.graph_tokens, context.graph, context.threads
    raw = shared(
        "adjacency",
        tokens,
        settings,
        lambda: build_graph(tokens, settings, threads, task.report).adjacency,
    )
    adjacency, degrees = normalize(raw, threads)
    return adjacency, FrozenGraph(EdgeWeigher.fit(tokens, settings), degrees[len(tokens) :])
