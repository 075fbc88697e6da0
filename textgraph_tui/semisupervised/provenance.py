"""Which labelled documents a document's pseudo-label comes from, and along which paths.

Label propagation is a random walk read backwards: a document takes the labels at which walks from
it end.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from, with_values
from textgraph_tui.semisupervised.document_graph import DocumentGraph, transition_matrix
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under
from textgraph_tui.utils.display import counted

_STEPS = 30
# The chance that a walk goes on. Tuning the training must not change how a stored run is explained.
_GOING_ON = 0.85


class LabelPath(NamedTuple):
    """A labelled node, its share of the walks that meet a label, and the likeliest path to it."""

    node: int
    share: float
    path: list[int]  # the nodes before it, the first step first


def trace_labels(
    adjacency: csr_array, labels: Indices, edges: Floats, count: int, own: int | None = None
) -> list[LabelPath]:
    """The labelled nodes that a random walk from one document most often meets first.

    Args:
        adjacency: The graph's edge weights.
        labels: Each node's class, or NO_LABEL.
        edges: The weight of the document's edge to each node.
        count: The most sources to return, the largest share first.
        own: The document's node, if it has one. Walks that return to it are dropped.
    """
    from scipy.sparse.csgraph import dijkstra

    if not edges.any():
        return []
    is_labelled = labels != NO_LABEL
    goes_on = ~is_labelled
    if own is not None:
        is_labelled[own] = goes_on[own] = False
    steps = csr_array(transition_matrix(adjacency) * (_GOING_ON * goes_on[:, None]))
    steps.eliminate_zeros()
    walks = first_step = edges / edges.sum()
    arrivals = np.zeros(len(labels))
    for _ in range(_STEPS):
        arrivals += walks * is_labelled
        walks = walks @ steps

    # The document is one more node, so that paths can start from it.
    start = len(labels)
    graph = vstack([steps, csr_array(_GOING_ON * first_step[None])], format="csr")
    graph.resize(start + 1, start + 1)
    lengths = with_values(graph, -np.log(graph.data))
    _, previous = dijkstra(lengths, indices=start, return_predecessors=True)

    def path_to(node: int) -> list[int]:
        before = int(previous[node])
        return [] if before == start else [*path_to(before), before]

    ranked = np.argsort(-arrivals, kind="stable")[: min(count, np.count_nonzero(arrivals))]
    return [
        LabelPath(at, float(arrivals[at] / arrivals.sum()), path_to(at)) for at in ranked.tolist()
    ]


@dataclass(frozen=True)
class PoolSummary:
    """What a run keeps of its pool, to report and to explain. Prediction needs none of it."""

    adjacency: csr_array
    labels: Indices  # of each node, or NO_LABEL
    named: Indices  # the classes whose names were used

    @classmethod
    def of(cls, graph: DocumentGraph, labels: Indices, names: Floats) -> Self:
        """Summarise the arguments of `transduce`."""
        return cls(graph.adjacency, labels, np.flatnonzero(names.any(axis=1)))

    def findings(self) -> list[str]:
        sources = []
        if labelled := int(np.count_nonzero(self.labels != NO_LABEL)):
            sources.append(counted(labelled, "label"))
        if len(self.named):
            sources.append(counted(len(self.named), "class name"))
        return [
            f"Propagated {' and '.join(sources)} over a nearest-neighbour graph of "
            f"{counted(len(self.labels), 'document')}."
        ]

    def state_dict(self) -> Arrays:
        adjacency = prefixed("adjacency", matrix_arrays(self.adjacency))
        return adjacency | {"labels": self.labels, "named": self.named}

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(matrix_from(under("adjacency", state)), state["labels"], state["named"])
