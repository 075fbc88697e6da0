"""Fold-in: a document's row of the normalised word-document graph, without the graph.

A document links only to its words and to itself, so its row of Â = D^-1/2 A D^-1/2 is

    a_w = x_w / √(d D_w)  for its words,  and  1 / d  for itself,        d = 1 + Σ_w x_w

with x its edge weights. That needs only the words' statistics, so it holds for a new text too.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import EdgeWeigher
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.ops.matrices import rows_of
from textgraph_tui.stages import Context
from textgraph_tui.utils.arrays import Arrays, Floats, Indices


@dataclass(frozen=True)
class DocumentRows:
    """Some documents' rows of Â. A graph convolution is `from_words(…) + from_self(…)`."""

    edges: csr_array  # a_w: documents by words
    loops: Floats  # 1 / d: documents by 1
    nodes: Indices  # each document's node, or NO_NODE for a new text
    device: str

    def select(self, positions: Indices | slice) -> Self:
        edges, loops, nodes = self.edges[positions], self.loops[positions], self.nodes[positions]
        return replace(self, edges=edges, loops=loops, nodes=nodes)

    def from_words(self, word_states: Tensor) -> Tensor:
        """Σ_w a_w word_states[w], for each document."""
        return self.operator @ word_states

    def from_self(self, stored: Tensor, compute: Callable[[Indices], Tensor]) -> Tensor:
        """The documents' `own_states`, divided by d."""
        return self.loop_weights * self.own_states(stored, compute)

    def own_states(self, stored: Tensor, compute: Callable[[Indices], Tensor]) -> Tensor:
        """Each document's state: its node's row of `stored`, or a computed one if it is new.

        `compute` gets the new documents' positions among these rows, and is called only if needed.
        """
        states = stored[self.node_indices]
        if len(new := np.flatnonzero(self.nodes == NO_NODE)):
            states[torch.from_numpy(new).to(self.device)] = compute(new)
        return states

    @cached_property
    def operator(self) -> SparseOperator:
        return SparseOperator(self.edges, self.device)

    @cached_property
    def loop_weights(self) -> Tensor:
        return torch.from_numpy(self.loops).to(self.device)

    @cached_property
    def node_indices(self) -> Tensor:
        return torch.from_numpy(self.nodes).to(self.device)

    @cached_property
    def owners(self) -> Tensor:
        """The row of each entry of `edges`."""
        return torch.from_numpy(rows_of(self.edges)).to(self.device)


class FoldIn:
    """What a trained model keeps of its graph: the edge weighting and the words' degrees D_w."""

    def __init__(
        self, weigher: EdgeWeigher, word_degrees: NDArray[np.float64], device: str
    ) -> None:
        self.weigher, self.word_degrees, self._device = weigher, word_degrees, device
        self._last: tuple[Batch, DocumentRows] | None = None

    @classmethod
    def restore(cls, context: Context, state: Arrays) -> Self:
        """The inverse of `state_dict`."""
        return cls(EdgeWeigher.restore(context.graph, state), state["word_degrees"], context.device)

    def state_dict(self) -> Arrays:
        return self.weigher.state_dict() | {"word_degrees": self.word_degrees}

    def rows(self, batch: Batch) -> DocumentRows:
        """The batch's rows of Â. The last are cached, since each epoch validates on one batch."""
        if (last := self._last) is None or last[0] is not batch:
            self._last = last = batch, self._compute_rows(batch)
        return last[1]

    def _compute_rows(self, batch: Batch) -> DocumentRows:
        # An augmented graph has words beyond the corpus's vocabulary.
        tokens = Tokens(batch.tokens.ids, batch.tokens.offsets, len(self.word_degrees))
        edges = self.weigher.edges(tokens)
        degrees = 1 + edges.sum(axis=1, dtype=np.float64)
        edges.data /= np.sqrt(degrees[rows_of(edges)] * self.word_degrees[edges.indices])
        loops = (1 / degrees[:, None]).astype(np.float32)
        return DocumentRows(edges, loops, batch.nodes, self._device)
