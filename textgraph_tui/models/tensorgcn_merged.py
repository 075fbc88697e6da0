"""The TensorGCN paper's preliminary model: the three graphs as one, under a plain TextGCN.

    A = Σ_g M_g ⊙ A_g

No code was released. M_g is learnt only where A_g has an edge between two words, as an exponential
so that it stays positive, with one value for both directions. A is normalised again at every step.
Document edges keep their weights: they are the same in all three graphs, and a new text could have
no learnt ones. So labelling and explaining are exactly TextGCN's.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from scipy.sparse import csr_array, triu
from torch import Tensor

from textgraph_tui.graphs.builder import EdgeWeigher
from textgraph_tui.models.tensorgcn.three_graphs import OnThreeGraphs
from textgraph_tui.models.textgcn import TextGCN
from textgraph_tui.nn.dropout import dropout
from textgraph_tui.nn.fold_in import FrozenGraph
from textgraph_tui.nn.gradient import Loss, classification_loss, glorot, gradient_epoch, to_array
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.stages import Stage, Task
from textgraph_tui.nn.torch_state import TorchState
from textgraph_tui.ops.matrices import find_keys, pair_keys


class MergedEdges:
    """Σ_g M_g ⊙ A_g between words, held as its upper triangle."""

    def __init__(self, graphs: list[csr_array], device: str) -> None:
        triangles = [triu(graph, 1, format="csr") for graph in graphs]
        union = sum(triangles[1:], triangles[0]).sorted_indices()
        places = find_keys(pair_keys(union), np.concatenate(list(map(pair_keys, triangles))))
        self._upper = SparseOperator(union, device)
        self._places = torch.from_numpy(places).to(device)
        self._weights = torch.from_numpy(np.concatenate([each.data for each in triangles])).to(
            device
        )
        self.log_gates = torch.zeros_like(self._weights, requires_grad=True)

    def upper(self) -> SparseOperator:
        gated = self._weights * self.log_gates.exp()
        return self._upper.weighted(
            torch.zeros_like(self._upper.values).index_add(0, self._places, gated)
        )


class MergedNetwork(TextGCN):
    word_graphs: list[csr_array]

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, device, tokens = self.settings, self.context.device, task.graph_tokens
        documents, nodes = len(tokens), task.training.batch.nodes
        weigher = EdgeWeigher.fit(tokens, self.context.graph)
        edges = weigher.edges(tokens, self.context.threads)
        x, x_training = SparseOperator(edges, device), SparseOperator(edges[nodes], device)
        merged = MergedEdges(self.word_graphs, device)
        labels = torch.from_numpy(task.training.labels).to(device)
        fixed_degrees = [
            torch.from_numpy(1 + edges.sum(axis=axis)[:, None]).to(device) for axis in (1, 0)
        ]

        w0 = glorot(sum(edges.shape), settings.hidden, device)
        w1 = glorot(settings.hidden, self.context.classes, device)

        @cache
        def first_layer() -> tuple[Tensor, Tensor]:
            """The hidden rows, and each node's degree as a column."""
            upper = merged.upper()
            ones = torch.ones_like(fixed_degrees[1])
            word_degrees = fixed_degrees[1] + upper @ ones + upper.transposed @ ones
            degrees = torch.cat([fixed_degrees[0], word_degrees])
            scaled = w0 * degrees.rsqrt()
            texts, words = scaled[:documents], scaled[documents:]
            to_words = x.transposed @ texts + upper @ words + upper.transposed @ words
            return torch.relu(
                (scaled + torch.cat([x @ words, to_words])) * degrees.rsqrt()
            ), degrees

        def losses() -> Iterator[Loss]:
            hidden, degrees = first_layer()
            scale = degrees.rsqrt()
            messages = (dropout(hidden, settings.dropout) @ w1) * scale
            logits = (x_training @ messages[documents:] + messages[nodes]) * scale[nodes]
            yield classification_loss(logits, labels)
            first_layer.cache_clear()
            hidden, degrees = first_layer()
            word_degrees = to_array(degrees[documents:, 0]).astype(np.float64)
            self.freeze(FrozenGraph(weigher, word_degrees), w0, hidden, w1)

        optimizer = torch.optim.Adam(
            [w0, w1, merged.log_gates],
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        epoch, memory = gradient_epoch(losses, optimizer), [TorchState(optimizer)]
        yield Stage("graph", epoch, settings.epochs, settings.patience, stateful=memory)


class MergedTensorGCN(OnThreeGraphs):
    graph_model = MergedNetwork
